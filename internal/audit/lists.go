package audit

import (
	"fmt"
	"strings"
)

// few lists the first items and counts the rest.
func few(items []string, shown int, separator string) string {
	if more := len(items) - shown; more > 0 {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, more)
	}
	return strings.Join(items, separator)
}

// distinct drops repeats and keeps the order.
func distinct[T comparable](items []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item], kept = true, append(kept, item)
		}
	}
	return kept
}
