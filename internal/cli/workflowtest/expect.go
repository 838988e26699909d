package workflowtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// Expect is what should come of a case. All but the phase is checked only if it is written.
type Expect struct {
	// Phase is Succeeded unless it is written.
	Phase   v1.Phase `json:"phase"`
	Message *Match   `json:"message"`
	// Path has the step of each attempt, in order. What ran at once is in written order.
	Path   []string `json:"path"`
	Output *Match   `json:"output"`
	// Steps are keyed by a name, for its latest run, or by a path such as repair#1/fix.
	Steps map[string]StepExpect `json:"steps"`
	Files map[string]*Match     `json:"files"`
	Cost  *CostExpect           `json:"cost"`
	// Comments are all that comment steps would have posted, in order.
	Comments []*Match `json:"comments"`
	// Pushes are all the branches that were pushed to, by their names.
	Pushes map[string]PushExpect `json:"pushes"`
	// Ignored is why the case's event starts no run. Unless it is written, one must start.
	Ignored *Match `json:"ignored"`
}

// PushExpect is what a branch should end with.
type PushExpect struct {
	Message *Match            `json:"message"`
	Files   map[string]*Match `json:"files"`
}

// StepExpect is what one step should have been sent, and have given.
type StepExpect struct {
	Prompt *Match `json:"prompt"`
	Output *Match `json:"output"`
}

// CostExpect bounds what the run spent, at the prices of the models that the script replaced.
type CostExpect struct {
	AtLeast v1.Limit `json:"atLeast"`
	AtMost  v1.Limit `json:"atMost"`
}

// outcome is all that a run has left to look at.
type outcome struct {
	status   *v1.WorkflowRunStatus
	attempts []*records.Attempt
	read     records.Reader
	dir      string
	comments []string
	// remote is nil unless the workspace is a repository.
	remote *remote
}

// checker gathers the failures of one case.
type checker struct {
	*outcome
	failures diag.List
}

// note records a mismatch, if there is one, at the expectation with that field.
func (c *checker) note(field, subject, mismatch string) {
	if mismatch != "" {
		c.failures = append(c.failures, diag.Problem{Field: "expect." + field, Message: subject + " " + mismatch})
	}
}

func (c *checker) text(field, subject string, match *Match, read func() (string, error)) {
	if match == nil {
		return
	}
	if got, err := read(); err != nil {
		c.note(field, subject, "cannot be checked: "+err.Error())
	} else {
		c.note(field, subject, match.check(got))
	}
}

// checkIgnored is the whole check of a case whose event has started no run.
func (e Expect) checkIgnored(why string) diag.List {
	if e.Ignored == nil {
		return diag.List{{Field: "event", Message: "the event starts no run: " + why, Hint: "if that is meant, write expect: {ignored: …}"}}
	}
	c := &checker{}
	c.note("ignored", "the reason", e.Ignored.check(why))
	return c.failures
}

func (e Expect) check(ctx context.Context, o *outcome) diag.List {
	c := &checker{outcome: o}
	if e.Ignored != nil {
		c.note("ignored", "a run", "has started")
	}
	if want := cmp.Or(e.Phase, v1.PhaseSucceeded); o.status.Phase != want {
		c.note("phase", "the phase", strings.TrimSuffix(fmt.Sprintf("is %s, not %s: %s", o.status.Phase, want, o.status.Message), ": "))
	}
	c.note("message", "the message", e.Message.check(o.status.Message))
	if e.Path != nil {
		c.note("path", "the path", difference(strings.Join(e.Path, "\n"), strings.Join(o.path(e.Path), "\n")))
	}
	c.text("output", "the output", e.Output, func() (string, error) { return o.read.Output(o.status.Output) })
	for _, key := range slices.Sorted(maps.Keys(e.Steps)) {
		c.step(key, e.Steps[key])
	}
	for _, name := range slices.Sorted(maps.Keys(e.Files)) {
		c.text(fmt.Sprintf("files[%q]", name), "the file "+name, e.Files[name], func() (string, error) {
			data, err := os.ReadFile(filepath.Join(o.dir, name))
			return string(data), err
		})
	}
	if e.Cost != nil {
		c.cost(*e.Cost)
	}
	if e.Comments != nil {
		c.posted(e.Comments)
	}
	if e.Pushes != nil {
		c.pushed(ctx, e.Pushes)
	}
	return c.failures
}

func (c *checker) posted(expect []*Match) {
	if len(expect) != len(c.comments) {
		c.note("comments", "the number of comments", fmt.Sprintf("is %d, not %d: %q", len(c.comments), len(expect), c.comments))
		return
	}
	for i, match := range expect {
		c.note(fmt.Sprintf("comments[%d]", i), fmt.Sprint("comment ", i+1), match.check(c.comments[i]))
	}
}

func (c *checker) pushed(ctx context.Context, expect map[string]PushExpect) {
	branches, err := c.remote.pushedBranches(ctx)
	if err != nil {
		c.note("pushes", "the pushes", "cannot be checked: "+err.Error())
		return
	}
	c.note("pushes", "the list of pushed branches", difference(strings.Join(slices.Sorted(maps.Keys(expect)), "\n"), strings.Join(branches, "\n")))
	for _, branch := range branches {
		field, want := fmt.Sprintf("pushes[%q]", branch), expect[branch]
		c.text(field+".message", "the message on "+branch, want.Message, func() (string, error) { return c.remote.message(ctx, branch) })
		for _, name := range slices.Sorted(maps.Keys(want.Files)) {
			c.text(fmt.Sprintf("%s.files[%q]", field, name), name+" on "+branch, want.Files[name], func() (string, error) { return c.remote.file(ctx, branch, name) })
		}
	}
}

func (c *checker) step(key string, expect StepExpect) {
	field := fmt.Sprintf("steps[%q]", key)
	var latest *records.Attempt
	for _, attempt := range c.attempts {
		if attempt.Step == key || string(attempt.Path) == key {
			latest = attempt
		}
	}
	var output v1.Ref
	if i := slices.IndexFunc(c.status.Steps, func(s v1.StepStatus) bool { return s.Name == key && s.Runs > 0 }); i >= 0 {
		output = c.status.Steps[i].Output
	} else if latest != nil {
		output = records.AttemptRef(latest.ID)
	} else {
		c.note(field, "step "+key, "did not run")
		return
	}
	c.text(field+".output", "the output of "+key, expect.Output, func() (string, error) { return c.read.Output(output) })
	c.note(field+".prompt", "the prompt of "+key, expect.Prompt.check(cmp.Or(latest, &records.Attempt{}).Prompt))
}

func (c *checker) cost(expect CostExpect) {
	spend, least, most := c.status.Spend, expect.AtLeast, expect.AtMost
	switch {
	case spend.Unpriced && (least.USD != nil || most.USD != nil):
		c.note("cost", "the cost", "is unknown, since a model has no price")
	case least.USD != nil && spend.USD < *least.USD:
		c.note("cost.atLeast", "the cost", fmt.Sprintf("is %s, below %s", spend.USD, least.USD))
	case most.USD != nil && spend.USD > *most.USD:
		c.note("cost.atMost", "the cost", fmt.Sprintf("is %s, above %s", spend.USD, most.USD))
	}
	switch {
	case least.Tokens != nil && spend.Tokens < *least.Tokens:
		c.note("cost.atLeast", "the run", fmt.Sprintf("used %d tokens, below %d", spend.Tokens, *least.Tokens))
	case most.Tokens != nil && spend.Tokens > *most.Tokens:
		c.note("cost.atMost", "the run", fmt.Sprintf("used %d tokens, above %d", spend.Tokens, *most.Tokens))
	}
}

// path names each attempt the way the expected path does: by full paths if any of those is one.
func (o *outcome) path(like []string) []string {
	full := slices.ContainsFunc(like, func(entry string) bool { return v1.Path(entry).Step() != entry })
	path := make([]string, len(o.attempts))
	for i, attempt := range o.attempts {
		path[i] = attempt.Step
		if full {
			path[i] = string(attempt.Path)
		}
	}
	return path
}

// inWrittenOrder sorts attempts by when they began, except that those of copies and of parallel
// members, whose timing is chance, follow the file, with each member after those that it needs.
func inWrittenOrder(p *program.Program, attempts []*records.Attempt) {
	slices.SortFunc(attempts, func(a, b *records.Attempt) int { return cmp.Compare(a.ID, b.ID) })
	ranks := map[*program.Step]int{}
	for _, group := range append([]*program.Step{p.Root}, p.Steps...) {
		for rank, member := range group.InRunOrder() {
			ranks[member] = rank
		}
	}
	for i := range attempts {
		for ; i > 0 && writtenBefore(p, ranks, attempts[i].Path, attempts[i-1].Path); i-- {
			attempts[i], attempts[i-1] = attempts[i-1], attempts[i]
		}
	}
}

// writtenBefore reports whether two paths diverge at a fan-out, of which a is the earlier branch.
func writtenBefore(p *program.Program, ranks map[*program.Step]int, a, b v1.Path) bool {
	others := b.Segments()
	for i, segment := range a.Segments() {
		if i >= len(others) || segment == others[i] {
			continue
		}
		step, other := p.Step(segment.Step), p.Step(others[i].Step)
		if step == other {
			return segment.Copy < others[i].Copy
		}
		return step.Parent.Parallel != nil && !step.IsFinally && !other.IsFinally && ranks[step] < ranks[other]
	}
	return false
}
