// Package lists has the operations on slices that the standard library lacks.
package lists

import "slices"

// Map returns what each item becomes. The result is never nil, so an empty one is an empty list in a state or in JSON.
func Map[In, Out any](items []In, to func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = to(item)
	}
	return out
}

// Where returns the items that keep accepts, and leaves the original as it is.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// AppendNew appends those of more that the list does not have yet.
func AppendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Distinct drops repeats and keeps the order.
func Distinct[T comparable](items []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item], kept = true, append(kept, item)
		}
	}
	return kept
}
