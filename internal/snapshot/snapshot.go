// Package snapshot stores the facts of a survey as a file, from which every later release gives the same answers.
//
// The format is the types in wire.go and wire_network.go. Once a version is released, a change to their JSON needs a new
// Version and a step in Read that brings older files up to date. A test fails until then.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ekssg/terraform-provider-ekssg/internal/nodes"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	// Version is that of the files that this release writes.
	Version = 2
	// MaxSize is the largest file that is read or written, in bytes. It holds a cluster of EKS's 100,000 nodes.
	MaxSize = 512 << 20

	format = "ekssg-snapshot"
)

// Snapshot is a survey with the time at which it was taken and the release that took it.
type Snapshot struct {
	TakenAt time.Time
	TakenBy string
	Survey  *topology.Survey
}

type file[Survey any] struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	TakenAt time.Time `json:"taken_at"`
	TakenBy string    `json:"taken_by"`
	Survey  Survey    `json:"survey"`
}

// outline is a file of any version, with only the keys of its survey.
type outline = file[map[string]skipped]

// CheckSize refuses a file of this many bytes if it is over the limit.
func CheckSize(size int64) error {
	if size > MaxSize {
		return topology.Problemf("The snapshot is too large", "A snapshot has at most %d MiB. Run the command against AWS instead.", MaxSize>>20)
	}
	return nil
}

// Write writes nothing if the file would be too large to read back.
func Write(w io.Writer, s Snapshot) error {
	data, err := json.Marshal(file[facts]{format, Version, s.TakenAt, s.TakenBy, toWire(&s.Survey.Facts)})
	if err == nil {
		err = CheckSize(int64(len(data) + 1))
	}
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// Read reads a snapshot of this or any earlier release.
func Read(r io.Reader) (Snapshot, error) {
	// PowerShell saves a command's output as UTF-16.
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err == nil {
		err = CheckSize(int64(len(data)))
	}
	if err != nil {
		return Snapshot{}, err
	}
	head, err := readOutline(data)
	if err != nil {
		return Snapshot{}, err
	}
	keys := map[string]bool{}
	for key := range head.Survey {
		keys[strings.ToLower(key)] = true
	}
	wire, err := readFacts(data, head.Version, keys)
	if err != nil {
		return Snapshot{}, err
	}
	found := fromWire(wire)
	putInOrder(&found)
	noteMissingParts(&found, keys)
	return Snapshot{head.TakenAt, head.TakenBy, nodes.Survey(found)}, nil
}

// readFacts returns a file's survey in the current format.
func readFacts(data []byte, version int, keys map[string]bool) (*facts, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A field that was skipped could be the rule that blocks, or the one that lets through.
	decoder.DisallowUnknownFields()
	var old factsV1
	var err error
	if version == 1 {
		err = decoder.Decode(&file[*factsV1]{Survey: &old})
	} else {
		err = decoder.Decode(&file[*facts]{Survey: &old.facts})
	}
	switch {
	case err != nil:
		return nil, damaged(err.Error())
	case old.Cluster.Name == "":
		return nil, damaged("it names no cluster")
	case version == 1:
		return old.upgrade(keys)
	}
	return &old.facts, nil
}

func readOutline(data []byte) (h outline, err error) {
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(data, &h); {
	case errors.As(err, &syntax) && bytes.Contains(data, []byte(format)):
		if syntax.Offset >= int64(len(data)) {
			return h, topology.Problemf("The snapshot is cut short", "It ends after %d bytes, before its data does. Copy it again, or take another.", len(data))
		}
		return h, damaged(fmt.Sprintf("at byte %d, %v", syntax.Offset, err))
	case h.Format != format:
		return h, topology.Problemf("Not a snapshot", "This is not a file that ekssg snapshot wrote.")
	case h.Version < 1:
		return h, damaged("it has no version number")
	case h.Version > Version:
		return h, topology.Problemf("The snapshot is from a newer ekssg", "It has format version %d, and this release reads up to version %d. Upgrade ekssg.", h.Version, Version)
	case err != nil:
		return h, damaged(err.Error())
	}
	return h, nil
}

func damaged(cause string) error {
	return topology.Problemf("The snapshot is damaged", "It cannot be read: %s. Copy it again, or take another.", cause)
}
