package sandbox

import (
	"slices"
	"strconv"
)

// FargateSelector selects the pods of a namespace that have the labels.
type FargateSelector struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels,omitzero"`
}

// SetFargateSelectors replaces the selectors of a profile, which at first selects the namespace of its own name.
func (c *Cluster) SetFargateSelectors(profile string, selectors ...FargateSelector) {
	defer c.s.lock()()
	i := slices.IndexFunc(c.state.profiles, func(p fargateProfile) bool { return p.name == profile })
	c.state.profiles[i].selectors = slices.Clone(selectors)
}

// SetHealth replaces the health issues of a managed node group.
func (p *Pool) SetHealth(issues ...HealthIssue) {
	defer p.cluster.s.lock()()
	p.managed.health = slices.Clone(issues)
}

type podIdentityJSON struct {
	ID             string `json:"associationId"`
	Cluster        string `json:"clusterName"`
	Namespace      string `json:"namespace"`
	ServiceAccount string `json:"serviceAccount"`
}

// PodIdentity creates a Pod Identity association for a service account.
func (c *Cluster) PodIdentity(namespace, serviceAccount string) {
	defer c.s.lock()()
	c.state.identities = append(c.state.identities, podIdentityJSON{"a-" + strconv.Itoa(len(c.state.identities)), c.Name, namespace, serviceAccount})
}

func (s *Server) listPodIdentityAssociations(r *request) *apiError {
	c, err := s.clusterOf(r)
	if err != nil {
		return err
	}
	return jsonPage(s, r, "associations", slices.Clone(c.identities))
}
