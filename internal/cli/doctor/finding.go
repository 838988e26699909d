// Package doctor checks what runs need of this machine, of the model providers and of a cluster. It
// changes nothing, and calls no model.
package doctor

import "fmt"

// Level says how bad a finding is.
type Level int

// The levels.
const (
	OK Level = iota
	// Skipped is for what could not be checked, or need not be.
	Skipped
	// Warning is for what only some workflows or users need.
	Warning
	// Problem is for what makes runs fail.
	Problem
)

// Finding is the result of one check. Its texts may hold anything that a server said, but no key.
type Finding struct {
	Level   Level
	Subject string
	Text    string
	// Remedy says what to do about a warning or a problem.
	Remedy string
}

// subject is what a check is about.
type subject string

func (s subject) finding(level Level, format string, args ...any) Finding {
	return Finding{Level: level, Subject: string(s), Text: fmt.Sprintf(format, args...)}
}

// failure is for an error whose own text says what to do.
func (s subject) failure(level Level, err error) Finding { return s.finding(level, "%v", err) }

func (f Finding) remedy(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}
