//go:build !linux

package local

// canReuseCopies is false where a daemon can outlive its step. It would go on writing in the next step's copy.
func canReuseCopies(string) bool { return false }
