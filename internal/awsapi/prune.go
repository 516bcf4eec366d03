package awsapi

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// shape is an XML element and those of its children that are wanted.
type shape struct {
	name     string
	children []shape
}

// element takes the names of its plain children as one string.
func element(name, leaves string, children ...shape) shape {
	for leaf := range strings.FieldsSeq(leaves) {
		children = append(children, shape{name: leaf})
	}
	return shape{name, children}
}

// itemSet is EC2's spelling of a list.
func itemSet(name, leaves string, children ...shape) shape {
	return element(name, "", element("item", leaves, children...))
}

func (s *shape) child(name []byte) *shape {
	for i := range s.children {
		if child := &s.children[i]; len(child.name) == len(name) && strings.EqualFold(child.name, string(name)) {
			return child
		}
	}
	return nil
}

// keeping cuts a reply down to the wanted children of its root before the SDK
// decodes it. Instances and interfaces are mostly fields that we never read,
// and encoding/xml takes far longer over them than a scan for angle brackets.
func keeping(root shape) func(*ec2.Options) {
	return func(o *ec2.Options) { o.HTTPClient = pruner{o.HTTPClient, root} }
}

type pruner struct {
	next ec2.HTTPClient
	root shape
}

func (p pruner) Do(req *http.Request) (*http.Response, error) {
	resp, err := p.next.Do(req)
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	whole, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	body := prune(whole, &p.root)
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}

// prune returns doc without the elements that root does not list. Whatever it
// does not understand, such as CDATA or a cut-off reply, it leaves whole for the SDK.
func prune(doc []byte, root *shape) []byte {
	var out []byte
	var open []*shape
	skipping := 0
	for rest := doc; ; {
		start := bytes.IndexByte(rest, '<')
		length := bytes.IndexByte(rest[max(start, 0):], '>')
		if start < 0 || length < 2 {
			return doc
		}
		text, tag := rest[:start], rest[start:start+length+1]
		rest = rest[start+length+1:]
		closing, empty := tag[1] == '/', tag[length-1] == '/'
		name, attributes, _ := bytes.Cut(tag[1:length], []byte(" "))
		switch {
		case tag[1] == '!', tag[1] != '?' && len(attributes) > 1 && len(open) > 0, closing && len(open) == 0:
			return doc
		case tag[1] == '?':
		case skipping > 0 && closing:
			skipping--
		case closing:
			if len(open[len(open)-1].children) == 0 {
				out = append(out, text...)
			}
			if out, open = append(out, tag...), open[:len(open)-1]; len(open) == 0 {
				return out
			}
		default:
			wanted := root
			if skipping > 0 {
				wanted = nil
			} else if len(open) > 0 {
				wanted = open[len(open)-1].child(bytes.TrimRight(name, "/\t\r\n"))
			}
			if wanted != nil {
				out = append(out, tag...)
			}
			if !empty && wanted != nil {
				open = append(open, wanted)
			} else if !empty {
				skipping++
			}
		}
	}
}
