// Command bench measures the provider, through a real Terraform and beside hashicorp/aws, and the ekssg command.
// Everything runs against the sandbox. It prints Markdown tables for the performance guide.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// work is one job, done in several ways. It gives one or more tables.
type work struct {
	name string
	// runs is how many timed runs of each way it gets by default.
	runs    int
	measure func(ctx context.Context, r *rig, runs int) ([]table, error)
}

var works = []work{
	{"lookup", 9, lookupWork.measure},
	{"tags", 3, tagsWork.measure},
	{"normalize", 3, normalizeWork.measure},
	{"audit", 3, auditWork.measure},
	{"small", 9, smallWork.measure},
	{"all", 3, accountWork.measure},
	{"growth", 1, measureGrowth},
	{"rules", 1, measureRules},
	{"plan", 3, measurePlan},
	{"review", 3, measureReview},
	{"kubernetes", 3, measureKubernetes},
	{"tenth", 1, scaleWork(10_000).measure},
	{"large", 1, scaleWork(100_000).measure},
}

func workNames() []string {
	names := make([]string, len(works))
	for i, w := range works {
		names[i] = w.name
	}
	return names
}

func main() {
	only := flag.String("only", "", "measure only these works, with commas between: "+strings.Join(workNames(), ", "))
	runs := flag.Int("runs", 0, "timed runs of each way (default 9, 3 or 1, by how long the work takes)")
	command := flag.String("command", "", "measure this ekssg binary, and build none")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, &rig{command: *command}, strings.FieldsFunc(*only, func(r rune) bool { return r == ',' || r == ' ' }), *runs)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, r *rig, only []string, runs int) (err error) {
	for _, name := range only {
		if !slices.Contains(workNames(), name) {
			return fmt.Errorf("there is no work %q; choose from %s", name, strings.Join(workNames(), ", "))
		}
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.open(ctx); err != nil {
		return err
	}
	fmt.Printf("%s, %s/%s, %d cores, %s added to each call\n", r.plain.CLI, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), callDelay)
	for _, w := range works {
		if len(only) > 0 && !slices.Contains(only, w.name) {
			continue
		}
		if runs > 0 {
			w.runs = runs
		}
		tables, err := w.measure(ctx, r, w.runs)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for _, t := range tables {
			fmt.Print(t.markdown(w.runs))
		}
	}
	return nil
}

// sample is one run of one way.
type sample struct {
	wall          time.Duration
	calls, writes int
	// vpcReads counts the listings of a VPC's subnets, of which each read of a VPC makes one.
	vpcReads   int
	stateBytes int64
	// peakBytes and cpu are those of the measured program, over all the times that it is started.
	peakBytes int64
	cpu       time.Duration
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
