package command

import (
	"context"
	"fmt"
	"io"
	"os"
)

// await gives up at an interrupt or at the timeout even on work that cannot be stopped, such as a read from a silent pipe
// or the decoding of a large file. That work ends with the program, so it must change nothing but its result.
func await[T any](r *run, doing string, work func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.timeout)
	defer cancel()
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		if r.ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	return none, fmt.Errorf("%s: %w", doing, ctx.Err())
}

// readFile awaits the opening too, since that of a named pipe waits for a writer.
func readFile[T any](r *run, name, noun string, checkSize func(int64) error, read func(io.Reader) (T, error)) (T, error) {
	return await(r, "reading the "+noun, func() (none T, _ error) {
		in, err := r.open(name, noun, checkSize)
		if err != nil {
			return none, err
		}
		defer in.Close()
		return read(in)
	})
}

// open opens a file, or standard input for -. A file that checkSize refuses is not read.
func (r *run) open(name, noun string, checkSize func(int64) error) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(r.In), nil
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the %s: %w", noun, err)
	case info.IsDir():
		return nil, fmt.Errorf("cannot read the %s: %s is a directory", noun, name)
	}
	if err := checkSize(info.Size()); err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s: %w", noun, err)
	}
	return file, nil
}
