package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func (d demo) play(ctx context.Context, diagram bool) error {
	inspect, inspectErr := d.example(ctx, "inspect")
	repair, repairErr := d.example(ctx, "repair")
	lockDown, lockDownErr := d.example(ctx, "lock-down")
	if err := errors.Join(inspectErr, repairErr, lockDownErr); err != nil {
		return err
	}
	original := d.cloud.Snapshot()

	heading("Before: examples/inspect on the private cluster " + d.cluster.Name)
	before, err := look(ctx, inspect)
	if err != nil {
		return err
	}
	d.printGroups(before)
	printFindings(before)
	if diagram {
		fmt.Print("\n" + before.diagram)
	}

	if err := d.apply(ctx, "examples/repair: tags, endpoint access and stale nodes", repair); err != nil {
		return err
	}
	if err := d.lockDown(ctx, lockDown); err != nil {
		return err
	}

	heading("After")
	after, err := look(ctx, inspect)
	if err != nil {
		return err
	}
	d.printGroups(after)
	printFindings(after)
	if before.problems() == 0 || after.problems() > 0 {
		return fmt.Errorf("the audit went from %d problems to %d", before.problems(), after.problems())
	}
	if err := planAgain(ctx, repair, lockDown); err != nil {
		return err
	}
	if err := d.review(ctx, repair); err != nil {
		return err
	}
	return d.destroy(ctx, original, lockDown, repair)
}

func (d demo) apply(ctx context.Context, what string, w *harness.Workspace) error {
	heading("One apply of " + what)
	d.cloud.ResetCalls()
	applied, err := w.Apply(ctx)
	if err != nil {
		return err
	}
	printLines(applied.Stdout, "Apply complete!")
	printWrites(d.cloud.Calls().Writes())
	return nil
}

func (d demo) lockDown(ctx context.Context, w *harness.Workspace) error {
	if err := d.apply(ctx, "examples/lock-down: open paths, and close the primary's egress", w); err != nil {
		return err
	}
	var access, egress []rule
	var passes bool
	err := errors.Join(w.Output(ctx, "access_rules", &access), w.Output(ctx, "egress_rules", &egress), w.Output(ctx, "every_path_passes", &passes))
	if err != nil {
		return err
	}
	d.printRules("ekssg_access added", access)
	d.printRules("ekssg_egress replaced the rule to "+sandbox.AnyIPv4+" with", egress)
	switch {
	case !passes:
		return errors.New("a path is blocked after the lock-down")
	case d.egressIsOpen():
		return errors.New("the primary group still allows all egress")
	}
	return nil
}

func (d demo) egressIsOpen() bool {
	return slices.ContainsFunc(d.cloud.Rules(d.cluster.Primary), func(r sandbox.Rule) bool { return r.Egress && r.Peer == sandbox.AnyIPv4 })
}

func planAgain(ctx context.Context, applied ...*harness.Workspace) error {
	heading("A second plan of each")
	for _, w := range applied {
		plan, err := w.Plan(ctx)
		if err != nil {
			return err
		}
		if plan.HasChanges {
			return fmt.Errorf("the second plan is not empty:\n%s", plan.Stdout)
		}
		printLines(plan.Stdout, "No changes.")
	}
	return nil
}

func (d demo) destroy(ctx context.Context, original sandbox.Snapshot, applied ...*harness.Workspace) error {
	heading("Destroy")
	for _, w := range applied {
		destroyed, err := w.Destroy(ctx)
		if err != nil {
			return err
		}
		printLines(destroyed.Stdout, "Warning: Cluster tag", "Destroy complete!")
	}
	if !d.egressIsOpen() {
		return errors.New("destroy did not put back the primary group's open egress")
	}
	fmt.Println("\n  All is as before, except that the synced nodes keep their groups, the open egress rule has a new ID,")
	fmt.Println("  and the tag that would break load balancers again stays off:")
	printIndented(original.Diff(d.cloud.Snapshot()))
	return nil
}
