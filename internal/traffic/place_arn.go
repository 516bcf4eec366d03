package traffic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// origin is where an ARN or a host name says that a place is. Each field may be empty.
type origin struct {
	arn, account, region, cluster string
}

var (
	arnForm = regexp.MustCompile(`(?i)^arn:aws[a-z-]*:([a-z0-9]+):([a-z0-9-]+):(\d{12}|aws):([a-z-]+)[/:](\S+)$`)
	// ec2Kinds are by the resource types of EC2's ARNs.
	ec2Kinds = map[string]PlaceKind{
		"security-group": GroupPlace, "instance": InstancePlace, "network-interface": InterfacePlace, "subnet": SubnetPlace,
		"vpc-endpoint": EndpointPlace, "prefix-list": PrefixListPlace,
	}
	eksPoolKinds = map[string]topology.PoolKind{"nodegroup": topology.Managed, "fargateprofile": topology.Fargate}
)

// arnPlace gives the place that an ARN stands for its usual name, and keeps the rest to check against the cluster.
func arnPlace(text string) (Place, error) {
	refusal := fmt.Errorf("%q is not the ARN of a security group, instance, network interface, subnet, VPC endpoint, prefix list, "+
		"load balancer, node group, Fargate profile, cluster or database", text)
	m := arnForm.FindStringSubmatch(text)
	if m == nil {
		return Place{}, refusal
	}
	service, kind, path := strings.ToLower(m[1]), strings.ToLower(m[4]), strings.Split(m[5], "/")
	place := Place{origin: origin{arn: text, region: strings.ToLower(m[2]), account: strings.ToLower(m[3])}}
	switch {
	case service == "ec2" && len(path) == 1:
		id := strings.ToLower(path[0])
		if prefix, digits, _ := strings.Cut(id, "-"); kindsByIDPrefix[prefix] == ec2Kinds[kind] && idDigits.MatchString(digits) {
			place.Kind, place.Name = ec2Kinds[kind], id
		}
	case service == "elasticloadbalancing" && kind == "loadbalancer" && (len(path) == 1 || len(path) == 3):
		// That of a classic load balancer has only the name, and the others have TYPE/NAME/ID.
		place.Kind, place.Name = LoadBalancerPlace, balancerPrefix+path[len(path)/2]
	case service == "eks" && kind == "cluster" && len(path) == 1:
		place.Kind, place.Name, place.origin.cluster = ControlPlanePlace, string(ControlPlanePlace), path[0]
	case service == "eks" && eksPoolKinds[kind] != "" && len(path) == 3:
		place.Kind, place.Name, place.origin.cluster = PoolPlace, string(eksPoolKinds[kind])+"/"+path[1], path[0]
	case service == "rds" && slices.Contains([]string{"db", "cluster", "db-proxy"}, kind):
		place.Kind, place.Name = DatabasePlace, strings.ToLower(text)
	}
	if place.Kind == "" {
		return Place{}, refusal
	}
	return place, nil
}

// elsewhere says how a place's ARN or host name puts it outside the cluster's region or account, or is "".
func (x *index) elsewhere(place Place) string {
	from, cluster := place.origin, x.survey.Cluster
	// The owner of a shared VPC has its subnets and endpoints, and AWS has some prefix lists.
	accounts := []string{"", "aws", cluster.Account, topology.VPCOwner(x.survey.Subnets)}
	switch {
	case from.region != "" && from.region != cluster.Region:
		return fmt.Sprintf("it is in %s, and cluster %s is in %s", from.region, cluster.Name, cluster.Region)
	case !slices.Contains(accounts, from.account), from.cluster != "" && from.account != cluster.Account:
		return fmt.Sprintf("its ARN is of account %s, and cluster %s is in account %s", from.account, cluster.Name, cluster.Account)
	case from.cluster != "" && from.cluster != cluster.Name:
		return fmt.Sprintf("its ARN is of cluster %s, not of %s", from.cluster, cluster.Name)
	}
	return ""
}
