package login

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const startURL = "https://example.invalid/start"

func (w *world) cacheSSOToken(name string, expires time.Time) {
	path, err := ssocreds.StandardCachedTokenFilepath(name)
	w.Must(err)
	w.write(path, fmt.Sprintf(`{"accessToken": "dummy", "expiresAt": %q, "refreshToken": "dummy", "clientId": "dummy", "clientSecret": "dummy"}`, expires.Format(time.RFC3339)))
}

func role(arn, source string) string {
	return fmt.Sprintf("role_arn = %s\nsource_profile = %s\n", arn, source)
}

func olderSSO(w *world) string {
	return "sso_account_id = " + w.AccountID + "\nsso_role_name = read\nsso_region = eu-west-1\nsso_start_url = " + startURL
}

// ways are the ways to a role: the rest of the profile, and the services that it calls.
var ways = map[string]struct {
	profile func(w *world) string
	calls   []string
}{
	"a role": {func(*world) string { return role(deployRole, "keys") }, []string{"sts"}},
	"a chain": {func(*world) string {
		return role(deployRole, "hub") + "[profile hub]\n" + role(hubRole, "keys")
	}, []string{"sts", "sts"}},
	"a web identity": {func(w *world) string {
		return fmt.Sprintf("role_arn = %s\nweb_identity_token_file = %s", deployRole, w.write("token", "a.b.c"))
	}, []string{"sts"}},
	"an SSO session that is renewed, and a role": {func(w *world) string {
		w.cacheSSOToken("company", time.Now().Add(-time.Hour))
		return role(deployRole, "portal") + "[profile portal]\nsso_session = company\nsso_account_id = " + w.AccountID +
			"\nsso_role_name = read\n[sso-session company]\nsso_region = eu-west-1\nsso_start_url = " + startURL
	}, []string{"sso_oidc", "sso", "sts"}},
	"SSO without a session": {func(w *world) string {
		w.cacheSSOToken(startURL, time.Now().Add(time.Hour))
		return olderSSO(w)
	}, []string{"sso"}},
}

// places are where an endpoint can be named, from the weakest to the strongest. Each returns a line for the profile,
// and any section that it needs.
var places = []struct {
	name string
	set  func(w *world, url string) (line, section string)
}{
	{"endpoint_url", func(_ *world, url string) (string, string) { return "endpoint_url = " + url, "" }},
	{"a services section", func(_ *world, url string) (string, string) {
		return "services = own", fmt.Sprintf("[services own]\nsts =\n  endpoint_url = %[1]s\nsso =\n  endpoint_url = %[1]s\nsso_oidc =\n  endpoint_url = %[1]s", url)
	}},
	{"AWS_ENDPOINT_URL", func(w *world, url string) (string, string) {
		w.T.Setenv("AWS_ENDPOINT_URL", url)
		return "", ""
	}},
	{"the service's own variable", func(w *world, url string) (string, string) {
		for _, service := range []string{"STS", "SSO", "SSO_OIDC"} {
			w.T.Setenv("AWS_ENDPOINT_URL_"+service, url)
		}
		return "", ""
	}},
}

func (w *world) wantLogin(g *gateway, calls []string) {
	w.T.Helper()
	if exit, printed := w.run(command.Console{}, "groups", "shop"); exit != command.Fine || !slices.Equal(g.logins(), calls) {
		w.T.Errorf("exit %d after calls to %v, want %v:\n%s", exit, g.logins(), calls, printed)
	}
}

func TestEveryCallOnTheWayToARoleGoesToTheStrongestEndpoint(t *testing.T) {
	for name, way := range ways {
		for strongest, place := range places {
			t.Run(name+" with "+place.name, func(t *testing.T) {
				w := newWorld(t)
				var g *gateway
				var lines, sections []string
				for _, weaker := range places[:strongest+1] {
					g = w.gateway(httptest.NewServer)
					line, section := weaker.set(w, g.URL)
					lines, sections = append(lines, line), append(sections, section)
				}
				w.configure(slices.Concat(lines, []string{way.profile(w)}, sections)...)
				w.wantLogin(g, way.calls)
			})
		}
	}
}

func TestTheCABundleCoversEveryCallOnTheWayToARole(t *testing.T) {
	for name, way := range ways {
		for _, place := range []string{"AWS_CA_BUNDLE", "ca_bundle"} {
			t.Run(name+" with "+place, func(t *testing.T) {
				w := newWorld(t)
				g := w.gateway(httptest.NewTLSServer)
				bundle, line := w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw}))), ""
				if place == "ca_bundle" {
					line = "ca_bundle = " + bundle
				} else {
					t.Setenv(place, bundle)
				}
				w.configure("endpoint_url = "+g.URL, line, way.profile(w))
				w.wantLogin(g, way.calls)
			})
		}
	}
}

func TestFIPSGivesWayToAConfiguredEndpoint(t *testing.T) {
	w := newWorld(t)
	g := w.gateway(httptest.NewServer)
	w.configure("endpoint_url = "+g.URL, "use_fips_endpoint = true", role(deployRole, "keys"))
	w.wantLogin(g, []string{"sts"})
}

func TestAnEndedSSOSessionNamesItsCure(t *testing.T) {
	w := newWorld(t)
	w.cacheSSOToken(startURL, time.Now().Add(-time.Hour))
	w.configure("endpoint_url = "+w.URL, olderSSO(w))
	_, printed := w.run(command.Console{}, "groups", "shop")
	kit.WantPhrases(t, printed, "No AWS credentials", "aws sso login")
}
