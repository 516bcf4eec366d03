package snapshot

import "net/netip"

type kubernetes struct {
	Listed       []string       `json:"listed,omitempty"`
	Hooks        []hook         `json:"hooks,omitempty"`
	NodeClasses  []nodeClass    `json:"nodeClasses,omitempty"`
	CNI          cni            `json:"cni,omitzero"`
	ENIConfigs   []eniConfig    `json:"eniConfigs,omitempty"`
	PodPolicies  []podPolicy    `json:"podPolicies,omitempty"`
	Tunnels      []tunnel       `json:"tunnels,omitempty"`
	Overlay      string         `json:"overlay,omitempty"`
	OverlayCIDRs []netip.Prefix `json:"overlayCidrs,omitempty"`
}

type hook struct {
	Name      string       `json:"name,omitempty"`
	Optional  bool         `json:"optional,omitempty"`
	Port      int32        `json:"port,omitempty"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
	Host      string       `json:"host,omitempty"`
}

type nodeClass struct {
	Kind       string         `json:"kind,omitempty"`
	Name       string         `json:"name,omitempty"`
	Groups     []selectorTerm `json:"groups,omitempty"`
	Subnets    []selectorTerm `json:"subnets,omitempty"`
	PodGroups  []selectorTerm `json:"podGroups,omitempty"`
	PodSubnets []selectorTerm `json:"podSubnets,omitempty"`
}

type selectorTerm struct {
	ID   string            `json:"id,omitempty"`
	Name string            `json:"name,omitempty"`
	Tags map[string]string `json:"tags,omitempty"`
}

type cni struct {
	Installed         bool           `json:"installed,omitempty"`
	CustomNetworking  bool           `json:"customNetworking,omitempty"`
	ConfigByZone      bool           `json:"configByZone,omitempty"`
	ExternalSNAT      bool           `json:"externalSnat,omitempty"`
	UntranslatedCIDRs []netip.Prefix `json:"untranslatedCidrs,omitempty"`
	PodENI            bool           `json:"podEni,omitempty"`
	StandardEnforcing bool           `json:"standardEnforcing,omitempty"`
}

type eniConfig struct {
	Name     string   `json:"name,omitempty"`
	SubnetID string   `json:"subnetId,omitempty"`
	GroupIDs []string `json:"groupIds,omitempty"`
}

type podPolicy struct {
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name,omitempty"`
	GroupIDs  []string `json:"groupIds,omitempty"`
}

type tunnel struct {
	Name          string `json:"name,omitempty"`
	Ports         ports  `json:"ports,omitzero"`
	CarriesPods   bool   `json:"carriesPods,omitempty"`
	AcrossSubnets bool   `json:"acrossSubnets,omitempty"`
	Caveat        string `json:"caveat,omitempty"`
}
