//go:build !linux

package workspace

// mayBeHeld is always true where other processes cannot be looked at.
func mayBeHeld(string) bool { return true }
