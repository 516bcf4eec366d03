package harness

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// Result is what a finished command left.
type Result struct {
	Stdout string
	Stderr string
	// ExitCode is -1 if the command did not start or a signal ended it.
	ExitCode int
}

// Text returns both streams with each run of whitespace made one space. The CLI wraps diagnostics, so this is the
// form in which to look for a phrase.
func (r Result) Text() string {
	return strings.Join(strings.Fields(r.Stdout+" "+r.Stderr), " ")
}

// Run runs cmd to its end and captures its output, besides writing it wherever cmd already points. An error quotes
// the command and its output, and the Result is filled in either way.
func Run(cmd *exec.Cmd) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = tee(&stdout, cmd.Stdout), tee(&stderr, cmd.Stderr)
	err := cmd.Run()
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
	if err != nil {
		return result, fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, result.Stdout, result.Stderr)
	}
	return result, nil
}

func tee(capture, existing io.Writer) io.Writer {
	if existing == nil {
		return capture
	}
	return io.MultiWriter(capture, existing)
}
