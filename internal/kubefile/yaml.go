package kubefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much YAML is parsed at once. The parser's tree takes some fifty times the size of its text.
const batchSize = 256 << 10

// batch is a part of a file that is YAML by itself, with the number of lines before it.
type batch struct {
	text   []byte
	offset int
}

var firstItem = regexp.MustCompile(`^ *- `)

// batches takes the items out of each large List, as sequences of about batchSize. The first batch is what is left, with
// blank lines in their place.
func batches(text []byte) []batch {
	if len(text) <= batchSize || !bytes.HasPrefix(text, []byte("kind: List")) && !bytes.Contains(text, []byte("\nkind: List")) {
		return []batch{{text: text}}
	}
	all := []batch{{}}
	// marker starts each item of the list that is being read, and is nil outside one.
	var marker, previous []byte
	number := 0
	for line := range bytes.Lines(text) {
		opens := marker == nil && string(bytes.TrimRight(previous, " \r\n")) == "items:"
		if opens {
			marker = firstItem.Find(line)
		}
		switch startsItem := marker != nil && bytes.HasPrefix(line, marker); {
		case startsItem && (opens || len(all[len(all)-1].text) > batchSize):
			all = append(all, batch{offset: number})
		case !startsItem && !bytes.ContainsAny(line[:1], " #\r\n"):
			marker = nil
		}
		if previous, number = line, number+1; marker != nil {
			all[len(all)-1].text, line = append(all[len(all)-1].text, line...), []byte("\n")
		}
		all[0].text = append(all[0].text, line...)
	}
	return all
}

func yamlDocuments(text []byte) (all []json.RawMessage, err error) {
	if len(text) > MaxYAMLSize {
		return nil, errTooLarge
	}
	for _, b := range batches(text) {
		for decoder := yaml.NewDecoder(bytes.NewReader(b.text)); ; {
			document, err := nextAsJSON(decoder)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return nil, b.explain(err)
			}
			if string(document) != "null" {
				all = append(all, document)
			}
		}
	}
	return all, nil
}

var lineNumber = regexp.MustCompile(`line (\d+)`)

// explain takes only the line from the parser's message, which can quote the text.
func (b batch) explain(err error) error {
	match := lineNumber.FindStringSubmatch(err.Error())
	if match == nil {
		return errors.New("it is neither JSON nor valid YAML")
	}
	line, _ := strconv.Atoi(match[1]) // It is all digits.
	if _, repeated := errors.AsType[*yaml.TypeError](err); repeated {
		return fmt.Errorf("its YAML repeats a key at line %d; put a line of --- between documents", b.offset+line)
	}
	return fmt.Errorf("it is not valid YAML at line %d", b.offset+line)
}

func nextAsJSON(decoder *yaml.Decoder) (json.RawMessage, error) {
	var node yaml.Node
	if err := decoder.Decode(&node); err != nil {
		return nil, err
	}
	keepAsText(&node)
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// keepAsText keeps keys and dates as they are written, as kubectl does, since JSON has no other way to hold them.
func keepAsText(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge"
		if child.Kind == yaml.ScalarNode && (isKey || child.Tag == "!!timestamp") {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}
