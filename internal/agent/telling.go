package agent

import (
	"cmp"
	"iter"
	"regexp"
	"strings"
)

// searchedBytes is how much of the end of each stream is searched for the cause of a failure.
const searchedBytes = 256 << 10

// The patterns are compiled at a failure, and not at the start of every agent.
const (
	// failedTest is how go test, pytest, TAP, cargo test and Jest report one.
	failedTest = `^(--- FAIL: |FAILED |not ok |test \S+ \.\.\. FAILED|● .+ › )`
	// chatter is progress, warnings, and what a build tool says when a program that it started has failed.
	chatter = `(?i)^(go: (downloading|finding|found|extracting|added|upgraded) |(downloading|downloaded|compiling|fetching|cloning into|updating) |` +
		`(npm )?warn(ing)?\b|npm notice|\[notice\]|hint:|note:|\++ |make(\[\d+\])?: (\*\*\* \[|entering|leaving)|npm (err!|error) a complete log|exit status \d+$)`
	complaint = `(?i)\b(error|fatal|panic|fail|failed)\b`
)

// tellingLine picks the line that best says why a command failed, if there is one. Test runners and
// linters report on stdout, while stderr may have only the progress of their downloads.
func tellingLine(stdout, stderr string) string {
	isFailedTest, isChatter := regexp.MustCompile(failedTest).MatchString, regexp.MustCompile(chatter).MatchString
	isComplaint := regexp.MustCompile(complaint).MatchString
	var test, complained, last, traced string
	for line := range lastLines(stdout) {
		if test == "" && isFailedTest(line) {
			test = line
		}
		if complained == "" && isComplaint(line) && !isChatter(line) {
			complained = line
		}
	}
	for line := range lastLines(stderr) {
		if test == "" && isFailedTest(line) {
			test = line
		}
		if !isChatter(line) {
			last = line
		} else if strings.HasPrefix(line, "+") { // Under set -x, a command that fails in silence is the last one shown.
			traced = line
		}
	}
	return cmp.Or(test, last, complained, traced)
}

// lastLines yields the lines at the end of a text that are not blank, trimmed and in order.
func lastLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text[max(len(text)-searchedBytes, 0):]) {
			if line = strings.TrimSpace(line); line != "" && !yield(line) {
				return
			}
		}
	}
}
