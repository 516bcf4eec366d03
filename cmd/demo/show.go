package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

const width = 110

// inspection is the outputs of examples/inspect.
type inspection struct {
	groups   map[string][]string
	findings []struct{ Code, Severity, Message string }
	diagram  string
}

func (i inspection) problems() int {
	count := 0
	for _, finding := range i.findings {
		if finding.Severity != "info" {
			count++
		}
	}
	return count
}

// show runs examples/inspect and prints what it found, with the tags as the cloud has them.
func (d demo) show(ctx context.Context, inspect *harness.Workspace) (inspection, error) {
	var seen inspection
	if _, err := inspect.Apply(ctx); err != nil {
		return seen, err
	}
	err := errors.Join(inspect.Output(ctx, "groups", &seen.groups), inspect.Output(ctx, "findings", &seen.findings), inspect.Output(ctx, "diagram", &seen.diagram))
	if err != nil {
		return seen, err
	}
	fmt.Println("  Groups")
	for _, role := range slices.Sorted(maps.Keys(seen.groups)) {
		fmt.Printf("    %-20s %s\n", role, strings.Join(seen.groups[role], ", "))
	}
	for _, group := range [][2]string{{"primary", d.cluster.Primary}, {"additional", d.cluster.Additional}, {"node", d.cluster.Node}} {
		fmt.Printf("\n  Tags of the %s group %s\n", group[0], group[1])
		tags := d.cloud.Tags(group[1])
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			fmt.Printf("    %-28s %q\n", key, tags[key])
		}
	}
	fmt.Printf("\n  Audit: %d problems\n", seen.problems())
	for _, finding := range seen.findings {
		fmt.Printf("    %s %s\n", finding.Severity, finding.Code)
		printWrapped("      ", finding.Message)
	}
	return seen, nil
}

func heading(text string) {
	fmt.Printf("\n== %s\n\n", text)
}

func printWrapped(indent, text string) {
	line := indent
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) > width && line != indent {
			fmt.Println(strings.TrimRight(line, " "))
			line = indent
		}
		line += word + " "
	}
	fmt.Println(strings.TrimRight(line, " "))
}

// printLines prints the lines of Terraform's output that start with one of the prefixes.
func printLines(output string, prefixes ...string) {
	for line := range strings.Lines(output) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			fmt.Print("  " + line)
		}
	}
}

func printIndented(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("    " + strings.TrimRight(line, "\n"))
	}
}

func printWrites(writes sandbox.Calls) {
	for _, action := range writes.Actions() {
		fmt.Printf("    %d x %s\n", writes.Count(action), action)
	}
}
