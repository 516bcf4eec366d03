//go:build acceptance

package replay

import (
	"maps"
	"net/http"
	"strings"
	"time"
)

// eksKinds is keyed by the part of the path after the cluster's name.
var eksKinds = map[string]struct{ singular, names string }{
	"node-groups":      {"nodegroup", "nodegroups"},
	"fargate-profiles": {"fargateProfile", "fargateProfileNames"},
}

func (s server) eks(r *http.Request) (object, *fault) {
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	if r.Method != http.MethodGet || path[0] != "clusters" {
		return nil, s.unknown(r.Method + " " + r.URL.Path)
	}
	if len(path) == 1 {
		return object{"clusters": texts(object{"all": asList(s.Recording["clusters"])}, "all.name")}, nil
	}
	cluster, refusal := describe("cluster", having(s.Recording["clusters"], "name", path[1:2]), path[1])
	if refusal != nil || len(path) == 2 {
		return cluster, refusal
	}
	if path[2] == "addons" {
		return nil, denied("AccessDeniedException", "eks:ListAddons")
	}
	if path[2] == "pod-identity-associations" {
		return nil, denied("AccessDeniedException", "eks:ListPodIdentityAssociations")
	}
	kind, known := eksKinds[path[2]]
	if !known {
		return nil, s.unknown(r.URL.Path)
	}
	items := having(s.Recording[kind.singular+"s"], "clusterName", path[1:2])
	if len(path) == 3 {
		return object{kind.names: texts(object{"all": asList(items)}, "all."+kind.singular+"Name")}, nil
	}
	return describe(kind.singular, having(items, kind.singular+"Name", path[3:4]), path[3])
}

func describe(kind string, found []object, name string) (object, *fault) {
	if len(found) == 0 {
		return nil, &fault{http.StatusNotFound, "ResourceNotFoundException", "No " + kind + " found for name: " + name + "."}
	}
	// The CLI prints as text the times that EKS sends as numbers.
	item := maps.Clone(found[0])
	for field, value := range item {
		text, _ := value.(string)
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			item[field] = at.Unix()
		}
	}
	return object{kind: item}, nil
}
