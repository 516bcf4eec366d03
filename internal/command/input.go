package command

import (
	"fmt"
	"io"
	"os"
)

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
