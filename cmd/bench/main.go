// Command bench measures the provider beside hashicorp/aws and a provider that
// calls nothing, all through a real Terraform against the sandbox.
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
	"syscall"
	"text/tabwriter"
	"time"
)

func main() {
	only := flag.String("only", "", "measure one work: lookup, tags or audit")
	runs := flag.Int("runs", 0, "timed runs of each way (default 9, and 3 of the slow works)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *only, *runs)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only string, runs int) (err error) {
	chosen := slices.DeleteFunc(works, func(w work) bool { return only != "" && w.name != only })
	if len(chosen) == 0 {
		return fmt.Errorf("there is no work %q", only)
	}
	var r rig
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.open(ctx); err != nil {
		return err
	}
	fmt.Printf("%s, %s/%s, %d cores, %s added to each call\n", r.plain.CLI, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), callDelay)
	for _, w := range chosen {
		count := runs
		if count <= 0 {
			count = map[bool]int{false: 9, true: 3}[w.slow]
		}
		results, err := measure(ctx, &r, w, count)
		if err != nil {
			return err
		}
		if err := report(w, count, results); err != nil {
			return err
		}
	}
	return nil
}

// measure returns a sample for each way and step, with the median time. The
// metered run doubles as the warm-up, and the ways take turns so that they share any noise.
func measure(ctx context.Context, r *rig, w work, runs int) ([][]sample, error) {
	results := make([][]sample, len(w.ways))
	times := map[[2]int][]time.Duration{}
	for round := range runs + 1 {
		for i, way := range w.ways {
			samples, err := r.run(ctx, w.steps, way, round == 0)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", w.title, way.name, err)
			}
			if round == 0 {
				results[i] = samples
				continue
			}
			for j, s := range samples {
				times[[2]int{i, j}] = append(times[[2]int{i, j}], s.wall)
			}
		}
	}
	for at, all := range times {
		slices.Sort(all)
		results[at[0]][at[1]].wall = (all[(runs-1)/2] + all[runs/2]) / 2
	}
	return results, nil
}

func report(w work, runs int, results [][]sample) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for j, step := range w.steps {
		fmt.Fprintf(table, "\n%s: %s, median of %d\n", w.title, step, runs)
		fmt.Fprintln(table, "\ttime\tratio\tcalls\twrites\tprovider CPU\tprovider peak\tstate")
		for i, way := range w.ways {
			s := results[i][j]
			fmt.Fprintf(table, "%s\t%.3f s\t%.2fx\t%d\t%d\t%.2f s\t%d MB\t%d KB\n", way.name, s.wall.Seconds(),
				s.wall.Seconds()/results[0][j].wall.Seconds(), s.calls, s.writes, s.cpu.Seconds(), s.peakBytes/1e6, s.stateBytes/1e3)
		}
	}
	return table.Flush()
}
