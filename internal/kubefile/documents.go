// Package kubefile reads the files that the ekssg command takes: dumps of Kubernetes objects, and kubeconfigs. Only the
// command imports it, so that the provider links no YAML.
package kubefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The largest files that are read, in bytes. Parsing YAML takes far more memory than parsing JSON.
const (
	MaxJSONSize = 256 << 20
	MaxYAMLSize = 32 << 20
)

var errTooLarge = fmt.Errorf("it is too large; the limit is %d MiB for JSON and %d MiB for YAML", MaxJSONSize>>20, MaxYAMLSize>>20)

// readFile returns a file's text.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxJSONSize {
		return nil, errTooLarge
	}
	return readText(file)
}

func readText(r io.Reader) ([]byte, error) {
	// PowerShell saves a command's output as UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxJSONSize+1))
	if len(text) > MaxJSONSize {
		return nil, errTooLarge
	}
	return text, err
}

// documents returns, as JSON, each document of a text that is JSON or YAML. No error quotes the text, which may hold secrets.
func documents(text []byte) ([]json.RawMessage, error) {
	if start := bytes.TrimSpace(text); !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("[")) {
		return yamlDocuments(text)
	}
	all, err := jsonDocuments(text)
	if err != nil && bytes.Contains(text, []byte("\n---")) {
		// YAML's documents may each be written as JSON.
		return yamlDocuments(text)
	}
	return all, err
}

func jsonDocuments(text []byte) (all []json.RawMessage, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var document json.RawMessage
		var syntax *json.SyntaxError
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return all, nil
		case errors.As(err, &syntax):
			return nil, fmt.Errorf("it is not valid JSON at line %d", 1+bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n")))
		case err != nil:
			return nil, errors.New("its JSON is cut short")
		}
		all = append(all, document)
	}
}
