package reach

// Verdict is what happens to traffic. Larger is worse.
type Verdict int

// The verdicts.
const (
	Allowed Verdict = iota
	Unknown
	Blocked
)

func (v Verdict) String() string {
	return [...]string{"allowed", "unknown", "blocked"}[v]
}

// Layer is a kind of thing that can stop traffic.
type Layer string

// The layers.
const (
	GroupLayer Layer = "security_group"
	ACLLayer   Layer = "network_acl"
	RouteLayer Layer = "route"
)

// Layers lists them in the order in which they are reported.
var Layers = []Layer{GroupLayer, ACLLayer, RouteLayer}
