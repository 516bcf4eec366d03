package audit

import (
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// healthAdvice has an entry for each of EKS's health codes that is about the network.
var healthAdvice = map[string]string{
	"Ec2SecurityGroupNotFound": "Take a deleted additional group out of the cluster's configuration. If the primary group is gone, AWS's remedy is to recreate the cluster.",
	"Ec2SubnetNotFound":        "Update the cluster's configuration so that it names only subnets that exist, in the same availability zones.",
	"VpcNotFound":              "A cluster cannot move to another VPC, so it has to be made again.",
	"InsufficientFreeAddresses": "Free some addresses in the cluster's subnets, or give it other subnets. " +
		"EKS needs six free addresses there to update or repair the control plane.",
}

func (a *auditor) clusterHealth() []Finding {
	var findings []Finding
	for _, issue := range a.Cluster.Health {
		advice, known := healthAdvice[issue.Code]
		if !known {
			about := issue.ResourceIDs.Where(func(id string) bool {
				return strings.HasPrefix(id, "sg-") || strings.HasPrefix(id, "subnet-") || strings.HasPrefix(id, "vpc-")
			})
			if len(about) == 0 {
				continue
			}
			advice = "Look the code up under cluster health in the EKS troubleshooting guide."
		}
		f := healthFinding("EKS reports", issue)
		f.subject, f.Advice = issue.Code, advice+" EKS can take a few hours to clear the issue."
		findings = append(findings, f)
	}
	return findings
}

func healthFinding(lead string, issue topology.HealthIssue) Finding {
	message := fmt.Sprintf("%s the health issue %s", lead, issue.Code)
	if len(issue.ResourceIDs) > 0 {
		message += " about " + issue.ResourceIDs.Brief()
	}
	if text := strings.TrimRight(issue.Message, ". \n"); text != "" {
		message += ": " + text
	}
	return Finding{
		Message: message + ".", Affected: topology.NewIDs(issue.ResourceIDs...),
		GroupIDs: issue.ResourceIDs.Where(func(id string) bool { return strings.HasPrefix(id, "sg-") }),
	}
}
