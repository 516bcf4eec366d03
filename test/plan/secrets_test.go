package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// wantHidden judges a plan in a format, and wants none of the secrets, however the lines are wrapped or escaped.
func wantHidden(t *testing.T, plan, format string, secrets []string) result {
	t.Helper()
	r := offline(t, plan, "--verbose", "--format", format)
	flat := strings.NewReplacer(`\`, "", "_", " ")
	shown := flat.Replace(strings.ToLower(strings.Join(strings.Fields(r.String()), " ")))
	for _, secret := range secrets {
		if strings.Contains(shown, flat.Replace(strings.ToLower(secret))) {
			t.Errorf("%s shows %q:\n%s", format, secret, r)
		}
	}
	return r
}

var formats = []string{"text", "json", "markdown"}

func TestASensitiveVariableIsHiddenWhereFindingsWouldQuoteIt(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		r := wantHidden(t, saved(t, "secrets"), format, []string{"198.51.100.128", "Initech", "41873"})
		if !strings.Contains(r.out, "(sensitive)") || r.exit != 1 {
			t.Errorf("the plan was meant to make findings quote its secrets, exit %d:\n%s", r.exit, r)
		}
	}
}

var quotableID = regexp.MustCompile(`^(sg|subnet|rtb|acl|nat)-[0-9a-f]{8,}$`)

// planter marks random values of a plan as sensitive.
type planter struct {
	*rand.Rand
	secrets []string
}

// plant returns a value and its marks. A new range or name is given a value that nothing else has. An ID keeps its own,
// which AWS shows too.
func (p *planter) plant(name string, value any, isNew bool) (planted, marks any) {
	switch value := value.(type) {
	case values:
		inner := values{}
		for _, key := range topology.Keys(value) {
			value[key], inner[key] = p.plant(key, value[key], isNew)
		}
		return value, inner
	case []any:
		inner := make([]any, len(value))
		for i := range value {
			value[i], inner[i] = p.plant(name, value[i], isNew)
		}
		return value, inner
	case string:
		prefix, err := netip.ParsePrefix(value)
		switch {
		case p.IntN(2) == 0:
			return value, false
		case isNew && err == nil && prefix.Addr().Is4():
			secret := fmt.Sprintf("203.0.%d.%d", 100+p.IntN(100), 8*(13+p.IntN(18)))
			p.secrets = append(p.secrets, secret)
			return secret + "/29", true
		case isNew && slices.Contains([]string{"name", "description", "node_group_name", "fargate_profile_name"}, name):
			value = fmt.Sprintf("Top Secret%d", p.Uint32())
		case !quotableID.MatchString(value) && (err != nil || prefix.Bits() < 8):
			return value, false
		}
		p.secrets = append(p.secrets, value)
		return value, true
	}
	return value, false
}

func TestNoValueThatIsMarkedSensitiveReachesAnyOutput(t *testing.T) {
	t.Parallel()
	hidden := 0
	for seed, edit := range Edits {
		p := planter{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
		var plan values
		must(t, json.Unmarshal([]byte(saved(t, edit.Name)), &plan))
		for _, entry := range plan["resource_changes"].([]any) {
			c := entry.(values)["change"].(values)
			if c["actions"].([]any)[0] != "no-op" {
				c["before"], c["before_sensitive"] = p.plant("", c["before"], false)
				c["after"], c["after_sensitive"] = p.plant("", c["after"], entry.(values)["type"] != "aws_eks_cluster")
			}
		}
		text, err := json.Marshal(plan)
		must(t, err)
		hidden += strings.Count(wantHidden(t, string(text), formats[seed%len(formats)], p.secrets).out, "(sensitive)")
	}
	if hidden < len(Edits)/2 {
		t.Errorf("only %d secrets were in a place to be shown, which proves little", hidden)
	}
}

func TestAnErrorFromAWSHidesASensitiveName(t *testing.T) {
	inWorld(t, kit.Spec{}, func(w world) {
		config := func(private bool) values {
			return values{"name": "skunkworks", "arn": strings.Replace(w.Cluster.ARN, "shop", "skunkworks", 1), "vpc_config": []values{{"endpoint_private_access": private}}}
		}
		cluster := change("aws_eks_cluster.this", config(true), config(false))
		cluster["change"].(values)["after_sensitive"] = values{"name": true}
		if r := w.judge([]string{"--verbose"}, cluster); r.exit != 2 || strings.Contains(r.String(), "skunkworks") || !strings.Contains(r.out, "not found") {
			w.T.Errorf("got exit %d:\n%s", r.exit, r)
		}
	})
}

func TestAddressesStayTextInMarkdown(t *testing.T) {
	inWorld(t, kit.Spec{}, func(w world) {
		r := w.judge([]string{"--format", "markdown"}, w.cutEgress("aws_security_group_rule.out[\"<img src=x> [a](https://example.com) @all `x`\n# y\"]"))
		for _, markup := range []string{" <img", `"<img`, " [a](", "https://", "@all", " `x", "\n# y"} {
			if strings.Contains(r.out, markup) || r.exit != 1 {
				w.T.Errorf("%q is markup, exit %d:\n%s", markup, r.exit, r)
			}
		}
	})
}
