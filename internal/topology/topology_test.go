package topology

import (
	"reflect"
	"slices"
	"testing"
)

func TestIDsStaySortedAndDistinct(t *testing.T) {
	ids := NewIDs("c", "", "a", "c")
	for name, tc := range map[string]struct{ got, want IDs }{
		"new":     {ids, IDs{"a", "c"}},
		"with":    {ids.With("b", "a", ""), IDs{"a", "b", "c"}},
		"without": {ids.Without(IDs{"a", "z"}), IDs{"c"}},
		"first":   {ids.First(9), IDs{"a", "c"}},
		"keys":    {Keys(map[string]int{"b": 1, "": 2, "a": 3}), IDs{"a", "b"}},
		"empty":   {NewIDs(), IDs{}},
	} {
		if !reflect.DeepEqual(tc.got, tc.want) {
			t.Errorf("%s: got %#v, want %#v", name, tc.got, tc.want)
		}
	}
	if got := NewIDs("a", "b", "c", "d", "e", "f", "g").Brief(); got != "a, b, c, d, e and 2 more" {
		t.Errorf("a long list reads %q", got)
	}
}

func TestAClusterIsNamedByNameOrARN(t *testing.T) {
	const arn = "arn:aws-cn:eks:cn-north-1:111111111111:cluster/a_b"
	for text, want := range map[string]ClusterRef{
		" shop\n": {Name: "shop"},
		arn:       {Name: "a_b", ARN: arn, Account: "111111111111", Region: "cn-north-1"},
		"":        {}, "-shop": {}, "a b": {}, "shop*": {}, "arn:aws:ecs:eu-west-1:111111111111:cluster/shop": {},
	} {
		if got, err := ParseClusterRef(text); got != want || (err != nil) != (want == ClusterRef{}) {
			t.Errorf("%q: got %+v and %v", text, got, err)
		}
	}
}

func TestWhatAnInterfaceIs(t *testing.T) {
	for name, tc := range map[string]struct {
		labels   Labels
		instance string
		want     Role
	}{
		"a node's":                          {Labels{}, "i-1", RoleInstance},
		"a node's, described as a balancer": {Labels{Description: "ELB helper"}, "i-1", RoleInstance},
		"a node's, described as EKS's":      {Labels{Description: "Amazon EKS shop", Requester: "amazon-eks"}, "i-1", RoleInstance},
		"the CNI's":                         {Labels{Type: "interface", Description: "aws-K8S-i-1"}, "i-1", RoleCNI},
		"a trunk":                           {Labels{Type: "trunk"}, "i-1", RoleTrunk},
		"a branch":                          {Labels{Description: "aws-k8s-branch-eni"}, "", RoleBranch},
		"the control plane's":               {Labels{Description: "Amazon EKS shop"}, "", RoleControlPlane},
		"a classic balancer's":              {Labels{Description: "ELB a1b2"}, "", RoleLoadBalancer},
		"an old Lambda's":                   {Labels{Type: "interface", Description: "AWS Lambda VPC ENI-f"}, "", RoleLambda},
		"a database's, by its requester":    {Labels{Description: "ES logs", Requester: "amazon-elasticsearch"}, "", RoleDatabase},
		"a directory's":                     {Labels{Description: "AWS created network interface for directory d-1"}, "", RoleService},
		"an ECS task's":                     {Labels{Description: "arn:aws:ecs:eu-west-1:1:attachment/x"}, "", RoleService},
		"of a type that is new":             {Labels{Type: "quantum_link"}, "", RoleService},
		"without a description":             {Labels{Requester: "999999999999"}, "", RoleUnmarked},
		"with an unfamiliar description":    {Labels{Description: "Amazon EKS Fargate pod", Requester: "amazon-aws"}, "", RoleUnmarked},
	} {
		iface := Interface{InstanceID: tc.instance}
		if iface.Classify(tc.labels); iface.Role != tc.want {
			t.Errorf("%s: got %q, want %q", name, iface.Role, tc.want)
		}
	}
}

func TestOnlyTagsMarkAnInterfaceAsANodes(t *testing.T) {
	var described, tagged Interface
	described.Classify(Labels{Description: "aws-K8S-i-1"})
	tagged.InstanceID = "i-1"
	tagged.Classify(Labels{Tags: Tags{"node.k8s.amazonaws.com/instance_id": "i-1", "node.k8s.amazonaws.com/no_manage": "true", ClusterTag("shop"): ""}})
	if described.Marked || described.Description == "" || !tagged.Marked || !tagged.Unmanaged || !tagged.Clusters.Has("shop") {
		t.Errorf("described: %+v\ntagged: %+v", described, tagged)
	}
}

func TestPortRanges(t *testing.T) {
	web := PortsOf("6", 80, 443)
	for _, tc := range []struct {
		a, b               Ports
		contains, overlaps bool
	}{
		{web, HTTPS, true, true},
		{HTTPS, web, false, true},
		{web, OnePort(TCP, 444), false, false},
		{web, OnePort(UDP, 443), false, false},
		{PortsOf("-1", -1, -1), web, true, true},
		{Ports{TCP, 0, MaxPort}, AllTraffic, false, true},
	} {
		if tc.a.Contains(tc.b) != tc.contains || tc.a.Overlaps(tc.b) != tc.overlaps {
			t.Errorf("%s and %s: want contains %t, overlaps %t", tc.a, tc.b, tc.contains, tc.overlaps)
		}
	}
}

func TestWhichEndpointsTakeTheNodesTraffic(t *testing.T) {
	for _, tc := range []struct {
		endpoint         Endpoint
		captures, groups bool
	}{
		{Endpoint{Type: "interface", PrivateDNS: true}, true, true},
		{Endpoint{Type: "interface"}, false, true},
		{Endpoint{Type: "interface", PrivateDNS: true, InboundOnly: true}, false, true},
		{Endpoint{Type: "resource", PrivateDNS: true}, false, true},
		{Endpoint{Type: "servicenetwork"}, false, true},
		{Endpoint{Type: "gateway"}, false, false},
	} {
		if tc.endpoint.CapturesDNS() != tc.captures || tc.endpoint.CarriesGroups() != tc.groups {
			t.Errorf("%+v: want captures %t, groups %t", tc.endpoint, tc.captures, tc.groups)
		}
	}
	if got := ShortService("cn.com.amazonaws.cn-north-1.ecr.api", "cn-north-1"); got != "ecr.api" {
		t.Errorf("a Chinese service is shortened to %q", got)
	}
}

func TestAGroupCountsAsDeletedOnlyWhenItWouldHaveBeenSeen(t *testing.T) {
	for name, tc := range map[string]struct {
		gap      Part
		vpcOwner string
		want     bool
	}{
		"routes unread":      {PartRoutes, "1", true},
		"Fargate unread":     {PartFargate, "1", true},
		"groups unread":      {PartGroups, "1", false},
		"the cluster unread": {PartCluster, "1", false},
		"in a shared VPC":    {PartRoutes, "2", false},
	} {
		survey := Survey{
			Facts: Facts{
				Cluster: Cluster{Account: "1"},
				Groups:  Groups{"sg-there": {}},
				Subnets: map[string]Subnet{"subnet-1": {OwnerID: tc.vpcOwner}},
				Read:    slices.DeleteFunc(AWSParts(), func(part Part) bool { return part == tc.gap }),
			},
		}
		if survey.Deleted("sg-absent") != tc.want || survey.Deleted("sg-there") {
			t.Errorf("%s: want deleted %t", name, tc.want)
		}
	}
}

func TestCohortsJoinPresentAndFutureInterfaces(t *testing.T) {
	old, current, pods := IDs{"sg-1"}, IDs{"sg-1", "sg-2"}, IDs{"sg-3"}
	pool := Pool{
		Nodes:     []Node{{Interface: &Interface{GroupIDs: old}}, {Interface: &Interface{GroupIDs: old}}, {Interface: &Interface{}}},
		Secondary: []*Interface{{GroupIDs: pods}}, Launches: []IDs{current},
	}
	type summary struct {
		groups                string
		interfaces            int
		launches, onInstances bool
	}
	var got []summary
	for _, cohort := range pool.Cohorts() {
		got = append(got, summary{cohort.GroupIDs.String(), len(cohort.Interfaces), cohort.Launches, cohort.OnInstances})
	}
	if want := []summary{{"sg-1", 2, false, true}, {"sg-1, sg-2", 0, true, true}, {"sg-3", 1, false, false}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNearestSuggestsOnlyWhatIsClose(t *testing.T) {
	names := NewIDs("production", "staging")
	if near, far := Nearest("Prodution", names), Nearest("billing", names); near != "production" || far != "" {
		t.Errorf("got %q and %q", near, far)
	}
}

func TestNearestTakesAnAbbreviationBeforeTwoSlips(t *testing.T) {
	keys := NewIDs("from", "to", "port", "ports_total", "protocol")
	for typed, want := range map[string]string{"prot": "protocol", "proto": "protocol", "ports": "port", "fron": "from"} {
		if got := Nearest(typed, keys); got != want {
			t.Errorf("%q is taken for %q, not %q", typed, got, want)
		}
	}
}
