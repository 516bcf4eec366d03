package sandbox

// ManualGroup is [VPC.Group] for a group that someone made in the console, so that its description does not say that
// Terraform manages it.
func (v *VPC) ManualGroup(name string, tags Tags) string {
	return v.DescribedGroup(name, name, tags)
}

// DescribedGroup is [VPC.Group] with a description.
func (v *VPC) DescribedGroup(name, description string, tags Tags) string {
	defer v.s.lock()()
	g := v.addGroup(name, description, tags)
	v.s.openEgress(g, v.net.ipv6)
	return g.id
}
