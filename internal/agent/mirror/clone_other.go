//go:build !darwin

package mirror

import "os"

// clone is not needed on Linux, where io.Copy shares the blocks if the file system can.
func clone(*os.File, location) bool { return false }
