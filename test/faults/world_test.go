package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// subject is all that the sweep and the model test know of a resource.
type subject struct {
	kind string
	// furnish adds what the operations need to a world, so that each takes several writes.
	furnish    func(*world)
	operations []operation
	// lasting says that destroy does not undo the resource's writes.
	lasting bool
	// surveys says that it reads the whole VPC. That makes its trials dear, and it may do without a read that is denied.
	surveys bool
	// relapse makes reads of one action show the cloud from before the create, until catchUp. It is optional.
	relapse func(*world) (action string, catchUp func())

	// draw makes up the resource blocks that a cluster has of this kind. A subject without it stays out of the model test.
	draw func(*model, *tenant) []wish
	// disturb changes by hand something that a wish covers. It is optional.
	disturb func(*model, *tenant)
}

var subjects []*subject

func register(s *subject) *subject {
	for i := range s.operations {
		s.operations[i].subject = s
	}
	subjects = append(subjects, s)
	return s
}

// operation takes a resource from one configuration to another.
type operation struct {
	*subject
	name     string
	from, to func(*world) string
	// idle says that it makes no call.
	idle bool
}

func (op operation) String() string { return op.kind + " " + op.name }

// life is a create, an update and a delete.
func life(first, second func(*world) string) []operation {
	return []operation{{name: "create", from: nothing, to: first}, {name: "update", from: first, to: second}, {name: "delete", from: first, to: nothing}}
}

func nothing(*world) string { return absent }

// world is the kit's cluster, furnished for some subjects. Its IDs are the same in every sandbox.
type world struct {
	*kit.World
	// extra is a group that no node carries at first.
	extra string
	// groups and pools hold, by name, what the subjects have added.
	groups   map[string]string
	pools    map[string]*sandbox.Pool
	original sandbox.Snapshot
}

func newWorld(base *kit.World, furnishedFor ...*subject) *world {
	w := &world{World: base, groups: map[string]string{}, pools: map[string]*sandbox.Pool{}}
	w.extra = w.Network.Group("monitoring", sandbox.Tags{"CostCenter": "7"})
	w.Cluster.Managed("plain", sandbox.PoolSpec{Nodes: 1})
	for _, s := range furnishedFor {
		s.furnish(w)
	}
	w.original = w.Snapshot()
	return w
}

// config returns a resource's or data source's configuration, given its arguments other than cluster.
func (w *world) config(arguments ...string) string {
	return configFor(w.Cluster, arguments...)
}

func configFor(cluster *sandbox.Module, arguments ...string) string {
	return "{" + strings.Join(append(arguments, fmt.Sprintf(`"cluster": %q`, cluster.ARN)), ", ") + "}"
}

// list spells a JSON list of plain words.
func list(words ...string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", words), " ", ", ")
}

var (
	ruleID     = regexp.MustCompile(`sgr-[0-9a-f]+`)
	claimToken = regexp.MustCompile(`"(unconfirmed:)?[A-Z2-7]{26}"`)
)

// anonymous blanks what differs between two runs that did the same: rule IDs and claim tokens.
func anonymous(text string) string {
	return claimToken.ReplaceAllString(ruleID.ReplaceAllString(text, "RULE"), "TOKEN")
}

// shapeOf is a cloud, for comparing with another sandbox's.
func shapeOf(cloud sandbox.Snapshot) sandbox.Snapshot {
	return sandbox.Snapshot(strings.Join(slices.Sorted(strings.Lines(anonymous(string(cloud)))), ""))
}

func (w *world) shape() sandbox.Snapshot { return shapeOf(withoutMarks(w.Snapshot())) }

const markPrefix = "ekssg:originals:"

func deletesMark(call sandbox.Call) bool {
	return call.Action == "ec2:DeleteTags" && strings.HasPrefix(call.Params.Get("Tag.1.Key"), markPrefix)
}

// confirmations finds the last write of a create without a claim_name. From then on its claims cannot be told from
// those of a resource in another state, so they outlast a kill.
type confirmations struct{ unconfirmed sync.Map }

var tokenInCall = regexp.MustCompile(`Value=(unconfirmed%3A)?([A-Z2-7]{26})`)

// is must see every call in order.
func (c *confirmations) is(call sandbox.Call) bool {
	match := tokenInCall.FindStringSubmatch(call.Params.Encode())
	if match == nil || !call.Write {
		return false
	}
	if match[1] != "" {
		c.unconfirmed.Store(match[2], true)
		return false
	}
	_, created := c.unconfirmed.Load(match[2])
	return created && call.Action == "ec2:CreateTags"
}

// withoutMarks leaves out the tags that hold originals while no state does. None may outlast a destroy.
func withoutMarks(cloud sandbox.Snapshot) sandbox.Snapshot {
	facts := slices.DeleteFunc(slices.Collect(strings.Lines(string(cloud))), func(fact string) bool { return strings.Contains(fact, markPrefix) })
	return sandbox.Snapshot(strings.Join(facts, ""))
}
