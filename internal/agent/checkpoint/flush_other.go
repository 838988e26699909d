//go:build !linux

package checkpoint

// flushDescriptor is needed only in a Pod.
func flushDescriptor(int, bool) {}
