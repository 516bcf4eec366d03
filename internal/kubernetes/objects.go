// Package kubernetes turns Kubernetes objects into plain facts, wherever the objects came from. Each is decoded into a
// type that has only the fields in use, so annotations, user data and certificates are dropped as they are read.
package kubernetes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Kind is a kind of object that bears on the network.
type Kind struct {
	Name, Group, Version, Resource string
}

// The kinds that are read.
var (
	MutatingWebhooks   = Kind{"MutatingWebhookConfiguration", "admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations"}
	ValidatingWebhooks = Kind{"ValidatingWebhookConfiguration", "admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations"}
	APIServices        = Kind{"APIService", "apiregistration.k8s.io", "v1", "apiservices"}
	Definitions        = Kind{"CustomResourceDefinition", "apiextensions.k8s.io", "v1", "customresourcedefinitions"}
	Services           = Kind{"Service", "", "v1", "services"}
	EndpointSlices     = Kind{"EndpointSlice", "discovery.k8s.io", "v1", "endpointslices"}
	EC2NodeClasses     = Kind{topology.EC2NodeClassKind, "karpenter.k8s.aws", "v1", "ec2nodeclasses"}
	NodeClasses        = Kind{topology.NodeClassKind, "eks.amazonaws.com", "v1", "nodeclasses"}
	ENIConfigs         = Kind{topology.ENIConfigKind, "crd.k8s.amazonaws.com", "v1alpha1", "eniconfigs"}
	PodPolicies        = Kind{topology.PodPolicyKind, "vpcresources.k8s.aws", "v1beta1", "securitygrouppolicies"}
	IPPools            = Kind{"IPPool", "crd.projectcalico.org", "v1", "ippools"}
	FelixConfigs       = Kind{"FelixConfiguration", "crd.projectcalico.org", "v1", "felixconfigurations"}
	DaemonSets         = Kind{"DaemonSet", "apps", "v1", "daemonsets"}
	ConfigMaps         = Kind{"ConfigMap", "", "v1", "configmaps"}
)

// Listed are the kinds of which every object is read. Of DaemonSets and ConfigMaps only a few are, by name.
var Listed = []Kind{
	MutatingWebhooks, ValidatingWebhooks, APIServices, Definitions, Services, EndpointSlices,
	EC2NodeClasses, NodeClasses, ENIConfigs, PodPolicies, IPPools, FelixConfigs,
}

// Kinds are all the kinds that are read.
var Kinds = slices.Concat(Listed, []Kind{DaemonSets, ConfigMaps})

// The objects that are read by name.
const (
	VPCCNI       = "aws-node"
	CiliumAgent  = "cilium"
	CiliumConfig = "cilium-config"
	CalicoAgent  = "calico-node"
)

// KindOf finds the kind that an object's header names. Other projects have kinds of the same names, so the group counts.
func KindOf(apiVersion, name string) (Kind, bool) {
	group := apiVersion[:max(0, strings.Index(apiVersion, "/"))]
	for _, kind := range Kinds {
		// Calico's own API server and calicoctl leave "crd." out.
		if kind.Name == name && (apiVersion == "" || kind.Group == group || kind.Group == "crd."+group) {
			return kind, true
		}
	}
	return Kind{}, false
}

// Objects collects a cluster's objects. Of two with the same name the later counts. The zero value is ready, and Add,
// MarkListed and MarkUnread are safe for concurrent use.
type Objects struct {
	mu             sync.Mutex
	listed, unread map[Kind]bool

	webhooks    map[ref]webhookConfiguration
	apiServices map[ref]apiService
	definitions map[ref]definition
	services    map[ref]service
	slices      map[ref]endpointSlice
	classes     map[ref]nodeClass
	eniConfigs  map[ref]eniConfig
	policies    map[ref]podPolicy
	ipPools     map[ref]ipPool
	felix       map[ref]felixConfig
	daemonSets  map[ref]daemonSet
	configMaps  map[ref]ciliumConfig
}

// ref identifies an object.
type ref struct {
	kind, namespace, name string
}

func (r ref) String() string {
	return r.kind + " " + strings.TrimPrefix(r.namespace+"/"+r.name, "/")
}

// named is the part that every object has.
type named struct {
	Metadata struct{ Name, Namespace string }
}

func (n named) ref(kind Kind) ref {
	r := ref{kind.Name, n.Metadata.Namespace, n.Metadata.Name}
	if kind == Services || kind == EndpointSlices || kind == PodPolicies {
		r.namespace = cmp.Or(r.namespace, "default")
	}
	return r
}

// Add takes one object, as JSON.
func (o *Objects) Add(kind Kind, object []byte) error {
	switch kind {
	case MutatingWebhooks, ValidatingWebhooks:
		return add(o, &o.webhooks, kind, object)
	case APIServices:
		return add(o, &o.apiServices, kind, object)
	case Definitions:
		return add(o, &o.definitions, kind, object)
	case Services:
		return add(o, &o.services, kind, object)
	case EndpointSlices:
		return add(o, &o.slices, kind, object)
	case EC2NodeClasses, NodeClasses:
		return add(o, &o.classes, kind, object)
	case ENIConfigs:
		return add(o, &o.eniConfigs, kind, object)
	case PodPolicies:
		return add(o, &o.policies, kind, object)
	case IPPools:
		return add(o, &o.ipPools, kind, object)
	case FelixConfigs:
		return add(o, &o.felix, kind, object)
	case DaemonSets:
		return add(o, &o.daemonSets, kind, object, VPCCNI, CiliumAgent, CalicoAgent)
	}
	return add(o, &o.configMaps, kind, object, CiliumConfig)
}

// add decodes an object into its map. If some names are given, an object with any other is dropped.
func add[T interface{ ref(Kind) ref }](o *Objects, into *map[ref]T, kind Kind, object []byte, only ...string) error {
	var value T
	err := json.Unmarshal(object, &value)
	key := value.ref(kind)
	var mistyped *json.UnmarshalTypeError
	switch {
	case len(only) > 0 && !slices.Contains(only, key.name):
		return nil
	case errors.As(err, &mistyped):
		// The library's own message can quote the value.
		return fmt.Errorf("%s has a value of the wrong type in %s", key, strings.ToLower(mistyped.Field))
	case err != nil:
		return fmt.Errorf("%s is not valid: %w", key, err)
	case key.name == "":
		return fmt.Errorf("an object of kind %s has no metadata.name", kind.Name)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	put(into, key, value)
	return nil
}

func put[K comparable, V any](into *map[K]V, key K, value V) {
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}

// MarkListed records that every object of a kind has been seen, so that one which was not added does not exist.
func (o *Objects) MarkListed(kind Kind) {
	o.mu.Lock()
	defer o.mu.Unlock()
	put(&o.listed, kind, true)
}

// MarkUnread records that reading a kind failed. The caller reports that, so what follows from it is not reported again.
func (o *Objects) MarkUnread(kind Kind) {
	o.mu.Lock()
	defer o.mu.Unlock()
	put(&o.unread, kind, true)
}

func sorted[T any](objects map[ref]T) []ref {
	return slices.SortedFunc(maps.Keys(objects), func(a, b ref) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
}

// byName finds an object in whichever namespace has it.
func byName[T any](objects map[ref]T, name string) (object T, found bool) {
	for _, key := range sorted(objects) {
		if key.name == name {
			return objects[key], true
		}
	}
	return object, false
}
