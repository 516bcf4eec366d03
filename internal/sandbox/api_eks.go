package sandbox

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
)

type clusterJSON struct {
	Name                 string                   `json:"name"`
	ARN                  string                   `json:"arn"`
	Status               string                   `json:"status"`
	CreatedAt            int64                    `json:"createdAt"`
	Tags                 Tags                     `json:"tags,omitzero"`
	Version              string                   `json:"version,omitzero"`
	PlatformVersion      string                   `json:"platformVersion,omitzero"`
	Endpoint             string                   `json:"endpoint,omitzero"`
	RoleARN              string                   `json:"roleArn,omitzero"`
	CertificateAuthority map[string]string        `json:"certificateAuthority,omitzero"`
	Access               map[string]string        `json:"accessConfig,omitzero"`
	Network              map[string]string        `json:"kubernetesNetworkConfig,omitzero"`
	Connector            map[string]string        `json:"connectorConfig,omitzero"`
	VPC                  *vpcConfigJSON           `json:"resourcesVpcConfig,omitzero"`
	Compute              *computeJSON             `json:"computeConfig,omitzero"`
	Health               map[string][]HealthIssue `json:"health,omitzero"`
	Remote               *remoteJSON              `json:"remoteNetworkConfig,omitzero"`
}

type remoteJSON struct {
	Nodes []map[string][]string `json:"remoteNodeNetworks,omitzero"`
	Pods  []map[string][]string `json:"remotePodNetworks,omitzero"`
}

func remoteNetworks(cidrs []string) []map[string][]string {
	return either(len(cidrs) == 0, nil, []map[string][]string{{"cidrs": cidrs}})
}

type vpcConfigJSON struct {
	VPCID         string   `json:"vpcId"`
	Subnets       []string `json:"subnetIds"`
	Additional    []string `json:"securityGroupIds,omitzero"`
	Primary       string   `json:"clusterSecurityGroupId,omitzero"`
	PrivateAccess bool     `json:"endpointPrivateAccess"`
	PublicAccess  bool     `json:"endpointPublicAccess"`
	PublicCIDRs   []string `json:"publicAccessCidrs,omitzero"`
	EgressMode    string   `json:"controlPlaneEgressMode,omitzero"`
}

type computeJSON struct {
	Enabled   bool     `json:"enabled"`
	NodePools []string `json:"nodePools,omitzero"`
}

type nodegroupJSON struct {
	Name           string                   `json:"nodegroupName"`
	ARN            string                   `json:"nodegroupArn"`
	Cluster        string                   `json:"clusterName"`
	Status         string                   `json:"status"`
	Subnets        []string                 `json:"subnets"`
	Scaling        map[string]int           `json:"scalingConfig"`
	LaunchTemplate map[string]string        `json:"launchTemplate,omitzero"`
	RemoteAccess   map[string]string        `json:"remoteAccess,omitzero"`
	Health         map[string][]HealthIssue `json:"health,omitzero"`
	Resources      resourcesJSON            `json:"resources"`
}

type resourcesJSON struct {
	ScalingGroups     []map[string]string `json:"autoScalingGroups"`
	RemoteAccessGroup string              `json:"remoteAccessSecurityGroup,omitzero"`
}

type fargateProfileJSON struct {
	Name      string            `json:"fargateProfileName"`
	ARN       string            `json:"fargateProfileArn"`
	Cluster   string            `json:"clusterName"`
	Status    string            `json:"status"`
	Subnets   []string          `json:"subnets"`
	Selectors []FargateSelector `json:"selectors"`
}

func eksNotFound(message string) *apiError {
	return &apiError{http.StatusNotFound, "ResourceNotFoundException", message}
}

func (s *Server) clusterOf(r *request) (*cluster, *apiError) {
	name := r.args.text("name")
	if c := s.clusters.get(r.scope().arn("eks", "cluster/"+name)); c != nil {
		return c, nil
	}
	return nil, eksNotFound("No cluster found for name: " + name + ".")
}

func (s *Server) describeCluster(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	reply := clusterJSON{Name: c.name, ARN: c.arn, Status: c.Status, CreatedAt: c.created}
	if len(c.Tags) > 0 || !r.out.sparse {
		reply.Tags = c.Tags
	}
	if c.net == nil {
		reply.Connector = map[string]string{"provider": "OTHER", "activationId": requestID}
	} else {
		c.describeHosting(&reply, r.out.sparse)
	}
	writeJSON(r.out, map[string]clusterJSON{"cluster": reply})
	return nil
}

// describeHosting adds what only a cluster that runs in AWS has.
func (c *cluster) describeHosting(reply *clusterJSON, sparse bool) {
	reply.VPC = &vpcConfigJSON{
		VPCID: c.net.id, Subnets: c.Subnets, PrivateAccess: !c.PublicOnly, PublicAccess: c.PublicOnly || c.PublicAccess,
		PublicCIDRs: either(len(c.PublicAccessCIDRs) > 0, c.PublicAccessCIDRs, []string{AnyIPv4}), EgressMode: c.EgressMode,
	}
	if len(c.Health) > 0 || !sparse {
		reply.Health = map[string][]HealthIssue{"issues": append([]HealthIssue{}, c.Health...)}
	}
	if len(c.RemoteNodes)+len(c.RemotePods) > 0 {
		reply.Remote = &remoteJSON{remoteNetworks(c.RemoteNodes), remoteNetworks(c.RemotePods)}
	}
	if len(c.Additional) > 0 || !sparse {
		reply.VPC.Additional = append([]string{}, c.Additional...)
	}
	if !c.hidePrimary {
		reply.VPC.Primary = c.primary
	}
	if c.autoMode {
		reply.Compute = &computeJSON{true, c.NodePools}
	}
	if c.IPv6 {
		reply.Network = map[string]string{"ipFamily": "ipv6", "serviceIpv6Cidr": "fd00:ec2::/108"}
	} else if !sparse {
		reply.Network = map[string]string{"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16"}
	}
	if !sparse {
		reply.Version, reply.PlatformVersion = "1.34", "eks.1"
		reply.Endpoint = cmp.Or(c.Endpoint, "https://"+c.name+".eks.invalid")
		reply.RoleARN = "arn:" + c.owner.partition() + ":iam::" + c.owner.account + ":role/eks-cluster"
		reply.CertificateAuthority = map[string]string{"data": base64.StdEncoding.EncodeToString(either(c.Authority == nil, []byte("sandbox"), c.Authority))}
		reply.Access = map[string]string{"authenticationMode": "API"}
	}
}

func (s *Server) listClusters(r *request) *apiError {
	var names []string
	for _, c := range s.clusters.all() {
		if c.owner == r.scope() && (c.net != nil || slices.Contains(r.Params["include"], "all")) {
			names = append(names, c.name)
		}
	}
	return jsonPage(s, r, "clusters", names)
}

func (s *Server) listNodegroups(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	var names []string
	for _, p := range c.pools {
		if p.managed != nil {
			names = append(names, p.Name)
		}
	}
	return jsonPage(s, r, "nodegroups", names)
}

func (s *Server) describeNodegroup(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	name := r.args.text("nodegroupName")
	i := slices.IndexFunc(c.pools, func(p *Pool) bool { return p.managed != nil && p.Name == name })
	if i < 0 {
		return eksNotFound("No node group found for name: " + name + ".")
	}
	p := c.pools[i]
	size := len(p.live())
	reply := nodegroupJSON{
		Name: name, ARN: c.owner.arn("eks", "nodegroup/"+c.name+"/"+name+"/"+requestID), Cluster: c.name,
		Status: p.managed.status, Subnets: p.spec.Subnets,
		Scaling:   map[string]int{"minSize": 0, "maxSize": max(size, 1), "desiredSize": size},
		Resources: resourcesJSON{[]map[string]string{{"name": p.ASG}}, p.RemoteAccessGroup},
	}
	if len(p.managed.health) > 0 || !r.out.sparse {
		reply.Health = map[string][]HealthIssue{"issues": append([]HealthIssue{}, p.managed.health...)}
	}
	if t := p.managed.user; t != nil {
		reply.LaunchTemplate = map[string]string{"id": t.id, "name": t.name, "version": strconv.Itoa(p.managed.version)}
	}
	if p.RemoteAccessGroup != "" {
		reply.RemoteAccess = map[string]string{"ec2SshKey": "sandbox"}
	}
	writeJSON(r.out, map[string]nodegroupJSON{"nodegroup": reply})
	return nil
}

func (s *Server) listAddons(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	return jsonPage(s, r, "addons", slices.Clone(c.Addons))
}

func (s *Server) listFargateProfiles(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	var names []string
	for _, profile := range c.profiles {
		names = append(names, profile.name)
	}
	return jsonPage(s, r, "fargateProfileNames", names)
}

func (s *Server) describeFargateProfile(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	name := r.args.text("fargateProfileName")
	i := slices.IndexFunc(c.profiles, func(p fargateProfile) bool { return p.name == name })
	if i < 0 {
		return eksNotFound("No Fargate Profile found with name: " + name + ".")
	}
	writeJSON(r.out, map[string]fargateProfileJSON{"fargateProfile": {
		Name: name, ARN: c.owner.arn("eks", "fargateprofile/"+c.name+"/"+name+"/"+requestID), Cluster: c.name,
		Status: "ACTIVE", Subnets: c.profiles[i].subnets, Selectors: c.profiles[i].selectors,
	}})
	return nil
}

// jsonPage writes one page of an EKS listing.
func jsonPage[T any](s *Server, r *request, field string, items []T) *apiError {
	b, separator := r.out, ""
	b.raw(`{"` + field + `":[`)
	next, err := s.page(r, pageLimits{min: 1, max: 100, byDefault: 100},
		func() (listing, *apiError) { return shuffled(s, items, writeJSON[T]), nil },
		func(l listing, i int) {
			b.raw(separator)
			l.write(b, i)
			separator = ","
		})
	b.raw("]")
	if next != "" {
		b.raw(`,"nextToken":"` + next + `"`)
	}
	b.raw("}")
	return err
}
