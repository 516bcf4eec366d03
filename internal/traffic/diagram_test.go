package traffic_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/diagram"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

func TestDiagramColoursExactlyTheEdgesThatFail(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey("sg-n")
	traffic.AddPool(s, "good", 1, "sg-p")
	traffic.AddPool(s, "odd", 2, "sg-n")
	traffic.Admit(s, "sg-p", topology.Rule{Permission: topology.Permission{CIDR: netip.MustParsePrefix("10.0.0.0/17")}})
	traffic.Admit(s, "sg-p", topology.Rule{Permission: topology.Permission{CIDR: netip.MustParsePrefix("10.1.0.0/17")}})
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
	if got := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{})); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDiagramKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey()
	s.Groups["sg-p"] = topology.Group{Name: "<i>*é*</i> #1;&"}
	traffic.AddPool(s, "a\"]\n[`b`|{c}%%", 1, "sg-p")
	want := `  n0["<b>managed/a#34;#93; #91;#96;b#96;#124;#123;c#125;#37;#37;</b><br/>sg-p (#60;i#62;#42;é#42;#60;/i#62; #35;1#59;#38;)"]` + "\n"
	if got := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{})); !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant the line:\n%s", got, want)
	}
}

func TestDiagramDrawsAlikePoolsAsOneBox(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey()
	for i := range 50 {
		traffic.AddPool(s, fmt.Sprint(i), 1, "sg-p")
	}
	if got := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{})); strings.Count(got, "-->") != 4 || !strings.Contains(got, "and 45 more") {
		t.Errorf("got:\n%s", got)
	}
}

func TestPoolsWithGroupsOfTheirOwnAreOneBoxIfTheyFareAlike(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey(traffic.OwnGroups(90)...)
	for _, id := range traffic.OwnGroups(90) {
		traffic.AddPool(s, id, 1, "sg-p", id)
	}
	if got := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{})); strings.Count(got, "-->") != 4 || !strings.Contains(got, "and 85 more</b><br/>sg-p\"") {
		t.Errorf("got:\n%s", got)
	}
}

func TestADiagramTooLargeForMermaidKeepsThePathsThatFail(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey()
	traffic.AddPool(s, "web", 1, "sg-p")
	var flows []traffic.Flow
	for i := range 900 {
		flows = append(flows, traffic.FlowOf("pools", fmt.Sprintf("192.0.%d.%d", 2+i/250, i%250), topology.HTTPS))
	}
	flows = append(flows, traffic.FlowOf("198.51.100.7", "pools", topology.HTTPS))
	got := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{Flows: flows}))
	if strings.Count(got, "->|") > 500 || len(got) > 50_000 || !strings.Contains(got, "198.51.100.7") || !strings.Contains(got, "more edges are not drawn") {
		t.Errorf("%d edges in %d characters:\n%.2000s", strings.Count(got, "->|"), len(got), got)
	}
}

func TestDiagramStartsNoFormulaOrEmphasis(t *testing.T) {
	t.Parallel()
	s := traffic.PlainSurvey()
	traffic.AddPool(s, "$$ _a_b", 1, "sg-p")
	if got, want := diagram.Draw(traffic.New(t.Context(), s).Check(traffic.Options{})), "#36;#8203;#36;#8203; #95;a_b"; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
