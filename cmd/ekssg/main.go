// Command ekssg explains what is wrong with the network of EKS clusters. It only reads.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/mattn/go-isatty"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
)

// version is set by the release build.
var version = "dev"

// memoryLimit is soft. A cluster of 100,000 nodes holds about 270 MB, which Go would let double before it collects.
const memoryLimit = 320 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	if build, ok := debug.ReadBuildInfo(); ok && version == "dev" && build.Main.Version != "(devel)" && build.Main.Version != "" {
		version = build.Main.Version
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second interrupt ends the program at once.
	context.AfterFunc(ctx, stop)
	capable := os.Getenv("TERM") != "dumb"
	os.Exit(command.Run(ctx, os.Args[1:], command.Console{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
		Colour:   capable && isatty.IsTerminal(os.Stdout.Fd()) && os.Getenv("NO_COLOR") == "",
		Progress: capable && isatty.IsTerminal(os.Stderr.Fd()),
		Terminal: terminal(),
	}, awsapi.Settings{Version: version}))
}

// terminal finds a person to ask, also when standard input is a pipe that brings a plan or a snapshot.
func terminal() func() (io.ReadCloser, error) {
	switch {
	case isatty.IsTerminal(os.Stdin.Fd()):
		return func() (io.ReadCloser, error) { return io.NopCloser(os.Stdin), nil }
	case isatty.IsTerminal(os.Stderr.Fd()) && runtime.GOOS != "windows":
		return func() (io.ReadCloser, error) { return os.Open("/dev/tty") }
	}
	return nil
}
