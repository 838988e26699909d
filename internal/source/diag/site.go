package diag

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// maxProblems is how many problems a Report lists. It only counts the rest.
const maxProblems = 200

// Report collects the problems of one workflow.
type Report struct {
	// Lenient keeps only what Failf reports. It is for a workflow that was accepted once, and
	// must not be refused now.
	Lenient bool

	list             List
	errors, warnings int
}

// Site is the top of the workflow.
func (r *Report) Site() Site { return Site{report: r} }

// HasErrors reports whether any problem is more than a warning.
func (r *Report) HasErrors() bool { return r.errors > 0 }

// Problems lists what has been reported.
func (r *Report) Problems() List {
	more := r.errors + r.warnings - len(r.list)
	if more == 0 {
		return r.list
	}
	return append(r.list, Problem{Warning: r.errors == 0, Message: fmt.Sprintf("%d more problems are not shown", more)})
}

// Site is a place in a workflow about which something can be reported.
type Site struct {
	report *Report
	// subject starts each message, as in "step 'fix'".
	subject string
	field   string
	// local is the part of field below the subject.
	local string
	near  string
	// outside stops field from following In.
	outside bool
}

// Field is the path from the top of the workflow.
func (s Site) Field() string { return s.field }

// Top is the top of another workflow, which is at the given field.
func (s Site) Top(field string) Site { return Site{report: s.report, field: field} }

// Errors counts those that have been reported so far, anywhere.
func (s Site) Errors() int { return s.report.errors }

// In moves to a field below this one.
func (s Site) In(name string) Site {
	s.local = joinPath(s.local, name)
	if !s.outside {
		s.field = joinPath(s.field, name)
	}
	return s
}

func joinPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// Element moves to an element of a list below this field.
func (s Site) Element(list string, i int) Site { return s.In(fmt.Sprintf("%s[%d]", list, i)) }

// About makes this field the subject of the messages at and below it.
func (s Site) About(kind, name string) Site {
	s.subject, s.local = fmt.Sprintf("%s '%s'", kind, Brief(name)), ""
	return s
}

// WithSubject changes the words with which messages start.
func (s Site) WithSubject(subject string) Site {
	s.subject = subject
	return s
}

// WithoutFieldName leaves the name of the field out of messages.
func (s Site) WithoutFieldName() Site {
	s.local = ""
	return s
}

// Outside enters something that this field names, and that is not part of the workflow. All its
// problems point at this field.
func (s Site) Outside() Site {
	s.outside = true
	return s
}

// Near narrows the place to where a text stands in the field's value.
func (s Site) Near(text string) Site {
	s.near, _, _ = strings.Cut(text, "\n")
	return s
}

// Exceeds reports whether a size is past a limit. A lenient report has no limits.
func (s Site) Exceeds(size, limit int) bool { return size > limit && !s.report.Lenient }

// Failf reports an error after which there is nothing to run, such as a text that does not parse.
// The message follows the field's name, as in "loop.max" + "must be …".
func (s Site) Failf(format string, args ...any) Advice {
	s.report.errors++
	return s.add(false, format, args...)
}

// Errorf reports an error that breaks a rule.
func (s Site) Errorf(format string, args ...any) Advice {
	if s.report.Lenient {
		return Advice{}
	}
	return s.Failf(format, args...)
}

// Warnf reports a warning.
func (s Site) Warnf(format string, args ...any) Advice {
	if s.report.Lenient {
		return Advice{}
	}
	s.report.warnings++
	return s.add(true, format, args...)
}

func (s Site) add(warning bool, format string, args ...any) Advice {
	// Warnings get only half of the room, so that they cannot crowd out the errors.
	if len(s.report.list) >= maxProblems || warning && s.report.warnings > maxProblems/2 {
		return Advice{}
	}
	lead := cmp.Or(s.subject, s.local, "the workflow")
	if s.subject != "" && s.local != "" {
		lead += ": " + s.local
	}
	s.report.list = append(s.report.list, Problem{
		Warning: warning, Field: s.field, Near: s.near,
		Message: lead + " " + fmt.Sprintf(format, args...),
	})
	return Advice{&s.report.list[len(s.report.list)-1]}
}

// Advice adds a hint to the problem that was just reported. The first hint wins.
type Advice struct{ problem *Problem }

// Hint says what to do about the problem.
func (a Advice) Hint(text string) Advice {
	if a.problem != nil && a.problem.Hint == "" {
		a.problem.Hint = text
	}
	return a
}

// Suggest names the candidate that a misspelt word is nearest to, if any is near.
func (a Advice) Suggest(word string, candidates []string) Advice {
	if a.problem == nil {
		return a
	}
	return a.Hint(DidYouMean(word, candidates))
}

// Brief makes text from a file fit into one line of a message, without control characters.
func Brief(text string) string {
	const length = 80
	if len(text) > length {
		text = strings.ToValidUTF8(text[:length], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
