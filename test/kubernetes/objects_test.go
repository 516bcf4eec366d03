package kubernetes

import (
	"encoding/json"
	"maps"
	"strings"
)

// object is a Kubernetes object, or a part of one.
type object = map[string]any

// secret is planted wherever a real cluster has something that must not be shown.
const secret = "hunter2-planted"

// newObject takes a name with or without a namespace.
func newObject(apiVersion, kind, name string, rest object) object {
	metadata := object{"name": name, "annotations": object{"kubectl.kubernetes.io/last-applied-configuration": secret}}
	if namespace, name, found := strings.Cut(name, "/"); found {
		metadata["namespace"], metadata["name"] = namespace, name
	}
	o := object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
	maps.Copy(o, rest)
	return o
}

func serviceReference(service string) object {
	namespace, name, _ := strings.Cut(service, "/")
	return object{"namespace": namespace, "name": name}
}

// toService is a clientConfig. Its caBundle is the secret in base64.
func toService(service string) object {
	return object{"service": serviceReference(service), "caBundle": []byte(secret)}
}

// webhook has a rule that matches nothing, so that a real server never calls it.
func webhook(name, failurePolicy string, clientConfig object) object {
	return newObject("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, object{"webhooks": []object{{
		"name": name + ".example.com", "failurePolicy": failurePolicy, "clientConfig": clientConfig, "sideEffects": "None", "admissionReviewVersions": []string{"v1"},
		"rules": []object{{"apiGroups": []string{"none.example.com"}, "apiVersions": []string{"v1"}, "resources": []string{"nothings"}, "operations": []string{"CREATE"}}},
	}}})
}

func apiService(name, service string) object {
	return newObject("apiregistration.k8s.io/v1", "APIService", name, object{"spec": object{"service": serviceReference(service)}})
}

func conversion(name, service string) object {
	return newObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", name,
		object{"spec": object{"conversion": object{"strategy": "Webhook", "webhook": object{"clientConfig": toService(service)}}}})
}

// service sends 443 to the target port, and also has a port that no hook uses.
func service[P int | string](name string, targetPort P) object {
	return newObject("v1", "Service", name, object{"spec": object{"ports": []object{
		{"name": "metrics", "port": 8088, "targetPort": 8088}, {"name": "https", "port": 443, "targetPort": targetPort},
	}}})
}

func slice(service, suffix string, port int, ready bool, addresses ...string) object {
	endpoints := []object{}
	for _, address := range addresses {
		endpoints = append(endpoints, object{"addresses": []string{address}, "conditions": object{"ready": ready}})
	}
	o := newObject("discovery.k8s.io/v1", "EndpointSlice", service+"-"+suffix, object{
		"addressType": "IPv4", "endpoints": endpoints, "ports": []object{{"name": "metrics", "port": 8088}, {"name": "https", "port": port}},
	})
	o["metadata"].(object)["labels"] = object{"kubernetes.io/service-name": serviceReference(service)["name"]}
	return o
}

// servedAt is a Service with a named target port, and its pods.
func servedAt(name string, port int, addresses ...string) []object {
	return []object{service(name, "webhook-server"), slice(name, "a", port, true, addresses...)}
}

// hookAt is a webhook that must not fail, with its Service and pods.
func hookAt(name string, port int, addresses ...string) []object {
	return append(servedAt("hooks/"+name, port, addresses...), webhook(name, "Fail", toService("hooks/"+name)))
}

// daemonSet takes variables as NAME=VALUE, or as NAME alone for one that comes from a Secret.
func daemonSet(name string, variables ...string) object {
	env := []object{{"name": "PROXY_PASSWORD", "value": secret}}
	for _, variable := range variables {
		if name, value, literal := strings.Cut(variable, "="); literal {
			env = append(env, object{"name": name, "value": value})
		} else {
			env = append(env, object{"name": name, "valueFrom": object{"secretKeyRef": object{"name": "settings", "key": "value"}}})
		}
	}
	labels := object{"k8s-app": name}
	return newObject("apps/v1", "DaemonSet", "kube-system/"+name, object{"spec": object{
		"selector": object{"matchLabels": labels},
		"template": object{"metadata": object{"labels": labels}, "spec": object{"containers": []object{{"name": name, "image": name, "env": env}}}},
	}})
}

// cilium takes the ConfigMap's entries as KEY=VALUE.
func cilium(settings ...string) []object {
	data := object{"hubble-export-token": secret}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		data[key] = value
	}
	return []object{daemonSet("cilium"), newObject("v1", "ConfigMap", "kube-system/cilium-config", object{"data": data})}
}

func calico(kind, name string, spec object) object {
	return newObject("crd.projectcalico.org/v1", kind, name, object{"spec": spec})
}

func ec2NodeClass(name string, groupTerms ...object) object {
	return newObject("karpenter.k8s.aws/v1", "EC2NodeClass", name, object{"spec": object{"securityGroupSelectorTerms": groupTerms, "userData": secret}})
}

func autoModeClass(name string, groupTerms ...object) object {
	return newObject("eks.amazonaws.com/v1", "NodeClass", name, object{"spec": object{
		"securityGroupSelectorTerms": groupTerms, "advancedNetworking": object{"httpsProxy": "http://user:" + secret + "@proxy"},
	}})
}

// with sets one more field of an object's spec.
func with(o object, field string, terms ...object) object {
	o["spec"].(object)[field] = terms
	return o
}

func eniConfig(name, subnet string, groups ...string) object {
	return newObject("crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", name, object{"spec": object{"subnet": subnet, "securityGroups": groups}})
}

func podPolicy(name string, groups ...string) object {
	return newObject("vpcresources.k8s.aws/v1beta1", "SecurityGroupPolicy", name, object{"spec": object{"podSelector": object{}, "securityGroups": object{"groupIds": groups}}})
}

func list(objects ...object) object {
	return object{"apiVersion": "v1", "kind": "List", "items": append([]object{}, objects...)}
}

func asJSON(value any) []byte {
	text, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}
