package traffic

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestDiagramColoursExactlyTheEdgesThatFail(t *testing.T) {
	t.Parallel()
	s := plainSurvey("sg-n")
	addPool(s, "good", 1, "sg-p")
	addPool(s, "odd", 2, "sg-n")
	admit(s, "sg-p", topology.Rule{Permission: topology.Permission{CIDR: netip.MustParsePrefix("10.0.0.0/17")}})
	admit(s, "sg-p", topology.Rule{Permission: topology.Permission{CIDR: netip.MustParsePrefix("10.1.0.0/17")}})
	want := `flowchart LR
  n0["<b>managed/good</b><br/>sg-p"]
  n1["<b>control_plane</b><br/>sg-p"]
  n2["<b>managed/odd</b><br/>sg-n"]
  n3["<b>internet</b>"]
  n4["<b>s3</b>"]
  n5["<b>pools</b>"]
  n0 -->|"TCP 443"| n1
  n1 -->|"TCP 10250"| n0
  n0 -.->|"TCP 53, UDP 53 blocked by security group"| n2
  linkStyle 2 stroke:red,color:red,stroke-width:2px
  n0 -->|"TCP 443"| n3
  n0 -->|"TCP 443"| n4
  n0 -.->|"TCP 80, TCP 443, TCP 1025-65535, TCP 10250 blocked by security group"| n5
  linkStyle 5 stroke:grey,color:grey,stroke-width:2px
  n2 -.->|"TCP 443 unknown"| n1
  linkStyle 6 stroke:orange,color:orange,stroke-width:2px
  n1 -.->|"TCP 10250 blocked by security group"| n2
  linkStyle 7 stroke:red,color:red,stroke-width:2px
  n2 -.->|"TCP 53, UDP 53 blocked by security group"| n0
  linkStyle 8 stroke:red,color:red,stroke-width:2px
  n2 -.->|"TCP 53, UDP 53 blocked by security group"| n2
  linkStyle 9 stroke:red,color:red,stroke-width:2px
  n2 -->|"TCP 443"| n3
  n2 -->|"TCP 443"| n4
  n2 -.->|"TCP 80, TCP 443, TCP 1025-65535, TCP 10250 blocked by security group"| n5
  linkStyle 12 stroke:grey,color:grey,stroke-width:2px
`
	if got := New(t.Context(), s).Check(Options{}).Diagram(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDiagramKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	s := plainSurvey()
	s.Groups["sg-p"] = topology.Group{Name: "<i>*é*</i> #1;&"}
	addPool(s, "a\"]\n[`b`|{c}%%", 1, "sg-p")
	want := `  n0["<b>managed/a#34;#93; #91;#96;b#96;#124;#123;c#125;#37;#37;</b><br/>sg-p (#60;i#62;#42;é#42;#60;/i#62; #35;1#59;#38;)"]` + "\n"
	if got := New(t.Context(), s).Check(Options{}).Diagram(); !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant the line:\n%s", got, want)
	}
}

func TestDiagramDrawsAlikePoolsAsOneBox(t *testing.T) {
	t.Parallel()
	s := plainSurvey()
	for i := range 50 {
		addPool(s, fmt.Sprint(i), 1, "sg-p")
	}
	if got := New(t.Context(), s).Check(Options{}).Diagram(); strings.Count(got, "-->") != 4 || !strings.Contains(got, "and 45 more") {
		t.Errorf("got:\n%s", got)
	}
}

func TestDiagramStartsNoFormulaOrEmphasis(t *testing.T) {
	t.Parallel()
	if got, want := escape("$$ _a_b"), "#36;#8203;#36;#8203; #95;a_b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
