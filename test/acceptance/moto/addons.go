//go:build acceptance

package moto

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
)

// addon is kept here alone: moto has no add-ons.
type addon struct {
	Name    string            `json:"addonName"`
	Version string            `json:"addonVersion"`
	Cluster string            `json:"clusterName"`
	ARN     string            `json:"addonArn"`
	Status  string            `json:"status"`
	Created int               `json:"createdAt"`
	Changed int               `json:"modifiedAt"`
	Tags    map[string]string `json:"tags"`
}

func listAddonVersions(_ context.Context, x *exchange) error {
	version := document{"addonVersion": "v1.0.0-eksbuild.1", "compatibilities": []document{{"defaultVersion": true}}}
	return x.amend(document{"addons": []document{{"addonName": x.URL.Query().Get("addonName"), "addonVersions": []document{version}}}})
}

func (p *proxy) createAddon(_ context.Context, x *exchange) error {
	c := p.clusters[x.PathValue("cluster")]
	a := &addon{Cluster: c.name, Status: "ACTIVE", Tags: map[string]string{}}
	if err := json.Unmarshal(x.body, a); err != nil {
		return err
	}
	a.ARN = "arn:aws:eks:" + Region + ":123456789012:addon/" + c.name + "/" + a.Name + "/1"
	c.addons[a.Name], p.tags[a.ARN] = a, a.Tags
	return x.amend(document{"addon": a})
}

func (p *proxy) listAddons(_ context.Context, x *exchange) error {
	return x.amend(document{"addons": slices.Sorted(maps.Keys(p.clusters[x.PathValue("cluster")].addons))})
}

// listNoPodIdentity answers for moto, which has no Pod Identity.
func listNoPodIdentity(_ context.Context, x *exchange) error {
	return x.amend(document{"associations": []document{}})
}

func (p *proxy) describeAddon(_ context.Context, x *exchange) error {
	name := x.PathValue("addon")
	if a := p.clusters[x.PathValue("cluster")].addons[name]; a != nil {
		return x.amend(document{"addon": a})
	}
	return x.notFound("No addon: " + name + " found in cluster.")
}

func (p *proxy) deleteAddon(_ context.Context, x *exchange) error {
	delete(p.clusters[x.PathValue("cluster")].addons, x.PathValue("addon"))
	return nil
}

// tagResource tags node groups and add-ons. moto tags only clusters.
func (p *proxy) tagResource(ctx context.Context, x *exchange) error {
	tags, ours := p.tags[x.PathValue("arn")]
	if !ours {
		return p.forward(ctx, x)
	}
	var in struct{ Tags map[string]string }
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	maps.Copy(tags, in.Tags)
	return x.amend(document{})
}

// answerImageParameter stands in for the public SSM parameters that name EKS's newest node image.
func answerImageParameter(_ context.Context, x *exchange) error {
	var in struct{ Name string }
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	return x.amend(document{"Parameter": document{"Name": in.Name, "Type": "String", "Value": "1.34.0-20260101", "Version": 1}})
}
