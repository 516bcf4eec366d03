package command

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/page"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// otherID matches the IDs that a hanging destroy prints. They would pass for the name of a cluster that is gone.
var otherID = regexp.MustCompile(`(?i)^\s*(vpc|subnet|eni|igw|vpce)-[0-9a-f]{8,17}\s*$`)

func (r *run) holdersCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "holders CLUSTER|GROUP",
		Short:   "Say why a group will not delete, or what a deleted cluster left",
		Long:    "Lists the interfaces, rules and endpoints that hold a security group, or each group of a cluster. The cluster may be gone.",
		Example: "  ekssg holders sg-0123456789abcdef0\n  ekssg holders shop",
		Args:    r.withCluster(0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, _ := splitCluster(args, 0)
			var question holders.Question
			if place, err := traffic.ParsePlace(cluster); err == nil && place.Kind == traffic.GroupPlace {
				cluster, question.GroupIDs = "", topology.IDs{place.Name}
			} else if otherID.MatchString(cluster) {
				return usagef("%s is no cluster or security group. Name the cluster that was in the VPC, or a group by its ID", cluster)
			}
			found, err := r.holders(cmd.Context(), cluster, question)
			if err != nil {
				return err
			}
			return r.print(newHoldersAnswer(found))
		},
	}
}

func (r *run) holders(ctx context.Context, cluster string, question holders.Question) (holders.Answer, error) {
	if r.file != "" {
		survey, err := r.load(cluster)
		if err == nil {
			err = needs(survey, topology.PartGroups, topology.PartRules, topology.PartInterfaces, topology.PartEndpoints)
		}
		if err != nil {
			return holders.Answer{}, err
		}
		if len(question.GroupIDs) == 0 {
			question.Cluster = survey.Cluster.Name
		} else if survey.Groups[question.GroupIDs[0]].VPCID != survey.Cluster.VPCID {
			return holders.Answer{}, topology.Problemf("The group is not in the snapshot", "A snapshot knows only what holds the groups of %s, and %s is not one.", survey.Cluster.VPCID, question.GroupIDs)
		}
		return holders.Judge(holders.FromSurvey(survey, question)), nil
	}
	var target engine.Target
	if len(question.GroupIDs) == 0 {
		var err error
		if target, err = r.target(cluster); err != nil {
			return holders.Answer{}, err
		}
	} else if len(r.regions) > 1 {
		return holders.Answer{}, errOneRegion
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	op := r.engine.Op()
	defer r.warn(op)
	return inspect.Dependencies(ctx, op, target, question)
}

// holdersAnswer has the attributes of ekssg_dependencies.
type holdersAnswer struct {
	Groups    []heldGroup `json:"groups"`
	Holders   []holder    `json:"holders"`
	Balancers []leftover  `json:"load_balancers"`
}

type heldGroup struct {
	leftover
	label string
}

// leftover is a group, load balancer or target group.
type leftover struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	MadeBy    string  `json:"made_by"`
	Removable bool    `json:"removable"`
	Reason    string  `json:"reason"`
	Command   *string `json:"command"`
}

type holder struct {
	GroupID   string   `json:"security_group_id"`
	Kind      string   `json:"kind"`
	Owner     string   `json:"owner"`
	Leaked    bool     `json:"leaked"`
	Removable bool     `json:"removable"`
	Count     int      `json:"count"`
	IDs       []string `json:"ids"`
	Remedy    string   `json:"remedy"`

	command string
}

func newHoldersAnswer(found holders.Answer) holdersAnswer {
	return holdersAnswer{
		Groups: lists.Map(found.Groups, func(g holders.Group) heldGroup {
			return heldGroup{leftover{g.ID, g.Name, string(g.MadeBy()), g.Removable, g.Reason, orNull(g.Command)}, g.Label()}
		}),
		Holders: lists.Map(found.Holders, func(h holders.Holder) holder {
			return holder{h.GroupID, h.Kind, h.Owner, h.Leaked, h.Removable, h.Count, list(h.IDs), h.Remedy, h.Command}
		}),
		Balancers: lists.Map(found.ELB, func(o holders.ELBObject) leftover {
			return leftover{o.ID, o.Name, string(o.Maker), o.Removable, o.Reason, orNull(o.Command)}
		}),
	}
}

func (a holdersAnswer) draw(p page.Page) {
	byGroup := map[string][]holder{}
	for _, h := range a.Holders {
		byGroup[h.GroupID] = append(byGroup[h.GroupID], h)
	}
	held := 0
	for _, g := range a.Groups {
		held += min(1, len(byGroup[g.ID]))
	}
	p.Heading(1, page.Plain, fmt.Sprintf("Found %s; %d held by something.", topology.Count(len(a.Groups), "security group"), held), "")
	for _, g := range a.Groups {
		if len(byGroup[g.ID]) == 0 {
			p.Heading(2, page.Good, "free:", g.label)
		} else {
			p.Heading(2, page.Doubtful, "held:", g.label)
		}
		drawHolders(p, byGroup[g.ID])
		g.draw(p, "If Terraform does not own it, delete it once nothing holds it:")
		delete(byGroup, g.ID)
	}
	for _, id := range topology.Keys(byGroup) {
		p.Heading(2, page.Doubtful, "left on", id)
		drawHolders(p, byGroup[id])
	}
	for _, balancer := range a.Balancers {
		p.Heading(2, page.Doubtful, "left:", balancer.ID)
		balancer.draw(p, "Delete it only if it serves nothing:")
	}
}

// drawHolders puts each command on a line of its own, where it is not wrapped.
func drawHolders(p page.Page, all []holder) {
	for _, h := range all {
		leaked := map[bool]string{true: ", left by a cluster"}[h.Leaked]
		p.List([]string{fmt.Sprintf("%s (%s%s): %s. %s", holders.CountOf(h.Count, h.Kind), h.Owner, leaked, topology.IDs(h.IDs), strings.TrimSuffix(h.Remedy, h.command))})
		if h.command != "" {
			p.Code("shell", h.command)
		}
	}
}

func (l leftover) draw(p page.Page, whenToDelete string) {
	if l.MadeBy != string(topology.MadeByUnknown) {
		p.Paragraph("Made by", l.MadeBy+".")
	}
	if p.Paragraph("", l.Reason); l.Command != nil {
		p.Paragraph("", whenToDelete)
		p.Code("shell", *l.Command)
	}
}
