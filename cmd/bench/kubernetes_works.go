package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// Each of these is one item of a List, as JSON. YAML takes the same text.
const (
	serviceItem = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s%[1]d", "namespace": "team"},
  "spec": {"selector": {"app": "s%[1]d"}, "ports": [{"name": "https", "port": 443, "targetPort": "https"}]}}`
	sliceItem = `{"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
  "metadata": {"name": "s%[1]d-a", "namespace": "team", "labels": {"kubernetes.io/service-name": "s%[1]d"}},
  "ports": [{"name": "https", "port": %[2]d}], "endpoints": [{"addresses": [%[3]q], "conditions": {"ready": true}}]}`
	webhookItem = `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "w%[1]d"},
  "webhooks": [{"name": "w%[1]d.example.com", "clientConfig": {"service": {"namespace": "team", "name": "s%[1]d"}}}]}`
)

// serviceItems has a webhook for every tenth Service. Only the first is blocked, so every size has the same findings.
func serviceItems(services int, address string) (items []string) {
	port := 8000
	for i := range services {
		items, port = append(items, fmt.Sprintf(serviceItem, i), fmt.Sprintf(sliceItem, i, port, address)), 9443
		if i%10 == 0 {
			items = append(items, fmt.Sprintf(webhookItem, i))
		}
	}
	return items
}

// measureKubernetes audits a small cluster with dumps of two sizes, ten times apart.
func measureKubernetes(ctx context.Context, r *rig, runs int) (tables []table, err error) {
	for _, format := range []struct{ name, start, between, end string }{
		{"JSON", `{"kind": "List", "items": [`, ",\n", "]}"}, {"YAML", "kind: List\nitems:\n- ", "\n- ", "\n"},
	} {
		sizes := []int{4_000, 40_000}
		file := func(size int) string { return filepath.Join(r.dir, fmt.Sprint(format.name, size)) }
		var unwritten error
		work := commandWork{
			title:   "`ekssg audit --kubernetes-from` with a dump in " + format.name,
			columns: []column{callsColumn, timeColumn, cpuColumn, cpuRatioColumn, peakColumn},
			build: func(s *sandbox.Server) []string {
				c := s.VPC(sandbox.VPCSpec{}).ModuleCluster("small", sandbox.ClusterSpec{})
				address := s.InterfaceAddress(c.Managed("apps", sandbox.PoolSpec{Nodes: 3, Groups: []string{c.Node}}).Nodes[0].ID).String()
				for _, size := range sizes {
					text := format.start + strings.Join(serviceItems(size, address), format.between) + format.end
					unwritten = errors.Join(unwritten, os.WriteFile(file(size), []byte(text), 0o600))
				}
				return []string{c.Name}
			},
		}
		for _, size := range sizes {
			work.ways = append(work.ways, invocation{fmt.Sprintf("%d,000 Services and as many EndpointSlices", size/1000), eachCluster("--kubernetes-from", file(size))})
		}
		more, err := work.measure(ctx, r, runs)
		if err = errors.Join(unwritten, err); err != nil {
			return nil, err
		}
		tables = append(tables, more...)
	}
	return tables, nil
}
