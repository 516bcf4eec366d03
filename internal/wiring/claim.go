// Package wiring decides which rules let source groups reach interface VPC
// endpoints, and how several users share those rules.
package wiring

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// These strings are on rules in users' accounts, so they can never change.
const (
	claimPrefix = "ekssg:claim:"
	// Description marks a rule as made by this provider even when it has lost its claims.
	Description = "VPC endpoint access, managed by terraform-provider-ekssg"
)

// Claim is one user's hold on rules: a tag with this key and value.
type Claim struct {
	Key, Token string
}

// ClaimKey derives a claim's key from its scope, which is a cluster's ARN or
// else a VPC's ID, and its optional name.
func ClaimKey(scope, name string) string {
	sum := sha256.Sum256([]byte(scope + "\n" + name))
	return claimPrefix + hex.EncodeToString(sum[:10])
}

// Holds reports whether the rule carries this claim, token and all.
func (c Claim) Holds(rule topology.Rule) bool {
	token, ok := rule.Tags[c.Key]
	return ok && token == c.Token
}

func claimKeys(rule topology.Rule) topology.IDs {
	return topology.Keys(rule.Tags).Where(func(key string) bool { return strings.HasPrefix(key, claimPrefix) })
}

// Managed reports whether some user of this provider made the rule. Any other
// rule is never tagged or revoked.
func Managed(rule topology.Rule) bool {
	return len(claimKeys(rule)) > 0 || Abandoned(rule)
}

// Abandoned reports whether the rule is one of this provider's that nobody claims.
func Abandoned(rule topology.Rule) bool {
	return len(claimKeys(rule)) == 0 && rule.Description == Description && rule.Direction == topology.Ingress &&
		rule.PeerID != "" && rule.FromPort == topology.HTTPS.Number && rule.ToPort == topology.HTTPS.Number
}

// Holder is one resource's identity on rules.
type Holder struct {
	Token string
	// Keys has more than one key while a resource moves from one to another.
	Keys topology.IDs
	// RuleIDs are the rules that it held when last seen.
	RuleIDs topology.IDs
}

// Release is giving up one rule.
type Release struct {
	Rule topology.Rule
	// Keys are the claims to delete.
	Keys topology.IDs
	// Revoke is true when no other claim would remain.
	Revoke bool
}

// Releases returns what the holder must give up among rules, except that it
// keeps the claim keepKey on the rules in keep.
func (h Holder) Releases(rules []topology.Rule, keepKey string, keep topology.IDs) []Release {
	var releases []Release
	for _, rule := range rules {
		kept := keep.Has(rule.ID)
		keys := h.Keys.Where(func(key string) bool {
			return Claim{key, h.Token}.Holds(rule) && (!kept || key != keepKey)
		})
		if len(keys) > 0 || !kept && h.RuleIDs.Has(rule.ID) && Abandoned(rule) {
			releases = append(releases, Release{rule, keys, !kept && len(claimKeys(rule)) == len(keys)})
		}
	}
	return releases
}
