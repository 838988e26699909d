package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// RunDiff is all that a run has changed, up to the last attempt that has ended.
func RunDiff(ctx context.Context, run Run) (Diff, error) {
	state := &run.Object().Status.State
	if state.Program == "" {
		return Diff{}, nil
	}
	p, err := migrate.LoadProgram(ctx, run.Records(), &run.Object().Status)
	if err != nil {
		return Diff{}, err
	}
	if !p.SharesFiles() {
		return Diff{}, fmt.Errorf("the steps of %s share no files: name a step to see its change", run.Object().Name)
	}
	stored, err := ReaderOf(ctx, run).RunDiff(state)
	if err != nil || stored.Missing != "" || hasEverySnapshot(state) {
		return diffOf(stored), err
	}
	attempts, err := loadAttempts(ctx, run)
	for _, attempt := range attempts {
		why := whyNoSnapshot(p, attempt)
		if why != "" || attempt.hasSnapshot() {
			stored.Missing = why // A later snapshot has what an earlier one missed,
		}
		if why != "" && attempt.beforeSnapshots {
			break // but not what was there before the first.
		}
	}
	return diffOf(stored), err
}

// hasEverySnapshot reports whether the state alone shows that the run's diff lacks nothing.
func hasEverySnapshot(state *v1.State) bool {
	return state.Version == v1.StateVersion && state.Inherited == 0 && (state.Files.Changes == 0 || state.Files.TakenAt != nil)
}

// StepDiff is what a step has changed, with all its members, copies, passes and attempts. A path
// such as "repair#2" narrows that down.
func StepDiff(ctx context.Context, run Run, step v1.Path) (Diff, error) {
	if run.Object().Status.State.Program == "" {
		return Diff{}, fmt.Errorf("%s has not started", run.Object().Name)
	}
	p, err := migrate.LoadProgram(ctx, run.Records(), &run.Object().Status)
	if err != nil {
		return Diff{}, err
	}
	wanted, err := parseStepPath(p, step)
	if err != nil {
		return Diff{}, err
	}
	attempts, err := loadAttempts(ctx, run)
	if err != nil {
		return Diff{}, err
	}
	attempts = slices.DeleteFunc(attempts, func(attempt endedAttempt) bool {
		return program.IsInternal(attempt.Step) || !isWithin(attempt.Path, wanted)
	})
	if len(attempts) == 0 && step.Step() != string(step) {
		return Diff{}, fmt.Errorf("no attempt at %s has ended in %s", step, run.Object().Name)
	}
	return diffOfAttempts(ReaderOf(ctx, run), p, attempts)
}

// OutputDiff is what the attempts behind an output have changed, as steps.NAME.patch has it.
func OutputDiff(ctx context.Context, run Run, output v1.Ref) (Diff, error) {
	read := ReaderOf(ctx, run)
	refs, err := read.AttemptsBehind(output)
	if err != nil || len(refs) == 0 {
		return Diff{}, err
	}
	p, err := migrate.LoadProgram(ctx, run.Records(), &run.Object().Status)
	if err != nil {
		return Diff{}, err
	}
	attempts := make([]endedAttempt, len(refs))
	for i, ref := range refs {
		record, err := read(ref)
		if err != nil {
			return Diff{}, err
		}
		attempts[i] = withoutTexts(record)
	}
	return diffOfAttempts(read, p, attempts)
}

func diffOfAttempts(read records.Reader, p *program.Program, attempts []endedAttempt) (Diff, error) {
	var refs []v1.Ref
	var missing string
	// A try with a snapshot also reports the changes of those before it that left none.
	reported := map[v1.Ref]bool{}
	for _, attempt := range slices.Backward(attempts) {
		reported[attempt.EarlierTry] = attempt.hasSnapshot() && !attempt.lacksEarlierChanges || reported[records.AttemptRef(attempt.ID)]
	}
	for _, attempt := range withoutRepeatedPatches(attempts) {
		refs = append(refs, records.AttemptRef(attempt.ID))
		// All that a Merge step changes is in its patch.
		if step := p.Step(attempt.Step); (step == nil || step.Isolation != v1.IsolationMerge) && !reported[refs[len(refs)-1]] {
			missing = cmp.Or(missing, whyNoSnapshot(p, attempt))
		}
	}
	stored, err := read.DiffOf(refs)
	stored.Missing = missing
	return diffOf(stored), err
}

// withoutRepeatedPatches leaves out the patches of copies that would not apply together with the
// rest: that of a failure where there is a success or a later try, and one that a joint change has.
func withoutRepeatedPatches(attempts []endedAttempt) []endedAttempt {
	last, joint, anySuccess := map[v1.Path]int32{}, map[int64]bool{}, false
	for _, attempt := range attempts {
		last[attempt.Path], anySuccess = attempt.ID, anySuccess || !attempt.hasFailed()
		if !attempt.hasPatch && attempt.hasSnapshot() {
			joint[attempt.Change.Group] = true
		}
	}
	return slices.DeleteFunc(attempts, func(attempt endedAttempt) bool {
		switch {
		case !attempt.hasPatch:
			return false
		case attempt.hasSnapshot() && attempt.Change.Changed:
			return joint[attempt.Change.Group]
		default:
			return attempt.hasFailed() && (anySuccess || last[attempt.Path] != attempt.ID)
		}
	})
}

// whyNoSnapshot is empty unless the workspace may have changes of the attempt that its record lacks.
func whyNoSnapshot(p *program.Program, attempt endedAttempt) string {
	step := p.Step(attempt.Step)
	switch {
	case attempt.beforeSnapshots && step != nil && step.WritesWorkspace():
		return "the run was stored by an earlier version of Baton, and has no snapshots of what it did then"
	case attempt.hasSnapshot() || !engine.MayHaveChanged(step, attempt.Attempt):
		return ""
	case attempt.Change == nil:
		return fmt.Sprintf("%s ended without a snapshot (%s)", attempt.Path, attempt.Failure.Reason)
	}
	return fmt.Sprintf("%s has no snapshot: %s", attempt.Path, attempt.Change.Missing)
}

// parseStepPath checks a step's name or path against the program.
func parseStepPath(p *program.Program, path v1.Path) ([]v1.PathSegment, error) {
	var rebuilt v1.Path
	for _, segment := range path.Segments() {
		if step := p.Step(segment.Step); step == nil || step.Parent == nil {
			return nil, unknownStep(p, segment.Step)
		}
		rebuilt = rebuilt.Member(segment.Step)
		if segment.Copy != v1.NoCopy {
			rebuilt = rebuilt.Copy(segment.Copy)
		}
		if segment.Pass != 0 {
			rebuilt = rebuilt.Pass(segment.Pass)
		}
	}
	if rebuilt != path || path == "" {
		return nil, fmt.Errorf("%q is not a step's name, or a path such as 'repair#2/fix' or 'files[0]'", path)
	}
	if p.Step(string(path)) != nil { // The name of a step in a used workflow leaves out the groups on its way.
		return []v1.PathSegment{{Step: string(path), Copy: v1.NoCopy}}, nil
	}
	return path.Segments(), nil
}

func unknownStep(p *program.Program, name string) error {
	var names []string
	for _, step := range p.Steps {
		names = append(names, step.Name)
	}
	if hint := diag.DidYouMean(name, names); hint != "" {
		return fmt.Errorf("the workflow has no step %q; %s", name, hint)
	}
	return fmt.Errorf("the workflow has no step %q", name)
}

// isWithin reports whether a path leads through the wanted steps. One that names no copy or pass means all.
func isWithin(path v1.Path, wanted []v1.PathSegment) bool {
	matches := func(at, want v1.PathSegment) bool {
		return at.Step == want.Step && (want.Copy == v1.NoCopy || at.Copy == want.Copy) && (want.Pass == 0 || at.Pass == want.Pass)
	}
	for rest := path.Segments(); len(rest) >= len(wanted) && len(rest) > 0; rest = rest[1:] {
		if slices.EqualFunc(rest[:len(wanted)], wanted, matches) {
			return true
		}
	}
	return false
}
