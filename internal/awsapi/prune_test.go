package awsapi

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

var testReply = element("", "nextToken", itemSet("tagSet", "key value"))

func TestPruneKeepsOnlyWhatIsListed(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"unlisted subtree": {`<R><a><tagSet><b/></tagSet></a><nextToken>t</nextToken></R>`, `<R><nextToken>t</nextToken></R>`},
		"prolog and indentation": {
			"<?xml version=\"1.0\"?>\n<R xmlns=\"x\">\n  <tagSet>\n    <item><key> k </key><value/></item>\n  </tagSet>\n</R>\n",
			`<R xmlns="x"><tagSet><item><key> k </key><value/></item></tagSet></R>`,
		},
		"markup in text": {`<R><a>x > y</a><nextToken>&lt;a&gt; > b</nextToken></R>`, `<R><nextToken>&lt;a&gt; > b</nextToken></R>`},
		"letter case":    {`<R><NextToken>t</NextToken><a /></R>`, `<R><NextToken>t</NextToken></R>`},
	} {
		if got := string(prune([]byte(c.in), &testReply)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestPruneLeavesWholeWhatItDoesNotUnderstand(t *testing.T) {
	for _, doc := range []string{
		``, `not xml`, `<>`, `</R>`, `<R/>`, `<R><a>1</a><nextTo`, `<R><a>1</a><tagSet>`,
		`<R><a><![CDATA[</a>]]></a></R>`, `<R><!-- <a> --><a/></R>`, `<R><a b="/>">1</a></R>`,
	} {
		if got := string(prune([]byte(doc), &testReply)); got != doc {
			t.Errorf("%s became %s", doc, got)
		}
	}
}

func TestPrunedRepliesDecodeAlike(t *testing.T) {
	type reply struct {
		Token string `xml:"nextToken"`
		Tags  []struct {
			Key   string `xml:"key"`
			Value string `xml:"value"`
		} `xml:"tagSet>item"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var grow func(depth int) string
	grow = func(depth int) string {
		var out strings.Builder
		for range random.IntN(5) {
			name, inner := pick("nextToken", "key", "value", "other"), pick("", " a ", "&lt;b/&gt;", "c>d", "é\n")
			if depth > 0 && random.IntN(2) == 0 {
				name, inner = pick("tagSet", "item", "item", "other"), grow(depth-1)
			}
			if inner == "" {
				fmt.Fprintf(&out, "<%s%s/>", name, pick("", " "))
			} else {
				fmt.Fprintf(&out, "%s<%s>%s</%s>", pick("", "\n "), name, inner, name)
			}
		}
		return out.String()
	}
	for range 2000 {
		doc := []byte("<R><tagSet>" + grow(2) + "</tagSet>" + grow(3) + "</R>")
		var whole, pruned reply
		if err := xml.Unmarshal(doc, &whole); err != nil {
			t.Fatal(err)
		}
		if err := xml.Unmarshal(prune(doc, &testReply), &pruned); err != nil || !reflect.DeepEqual(whole, pruned) {
			t.Fatalf("%s\ngives %+v, but pruned %+v (%v)", doc, whole, pruned, err)
		}
	}
}
