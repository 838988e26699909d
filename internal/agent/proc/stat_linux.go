package proc

import (
	"bytes"
	"os"
	"strconv"
)

// The fields of "pid (name) state ppid …", counted from 1.
const (
	stateField     = 3
	parentField    = 4
	startTimeField = 22
)

// StartTime is when a process was started, in ticks since the boot, or -1.
func StartTime(pid string) int64 { return statField(pid, startTimeField) }

// statField is -1 if the process has ended or is hidden. Its name may hold any character.
func statField(pid string, field int) int64 {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fromState := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fromState) <= field-stateField {
		return -1
	}
	value, _ := strconv.ParseInt(string(fromState[field-stateField]), 10, 64)
	return value
}
