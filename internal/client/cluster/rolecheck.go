package cluster

import (
	"maps"
	"slices"
	"time"
)

const (
	// roleCheck is how often a list in which nothing changes asks whether the user's roles have.
	roleCheck = 10 * time.Second
	// deniedPerCheck bounds the cost of that: a user has few namespaces, and may lack very many.
	deniedPerCheck = 5
)

// nextDenied is the few namespaces without a role whose turn it is to be asked about again.
func nextDenied(allowed map[string]bool, turn *int) (due []string) {
	denied := slices.DeleteFunc(slices.Sorted(maps.Keys(allowed)), func(namespace string) bool { return allowed[namespace] })
	for range min(len(denied), deniedPerCheck) {
		due = append(due, denied[*turn%len(denied)])
		*turn++
	}
	return due
}
