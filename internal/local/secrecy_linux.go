package local

import "golang.org/x/sys/unix"

// hideMemory keeps the user's other processes, steps among them, from reading this one's
// environment and memory through /proc or a debugger. It does not stop root.
func hideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
