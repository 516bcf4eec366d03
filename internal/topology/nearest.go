package topology

import (
	"strings"

	"github.com/agext/levenshtein"
)

// shortestAbbreviation is the least of a name that says which one is meant.
const shortestAbbreviation = 4

// Nearest returns the name that a mistyped or shortened one most likely means, or "" if none is close.
func Nearest(name string, names IDs) string {
	name = strings.ToLower(name)
	best, bestDistance := "", float64(max(2, len(name)/3)+1)
	for _, candidate := range names {
		lower := strings.ToLower(candidate)
		distance := float64(levenshtein.Distance(name, lower, nil))
		if len(name) >= shortestAbbreviation && strings.HasPrefix(lower, name) {
			// An abbreviation is less likely than one slip, and more likely than two.
			distance = min(distance, 1.5)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}
