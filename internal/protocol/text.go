package protocol

import (
	"slices"
	"strings"
)

// Text is a rendered template. Parts that depend on the workspace are left for the agent to fill
// in, and are kept apart from the rest so that no value is ever parsed as a template.
type Text []Part

// Part is one piece of a Text. Exactly one of its first three fields is set.
type Part struct {
	Literal string `json:"literal,omitempty"`
	Fact    Fact   `json:"fact,omitempty"`
	// Files are the ranges that one <context> span names.
	Files []FileRange `json:"files,omitempty"`

	// AtRoot says that Fact is that of the workspace, and not of the step's working directory.
	AtRoot bool `json:"atRoot,omitempty"`
}

// FileRange is a part of a file in the workspace. Lines count from 1; zeros mean the whole file.
type FileRange struct {
	Path  string `json:"path"`
	Start int    `json:"start,omitempty"`
	End   int    `json:"end,omitempty"`
}

// Fact is something that only the agent can find out.
type Fact string

// The workspace facts.
const (
	FactDate      Fact = "DATE"
	FactCWD       Fact = "CWD"
	FactShell     Fact = "SHELL"
	FactOS        Fact = "OS"
	FactBinaries  Fact = "BINARIES"
	FactRole      Fact = "ROLE"
	FactSystem    Fact = "SYSTEM"
	FactContext   Fact = "CONTEXT"
	FactGitStatus Fact = "GIT_STATUS"
	FactGitTree   Fact = "GIT_TREE"
	FactReadme    Fact = "README"
)

// Facts lists them all.
var Facts = []Fact{
	FactDate, FactCWD, FactShell, FactOS, FactBinaries, FactRole,
	FactSystem, FactContext, FactGitStatus, FactGitTree, FactReadme,
}

// String joins the literal parts, which are all there is where facts and files are not allowed.
func (t Text) String() string {
	var b strings.Builder
	for _, part := range t {
		b.WriteString(part.Literal)
	}
	return b.String()
}

// IsBlank reports whether the text is nothing but white space.
func (t Text) IsBlank() bool {
	return !slices.ContainsFunc(t, func(part Part) bool {
		return part.Fact != "" || part.Files != nil || strings.TrimSpace(part.Literal) != ""
	})
}

// Position is a place in a Text: after some whole parts, and some bytes of the next one's literal.
type Position struct {
	Parts int `json:"parts,omitempty"`
	Bytes int `json:"bytes,omitempty"`
}

// Cut returns the text before and after a position.
func (t Text) Cut(at Position) (before, after Text) {
	before, after = slices.Clone(t[:min(at.Parts, len(t))]), slices.Clone(t[min(at.Parts, len(t)):])
	if len(after) > 0 && at.Bytes > 0 {
		literal := after[0].Literal
		cut := min(at.Bytes, len(literal))
		before, after[0].Literal = append(before, Part{Literal: literal[:cut]}), literal[cut:]
	}
	return before, after
}
