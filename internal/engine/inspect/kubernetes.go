package inspect

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/kubeapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/kubernetes"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// ClusterEndpoint is the engine.KubernetesSource that asks the cluster's own endpoint, with a token for the AWS credentials.
func ClusterEndpoint(ctx context.Context, client *awsapi.Client, cluster topology.Cluster) kubernetes.Reading {
	access, err := client.KubernetesAccess(awsapi.Optional(ctx), cluster.Name)
	var server kubeapi.Server
	if err == nil {
		server, err = kubeapi.NewServer(access.Endpoint, access.Authority)
	}
	if err != nil {
		return kubernetes.Failed(fmt.Sprintf("The Kubernetes API of cluster %s could not be called: %v.", cluster.Name, err), "Run this again once the cluster is active.")
	}
	server.SetToken(access.Token)
	return kubeapi.Read(ctx, server)
}

// readKubernetes asks Kubernetes, if the user wants that, and then AWS for the groups that node classes select. Those
// are not confined to the VPC.
func (s *surveyor) readKubernetes(ctx context.Context) error {
	source := s.fleet.op.Kubernetes
	if source == nil {
		return nil
	}
	if s.objects = source(ctx, s.client, s.Cluster); s.objects.Facts == nil {
		return nil
	}
	groups, err := s.client.SelectedGroups(ctx, s.objects.Facts.GroupTerms())
	return s.addGroups(ctx, groups, err)
}

// addKubernetes puts what Kubernetes said among the facts, and returns the groups that it names, whose rules are needed.
func (s *surveyor) addKubernetes() topology.IDs {
	if s.Facts = s.objects.AddTo(s.Facts); s.Kubernetes == nil {
		return nil
	}
	ids := s.Kubernetes.GroupTerms().Groups(s.Groups)
	for _, config := range s.Kubernetes.ENIConfigs {
		ids = append(ids, config.GroupIDs...)
	}
	for _, policy := range s.Kubernetes.PodPolicies {
		ids = append(ids, policy.GroupIDs...)
	}
	return topology.NewIDs(slices.DeleteFunc(ids, func(id string) bool { return !groupID.MatchString(id) })...)
}

// groupID keeps a mistyped ID in an object from being taken for another kind of thing to read.
var groupID = regexp.MustCompile(`^sg-[0-9a-f]+$`)
