//go:build !linux

package local

// hideMemory has no counterpart outside Linux.
func hideMemory() error { return nil }
