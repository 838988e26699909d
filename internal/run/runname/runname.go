// Package runname shortens the names from which those of runs, and of their objects, are made.
package runname

import "strings"

// Cut keeps at most length bytes of a valid name, and leaves it valid. Stored names depend on the result.
func Cut(name string, length int) string {
	return strings.TrimRight(name[:min(len(name), length)], "-.")
}
