package topology

import (
	"regexp"
	"slices"
	"strings"
)

// Database is an RDS instance, cluster or proxy.
type Database struct {
	ARN, VPCID string
	// Hosts are its host names, in lower case.
	Hosts IDs
	// Port is zero for a proxy.
	Port                int32
	GroupIDs, SubnetIDs IDs
}

var databaseName = regexp.MustCompile(`(?i)^arn:aws[a-z-]*:rds:|\.rds\.([a-z0-9-]+\.)?amazonaws\.com(\.cn)?\.?$`)

// IsDatabaseName reports whether a text has the form of a database's host name or ARN.
func IsDatabaseName(text string) bool {
	return databaseName.MatchString(text)
}

// Named reports whether name is the database's ARN or one of its host names.
func (d Database) Named(name string) bool {
	return strings.EqualFold(name, d.ARN) || slices.Contains(d.Hosts, strings.TrimSuffix(strings.ToLower(name), "."))
}
