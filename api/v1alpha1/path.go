package v1alpha1

import (
	"strconv"
	"strings"
)

// Path leads from the workflow to an instance, such as a[3]/b#2 for pass 2 of b in copy 3 of a.
// The empty path is the workflow itself. A dot leads into a used workflow: a[3].b/c is the step
// named a.c, in the group a.b of the workflow that a uses.
type Path string

// Member is the path of a step inside this group.
func (p Path) Member(step string) Path {
	if p == "" {
		return Path(step)
	}
	dot := strings.LastIndexByte(step, '.')
	if dot >= 0 && p.Step() == step[:dot] {
		return p + Path(step[dot:])
	}
	return p + "/" + Path(step[dot+1:])
}

// Copy is the path of one of this step's forEach copies, which count from 0.
func (p Path) Copy(index int32) Path { return p + "[" + Path(strconv.Itoa(int(index))) + "]" }

// Pass is the path of one of this step's loop passes, which count from 1.
func (p Path) Pass(pass int32) Path { return p + "#" + Path(strconv.Itoa(int(pass))) }

// Step is the name of the step that the path leads to.
func (p Path) Step() string {
	if strings.Contains(string(p), ".") {
		segments := p.Segments()
		return segments[len(segments)-1].Step
	}
	return parseSegment(string(p[strings.LastIndexByte(string(p), '/')+1:])).Step
}

// WithItem is the path as people are shown it, with the elements of its forEach copies if it has any.
func (p Path) WithItem(item string) string {
	if item == "" {
		return string(p)
	}
	return string(p) + " (" + item + ")"
}

// WithoutPasses is the same for all passes of the loops on the path.
func (p Path) WithoutPasses() (path Path) {
	for _, segment := range p.Segments() {
		path = path.Member(segment.Step)
		if segment.Copy != NoCopy {
			path = path.Copy(segment.Copy)
		}
	}
	return path
}

// PathSegment is one step of a path.
// +kubebuilder:object:generate=false
type PathSegment struct {
	Step string
	// Copy is NoCopy outside a forEach, and Pass is zero outside a loop.
	Copy, Pass int32
}

// NoCopy is the Copy of a segment that is not one.
const NoCopy = -1

// Segments lists the steps of the path, the outermost first.
func (p Path) Segments() (segments []PathSegment) {
	if p == "" {
		return nil
	}
	prefix := ""
	for inWorkflow := range strings.SplitSeq(string(p), ".") {
		for text := range strings.SplitSeq(inWorkflow, "/") {
			segment := parseSegment(text)
			if !strings.HasPrefix(text, "$") { // Baton's own steps belong to no workflow.
				segment.Step = prefix + segment.Step
			}
			segments = append(segments, segment)
		}
		prefix = segments[len(segments)-1].Step + "."
	}
	return segments
}

func parseSegment(text string) PathSegment {
	text, pass, _ := strings.Cut(text, "#")
	step, index, _ := strings.Cut(strings.TrimSuffix(text, "]"), "[")
	return PathSegment{Step: step, Copy: numberOr(index, NoCopy), Pass: numberOr(pass, 0)}
}

func numberOr(digits string, none int32) int32 {
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return none
	}
	return int32(number)
}
