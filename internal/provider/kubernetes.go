package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
)

func kubernetesAttribute() schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether to also read the cluster's Kubernetes API, with the provider's AWS credentials, " +
		"for webhooks' ports, node classes, the CNI's settings and tunnels. The default is `false`. A failure to read it is a warning. " +
		"The [Kubernetes guide](../guides/kubernetes.md) has the permissions."}
}

func kubernetesSource(wanted types.Bool) engine.KubernetesSource {
	if wanted.ValueBool() {
		return inspect.ClusterEndpoint
	}
	return nil
}
