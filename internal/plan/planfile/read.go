// Package planfile reads what `terraform show -json` prints for a saved plan.
//
// A plan holds secrets in clear, so no error of this package quotes any part of it.
package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	// MaxSize is the largest plan that is read, in bytes. It holds about 50,000 resources.
	MaxSize = 256 << 20
	// MaxDepth is the deepest nesting of arrays and objects that is read. A module within a module adds three levels.
	MaxDepth = 250

	howToGetOne = "Run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`, and pass plan.json."
)

// document is the part of the format that is used, and the keys by which other files are recognised. tfjson.Plan would
// also decode the planned values and the whole prior state, which repeat the changes and triple the cost.
type document struct {
	FormatVersion   string                          `json:"format_version"`
	Errored         bool                            `json:"errored"`
	Variables       map[string]*tfjson.PlanVariable `json:"variables"`
	ResourceChanges []*tfjson.ResourceChange        `json:"resource_changes"`
	PlannedValues   *struct{}                       `json:"planned_values"`
	PriorState      struct {
		Values struct {
			Root stateModule `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`
	Configuration configuration `json:"configuration"`

	Lineage string `json:"lineage"`
	Format  string `json:"format"`
	Level   string `json:"@level"`
}

// CheckSize refuses a file of this many bytes if it is over the limit.
func CheckSize(size int64) error {
	if size > MaxSize {
		return topology.Problemf("The plan is too large", "A plan has at most %d MiB. Plan the network and the clusters by themselves, with -target.", MaxSize>>20)
	}
	return nil
}

// Read reads a plan of Terraform or OpenTofu. For any other file, the error says what it is.
func Read(r io.Reader) (*Plan, error) {
	// PowerShell saves a command's output as UTF-16.
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err == nil {
		err = CheckSize(int64(len(data)))
	}
	if err != nil {
		return nil, err
	}
	data = bytes.TrimSpace(data)
	if err := checkStart(data); err != nil {
		return nil, err
	}
	if TooDeep(data) {
		return nil, topology.Problemf("The plan is nested too deeply", "A plan has at most %d levels of arrays and objects. %s", MaxDepth, howToGetOne)
	}
	var doc document
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); err != nil {
		return nil, undecodable(err)
	}
	if err := doc.check(); err != nil {
		return nil, err
	}
	if decoder.InputOffset() < int64(len(data)) {
		return nil, notAPlan("More text follows the plan's JSON. The file must hold one plan and nothing else.")
	}
	return newPlan(&doc)
}

func notAPlan(what string) error {
	return topology.Problemf("Not the JSON of a plan", "%s %s", what, howToGetOne)
}

func checkStart(data []byte) error {
	switch {
	case len(data) == 0:
		return notAPlan("The file is empty, as it is when `terraform show` fails.")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return notAPlan("This is the binary plan that -out saves, which is a zip file.")
	case bytes.HasPrefix(data, []byte("[command]")):
		return notAPlan("The wrapper of the setup-terraform action wrote its own lines into the file, so set `terraform_wrapper: false`.")
	case data[0] != '{':
		return notAPlan("This is not a JSON object. It may be the plan as text for people, which `terraform show` prints without -json.")
	}
	return nil
}

func undecodable(err error) error {
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return topology.Problemf("The plan is cut short", "The file ends before its JSON does. %s", howToGetOne)
	case errors.As(err, &syntax):
		return topology.Problemf("The plan is damaged", "The file is not valid JSON at byte %d. %s", syntax.Offset, howToGetOne)
	}
	return notAPlan("This JSON is not laid out as a plan is.")
}

func (d *document) check() error {
	switch {
	case d.Lineage != "":
		return notAPlan("This is a state file, which says what exists and not what will change.")
	case d.Level != "":
		return notAPlan("This is the log that `terraform plan -json` prints, which lacks the planned values.")
	case d.Format == "ekssg-snapshot":
		return notAPlan("This is a snapshot, which goes after --from.")
	case d.FormatVersion == "":
		return notAPlan("This JSON has no format_version, so Terraform did not write it.")
	case (&tfjson.Plan{FormatVersion: d.FormatVersion}).Validate() != nil:
		return topology.Problemf("The plan's format is not supported", "This release reads the format versions %s. Upgrade ekssg.", tfjson.PlanFormatVersionConstraints)
	case d.Errored:
		return topology.Problemf("The plan failed", "Terraform marked it as errored, so it holds only part of the changes. Correct what `terraform plan` reported. %s", howToGetOne)
	case d.PlannedValues == nil && d.ResourceChanges == nil:
		return notAPlan("It has no planned values. It may be a state, which `terraform show -json` prints when it is given no plan file.")
	}
	return nil
}

// TooDeep reports whether JSON is nested more deeply than MaxDepth.
func TooDeep(data []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= MaxDepth; i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}
