package traffic

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var (
	hostForm = regexp.MustCompile(`^([a-z0-9_-]+\.)+[a-z][a-z0-9-]*$`)
	// A node is named for its address or its instance. The domain is whichever the VPC's DHCP options give.
	addressName  = regexp.MustCompile(`^(fargate-)?ip-(\d+-\d+-\d+-\d+)(\.[a-z0-9.-]+)?$`)
	instanceName = regexp.MustCompile(`^(i-[0-9a-f]{8}|i-[0-9a-f]{17})\.[a-z0-9.-]+$`)
	// kubernetesNode is what precedes a node's name in kubectl's output, and an instance's ID in a node's providerID.
	kubernetesNode = regexp.MustCompile(`(?i)^(?:nodes?/|aws:///[a-z0-9-]+/(?:[^/]+/)?)((?:fargate-)?ip-.*|i-.*)$`)
	nodeRegion     = regexp.MustCompile(`\.([a-z0-9-]+)\.compute\.internal$`)
	balancerHost   = regexp.MustCompile(`\.elb\.([a-z0-9-]+\.)?amazonaws\.com(\.cn)?$`)
	apiHost        = regexp.MustCompile(`\.eks(-cluster)?\.`)
)

func parseHost(text string) (parsed *url.URL, isURL bool, err error) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if isURL = isURL && !strings.Contains(scheme, "/"); !isURL {
		rest = text
	}
	parsed, err = url.Parse("//" + rest)
	return parsed, isURL, err
}

func hostName(parsed *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
}

// hostPlace reads a host name, alone, with a port or in a URL. isHost is false for a text of any other form. A URL may
// hold a password, so no error repeats it.
func hostPlace(text string) (place Place, isHost bool, err error) {
	parsed, isURL, err := parseHost(text)
	if err != nil && isURL {
		return Place{}, true, errors.New("the URL is not valid, so give only its host name")
	} else if err != nil {
		return Place{}, false, nil
	}
	host := hostName(parsed)
	if m := nodeRegion.FindStringSubmatch(host); m != nil {
		place.origin.region = m[1]
	}
	address, notAddress := netip.ParseAddr(host)
	switch node := addressName.FindStringSubmatch(host); {
	case notAddress == nil && (isURL || parsed.Port() != "") && address.Zone() == "":
		place, err = addressPlace(address, "", false)
		return place, true, err
	case node != nil:
		if address, err = netip.ParseAddr(strings.ReplaceAll(node[2], "-", ".")); err != nil {
			return Place{}, true, fmt.Errorf("%q is not a node's name such as ip-10-0-1-5.ec2.internal", host)
		}
		if place.Kind, place.Name, place.node = InstancePlace, host, ipset.Single(address); node[1] != "" {
			place.Kind = InterfacePlace
		}
	case instanceName.MatchString(host):
		place.Kind, place.Name = InstancePlace, instanceName.FindStringSubmatch(host)[1]
	case !hostForm.MatchString(host) && !isURL:
		return Place{}, false, nil
	case balancerHost.MatchString(host):
		place.Kind, place.Name = LoadBalancerPlace, strings.TrimPrefix(strings.TrimPrefix(host, "dualstack."), "ipv6.")
	case topology.IsDatabaseName(host):
		place.Kind, place.Name = DatabasePlace, host
	case apiHost.MatchString(host):
		place.Kind, place.Name = ControlPlanePlace, host
	default:
		return Place{}, true, fmt.Errorf("%q is not a place. Host names are never looked up in DNS, so give the one that AWS gave to "+
			"the node, load balancer, database or cluster, or give an address", host)
	}
	return place, true, nil
}
