package protocol

import "strings"

// Signal finds the first line of an answer that starts with the prefix, after any indentation.
func Signal(answer, prefix string) (line string, found bool) {
	if prefix == "" {
		return "", false
	}
	for line := range strings.Lines(answer) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, prefix) {
			return line, true
		}
	}
	return "", false
}
