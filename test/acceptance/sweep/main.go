//go:build acceptance

// Sweep deletes what acceptance tests left in a real account, in the configured
// region. It takes every run's resources, so do not use it while tests are running.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	cloud, err := account.Real(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Sweeping what is tagged %s in %s\n", account.Marker, cloud.Region)
	return cloud.Sweep(ctx, account.EveryRun, func(name string) { fmt.Fprintln(out, "Deleting", name) })
}
