package overlay

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

var (
	networkID    = regexp.MustCompile(`\b(?:sg|subnet|rtb|acl|pl|vpce|nat|igw|lt)-(?:[0-9a-f]{17}|[0-9a-f]{8})\b`)
	wellFormedID = regexp.MustCompile(`^` + networkID.String() + `$`)

	// opaqueTypes change a network as the types of the registry do, under other names.
	opaqueTypes = []string{
		"awscc_ec2_security_group", "awscc_ec2_route", "awscc_ec2_network_acl", "awscc_ec2_subnet_", "awscc_ec2_nat_gateway",
		"awscc_ec2_vpc_endpoint", "awscc_ec2_prefix_list", "awscc_ec2_launch_template", "awscc_eks_cluster", "awscc_eks_nodegroup",
		"aws_vpc_security_group_vpc_association",
	}
)

func isOpaque(resourceType string) bool {
	return slices.ContainsFunc(opaqueTypes, func(prefix string) bool { return strings.HasPrefix(resourceType, prefix) })
}

// opaque is a resource that is known to change a network and is not modelled. It bears on whatever it names.
type opaque struct {
	// values makes every change to the resource count as one.
	values string
}

func readOpaque(v values) thing {
	for name := range entries(v.object) {
		_ = cty.Walk(v.peek(name), func(_ cty.Path, value cty.Value) (bool, error) { // The function returns no error.
			if value.Type() == cty.String {
				v.targets = append(v.targets, networkID.FindAllString(plain(value), -1)...)
			}
			return true, nil
		})
	}
	return opaque{v.object.GoString()}
}

func (o opaque) add(w *world, _ thing) {
	o.remove(w)
}

func (opaque) remove(w *world) {
	w.doubt("ekssg does not model the type %s, which changes the cluster's network.", w.change.Type)
}
