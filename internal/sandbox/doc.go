// Package sandbox is an in-process stand-in for the parts of EKS, EC2, Auto Scaling, Elastic Load Balancing and STS
// that the provider calls. It speaks the real wire formats on one loopback URL, so the real SDK runs against it. It
// enforces AWS's limits, pages and shuffles its listings, and refuses calls, parameters and filters that it does not
// know. It imports only the standard library, so it cannot share a mistake with the provider's code.
//
// # Building a cloud
//
//	s := sandbox.New(t) // outside tests: Start and Close
//	vpc := s.VPC(sandbox.VPCSpec{})
//	extra := vpc.Group("extra", sandbox.Tags{"Environment": "prod"})
//	c := vpc.Cluster("demo", sandbox.ClusterSpec{Additional: []string{extra}})
//	pool := c.Managed("web", sandbox.PoolSpec{Nodes: 2, Groups: []string{c.Primary, extra}})
//	ecr := vpc.Endpoint("ecr.api", sandbox.EndpointSpec{Groups: []string{vpc.Group("endpoints", nil)}})
//	s.AddRule(extra, sandbox.Ingress("tcp", 443, 443, c.Primary))
//	config := s.ProviderBlock() + `data "ekssg_primary_security_group" "this" { cluster = "demo" }`
//
// The Server acts as the default account and region; [Server.In] gives another, and [VPC.SharedWith] builds in a
// VPC as a participant. Builders hang off [Account], [VPC], [Cluster] and [Pool]. [VPC.ModuleCluster] builds what
// terraform-aws-modules/eks would.
//
// IDs are unique across accounts, so whatever takes an ID is a method of the Server: mutators such as
// [Server.SetTags], [Server.AddRule], [Server.Terminate] and [Server.DeleteGroup], and inspectors such as
// [Server.Tags], [Server.Rules], [Server.InterfaceGroups] and [Server.Snapshot]. These and the builders work out of
// band: they are not logged, ignore quotas and faults, and take effect at once. They panic on an ID that does not
// exist, which is a mistake in the test; [Server.Exists] asks first.
//
// IDs are the same in every run, and saved states name them. A new builder therefore draws its IDs from a second
// sequence (lockAside), which leaves the IDs of the others as they are.
//
// # Routes and ACLs
//
// A VPC starts healthy: its main route table leads to a NAT gateway in a public subnet, and its default ACL allows
// everything. [VPCSpec] can make it public instead, or cut it off.
//
//	table := vpc.RouteTable(vpc.Subnets[0]) // only the local routes
//	s.SetRoute(table, sandbox.AnyIPv4, vpc.Gateway(sandbox.TransitGateway))
//	s.SetACLEntry(vpc.DefaultACL, sandbox.ACLEntry{Number: 10, Deny: true, Protocol: "tcp", From: 443, To: 443})
//	vpc.Endpoint("s3", sandbox.EndpointSpec{Gateway: true}) // routes s.AWSPrefixList("s3") to itself
//	s.SetRoute(vpc.PublicRouteTable, sandbox.AnyIPv4, vpc.Firewall(vpc.Subnet("10.0.254.0/28")))
//	vpc.SetDNS(sandbox.DNSSpec{NoHostnames: true})
//	s.SetFreeAddresses(vpc.Subnets[0], 0)
//
// # Load balancers and leftovers
//
//	alb := vpc.Balancer("shop", sandbox.BalancerSpec{Groups: []string{extra}})
//	vpc.TargetGroup("web", sandbox.TargetGroupSpec{Balancer: alb.ARN, Targets: []sandbox.Target{{ID: pool.Nodes[0].ID}}})
//	c.Expose("shop", sandbox.ExposeSpec{TargetsGroup: c.Primary}) // all that a controller makes
//	c.DeleteLeavingPrimary()
//	s.Detach(c.Leak(sandbox.LeakSpec{Groups: []string{c.Primary}}), time.Minute)
//
// Deleting through the API meets EC2's refusals, and a deleted balancer's interfaces stay for [Server.SetLinger].
//
// # Virtual time
//
// [InMemory] gives a sandbox without a socket, which works inside a testing/synctest bubble. Delays, staleness and
// throttling then run on the bubble's clock.
//
//	s := sandbox.InMemory(t) // inside the bubble
//	cfg := aws.Config{BaseEndpoint: &s.URL, HTTPClient: &http.Client{Transport: s.Transport()}, ...}
//
// # Watching calls
//
//	s.ResetCalls()
//	// ... run the provider ...
//	s.Calls().Count("ec2:CreateTags")
//	s.Calls().Writes()
//	s.Calls().RoundTrips() // needs SetDelay, so that concurrent calls overlap
//	s.Before("ec2:ModifyNetworkInterfaceAttribute", func(sandbox.Call) { s.Terminate(pool.Nodes[0].ID) })
//
// # Faults
//
//	s.Deny("ec2:DescribeVpcEndpoints")
//	f := s.Inject(sandbox.Fault{Nth: 3, Kind: sandbox.ReplyLost})
//	s.SetStaleness(sandbox.Staleness{Reads: 2, Flap: true}) // or For: 5 * time.Second
//	s.LagGroup(c.Primary, sandbox.Lag{Reads: time.Second, Writes: 5 * time.Second})
//	s.SetQuirks(sandbox.Quirks{PageSize: 2, EmptyPages: true})
//	s.SetThrottling(true)
//	s.SetDelay(20 * time.Millisecond)
//	s.ClearFaults() // all of the above but the delay
//
// Every method is safe for concurrent use, from hooks too. Handles such as [Cluster] and [Pool] never change after
// they are returned. The access key and session token of a request are checked; its signature is not.
package sandbox
