// Package activity reports what an attempt is doing.
package activity

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	maxKept   = 100
	maxDetail = 200
)

// Log prints each activity as a line of JSON and remembers the latest. It is safe for concurrent use.
type Log struct {
	// Secrets, if set before the first line, are masked.
	Secrets *mask.Masker
	// Timed, if set before the first line, has the log keep ToolUses.
	Timed bool
	// Transcript, if set, gets each remark whole. Callers add the other entries.
	Transcript *transcript.Recorder

	attempt int32
	now     func() time.Time

	mu        sync.Mutex
	out       *bufio.Writer
	latest    []protocol.Activity
	failures  []protocol.Activity // The failed calls that are older than latest.
	uses      []protocol.ToolUse
	lines     int
	toolCalls int64

	streams []*Output
	// output has the latest lines of the streams. waiting counts those that rate has not let through.
	output  []protocol.Activity
	waiting int
	rate    *rate.Limiter
	pause   *time.Timer
}

// NewLog returns the log of one attempt.
func NewLog(out io.Writer, attempt int32, now func() time.Time) *Log {
	return &Log{attempt: attempt, now: now, out: bufio.NewWriter(out), rate: rate.NewLimiter(outputRate, outputBurst)}
}

// Tool records a model's call of a tool.
func (l *Log) Tool(name, detail string) { l.add(l.line(name), detail, "") }

// ToolFailed records the failure of a call that Tool has recorded.
func (l *Log) ToolFailed(name, detail, cause string) {
	l.add(l.line(name), detail, cmp.Or(l.line(cause), "failed"))
}

// Remarkf records anything else that is worth knowing.
func (l *Log) Remarkf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.Transcript.Add(protocol.Entry{Type: protocol.EntryNote, Text: text})
	l.add("", text, "")
}

func (l *Log) line(text string) string { return clip.Line(l.Secrets.String(text), maxDetail) }

func (l *Log) add(tool, detail, cause string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.flush()
	l.printWaiting()
	l.lines++
	if tool != "" && cause == "" {
		l.toolCalls++
	}
	line := protocol.Activity{N: l.lines, Attempt: l.attempt, At: l.now(), Tool: tool, Detail: l.line(detail), Error: cause}
	if len(l.latest) == maxKept && l.latest[0].Error != "" {
		l.failures = keep(l.failures, l.latest[0])
	}
	l.latest = keep(l.latest, line)
	l.noteUse(line)
	l.print(line)
}

// The work goes on when nobody is watching, so print and flush ignore errors.
func (l *Log) print(line protocol.Activity) {
	encoder := json.NewEncoder(l.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line)
}

func (l *Log) flush() { _ = l.out.Flush() }

func keep(lines []protocol.Activity, line protocol.Activity) []protocol.Activity {
	return append(lines[max(0, len(lines)-maxKept+1):], line)
}

// AddToolCalls counts calls that have no line in this log.
func (l *Log) AddToolCalls(calls int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.toolCalls += calls
}

// ToolCalls is the number of all tool calls.
func (l *Log) ToolCalls() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.toolCalls
}

// Followed returns the latest lines, followed by an earlier attempt's as if they were this one's.
func (l *Log) Followed(earlier []protocol.Activity) []protocol.Activity {
	lines, _ := l.Summary()
	own := len(lines)
	for _, line := range earlier {
		line.Attempt, line.N = l.attempt, own+line.N
		lines = append(lines, line)
	}
	return lines
}

// Summary returns the latest lines with the earlier failed calls and the end of the output, and the number of all tool calls.
func (l *Log) Summary() (latest []protocol.Activity, toolCalls int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	latest = slices.Concat(l.failures, l.latest, l.lastOutput())
	slices.SortFunc(latest, func(a, b protocol.Activity) int { return a.N - b.N })
	return latest, l.toolCalls
}
