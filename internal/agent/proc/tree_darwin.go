package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// harden has nothing to do: macOS lets no process adopt orphans, or read another's memory unasked.
func harden() error { return nil }

func children() []int {
	var pids []int
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if int(all[i].Eproc.Ppid) == os.Getpid() {
			pids = append(pids, int(all[i].Proc.P_pid))
		}
	}
	return pids
}
