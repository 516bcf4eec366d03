//go:build acceptance

package moto

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// releaseInstance deletes a terminated instance's first interface, as EC2 does and moto does not.
func (p *proxy) releaseInstance(ctx context.Context, id string) error {
	if p.released[id] {
		return nil
	}
	p.released[id] = true
	out, err := p.moto.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	if err != nil {
		return err
	}
	first := out.Reservations[0].Instances[0].NetworkInterfaces[0]
	_, err = p.moto.EC2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: first.NetworkInterfaceId})
	return err
}
