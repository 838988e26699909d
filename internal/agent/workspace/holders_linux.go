package workspace

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"baton.dev/baton/internal/agent/proc"
)

// mayBeHeld reports whether another process has mounted, is working in, or has opened anything below a
// folder, whose name no other has. Such a process would follow the files wherever they are moved.
// Of another user's processes, such as a container's, only the mounts can be seen.
func mayBeHeld(name string) bool {
	since, self := proc.StartTime("self"), strconv.Itoa(os.Getpid())
	entries, err := os.ReadDir("/proc")
	if err != nil || since < 0 || proc.StartTime("1") < 0 {
		return true // Some processes are hidden.
	}
	part := "/" + name + "/"
	for _, entry := range entries {
		pid := entry.Name()
		if pid[0] < '1' || pid[0] > '9' {
			continue
		}
		// A container that is older than this process was made before the copy.
		if proc.StartTime(pid) >= since && hasMounted(pid, part) || pid != self && hasOpened(pid, part) {
			return true
		}
	}
	return false
}

func hasMounted(pid, part string) bool {
	mounts, _ := os.ReadFile("/proc/" + pid + "/mountinfo") // The process may have ended.
	return bytes.Contains(mounts, []byte(part))
}

func hasOpened(pid, part string) bool {
	leadsThere := func(link string) bool {
		target, _ := os.Readlink("/proc/" + pid + "/" + link)
		return strings.Contains(target, part)
	}
	descriptors, _ := os.ReadDir("/proc/" + pid + "/fd")
	for _, descriptor := range descriptors {
		if leadsThere("fd/" + descriptor.Name()) {
			return true
		}
	}
	return leadsThere("cwd")
}
