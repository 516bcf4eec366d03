package sandbox

import (
	"cmp"
)

// DatabaseKind is a kind of RDS resource. Its value is the kind's name in an ARN.
type DatabaseKind string

// The kinds of database.
const (
	DBInstance DatabaseKind = "db"
	DBCluster  DatabaseKind = "cluster"
	DBProxy    DatabaseKind = "db-proxy"
)

// DatabaseSpec describes a database. The zero value is an instance on port 5432 with the VPC's default group and subnets.
type DatabaseSpec struct {
	Kind            DatabaseKind
	Groups, Subnets []string
	Port            int
}

// Database is an RDS instance, cluster or proxy.
type Database struct {
	ARN, Host string
	// ReaderHost is set for a cluster.
	ReaderHost string
	// Interface is in the first of its subnets.
	Interface string
}

type database struct {
	resident
	Database
	DatabaseSpec
	// cluster is the name of the cluster that an instance belongs to.
	name, cluster string
}

// Database creates a database with its interface. A cluster gets one instance, called NAME-1.
func (v *VPC) Database(name string, spec DatabaseSpec) Database {
	defer v.s.lockAside()()
	spec.Kind, spec.Port = cmp.Or(spec.Kind, DBInstance), cmp.Or(spec.Port, 5432)
	spec.Groups, spec.Subnets = sortedIDs(v.groupsOrDefault(spec.Groups)), subnetsOr(spec.Subnets, v.Subnets)
	description := either(spec.Kind == DBProxy, "Network interface for DBProxy "+name, "RDSNetworkInterface")
	eni := v.addInterface(InterfaceSpec{Description: description, Requester: "amazon-rds", Groups: spec.Groups, Subnet: spec.Subnets[0]}, 1)
	made := v.addDatabase(name, "", spec, eni.id)
	if spec.Kind == DBCluster {
		spec.Kind = DBInstance
		v.addDatabase(name+"-1", name, spec, eni.id)
	}
	return made
}

func (v *VPC) addDatabase(name, cluster string, spec DatabaseSpec, interfaceID string) Database {
	domain := "c0123456789a." + v.at.region + ".rds.amazonaws.com"
	made := Database{
		ARN: v.at.arn("rds", string(spec.Kind)+":"+name), Interface: interfaceID,
		Host:       name + "." + map[DatabaseKind]string{DBCluster: "cluster-", DBProxy: "proxy-"}[spec.Kind] + domain,
		ReaderHost: either(spec.Kind == DBCluster, name+".cluster-ro-"+domain, ""),
	}
	v.s.databases.add(made.ARN, &database{resident{v.at, v.net}, made, spec, name, cluster})
	return made
}

// databasePage writes one page of a listing of RDS, which names each item after its kind.
func (s *Server) databasePage(r *request, kind DatabaseKind, set, member string, write func(*body, *database)) *apiError {
	r.out.open(set)
	next, err := s.page(r, pageLimits{min: 20, max: 100, byDefault: 100}, func() (listing, *apiError) {
		return shuffled(s, s.databases.where(func(d *database) bool { return d.owner == r.scope() && d.Kind == kind }), write), nil
	}, func(l listing, i int) { r.out.in(member, func() { l.write(r.out, i) }) })
	r.out.close(set)
	r.out.nonEmpty("Marker", next)
	return err
}

func (b *body) databaseGroups(d *database) {
	writeList(b, "VpcSecurityGroups", "VpcSecurityGroupMembership", d.Groups, func(id string) {
		b.text("VpcSecurityGroupId", id)
		b.text("Status", "active")
	})
}

func (s *Server) describeDBInstances(r *request) *apiError {
	return s.databasePage(r, DBInstance, "DBInstances", "DBInstance", func(b *body, d *database) {
		b.text("DBInstanceIdentifier", d.name)
		b.text("DBInstanceArn", d.ARN)
		b.nonEmpty("DBClusterIdentifier", d.cluster)
		b.in("Endpoint", func() {
			b.text("Address", d.Host)
			b.number("Port", d.Port)
		})
		b.databaseGroups(d)
		b.in("DBSubnetGroup", func() {
			b.text("VpcId", d.net.id)
			writeList(b, "Subnets", "Subnet", d.Subnets, func(id string) { b.text("SubnetIdentifier", id) })
		})
	})
}

func (s *Server) describeDBClusters(r *request) *apiError {
	return s.databasePage(r, DBCluster, "DBClusters", "DBCluster", func(b *body, d *database) {
		b.text("DBClusterIdentifier", d.name)
		b.text("DBClusterArn", d.ARN)
		b.text("Endpoint", d.Host)
		b.text("ReaderEndpoint", d.ReaderHost)
		b.number("Port", d.Port)
		b.databaseGroups(d)
	})
}

func (s *Server) describeDBProxies(r *request) *apiError {
	return s.databasePage(r, DBProxy, "DBProxies", "member", func(b *body, d *database) {
		b.text("DBProxyName", d.name)
		b.text("DBProxyArn", d.ARN)
		b.text("Endpoint", d.Host)
		b.text("VpcId", d.net.id)
		b.texts("VpcSecurityGroupIds", "member", d.Groups)
		b.texts("VpcSubnetIds", "member", d.Subnets)
	})
}
