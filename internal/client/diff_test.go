package client

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// storedRun is a run that is only its status and its records.
type storedRun struct {
	Run
	records.Store
	t      *testing.T
	object v1.WorkflowRun
	stored map[v1.Ref][]byte
}

func (r *storedRun) Object() *v1.WorkflowRun { return &r.object }
func (r *storedRun) Records() records.Store  { return r }

func (r *storedRun) Get(_ context.Context, ref v1.Ref) ([]byte, error) {
	if data, found := r.stored[ref]; found {
		return data, nil
	}
	return nil, records.ErrNotFound
}

func (r *storedRun) store(record *records.Record) v1.Ref {
	encoded, err := records.Encode(record)
	if err != nil {
		r.t.Fatal(err)
	}
	r.stored[encoded.Ref] = encoded.Data
	return encoded.Ref
}

// recorded is a run with these attempts, which get their ids, steps and times from their order and paths.
func recorded(t *testing.T, attempts ...records.Attempt) *storedRun {
	t.Helper()
	p, problems := compile.Workflow("flow", v1.WorkflowSpec{Steps: []v1.Step{
		{Name: "repair", Loop: &v1.Loop{Max: 20}, Steps: []v1.Step{{Name: "fix", Run: "true"}, {Name: "tests", Run: "true"}}},
		{Name: "each", Run: "true", ForEach: &v1.ForEach{Items: "[1, 2]"}},
		{Name: "try", Run: "true", Isolation: v1.IsolationScratch},
		{Name: "both", Parallel: &v1.Concurrency{}, Steps: []v1.Step{{Name: "shared", Run: "true"}, {Name: "merge", Run: "true", Isolation: v1.IsolationMerge}}},
	}}, compile.Options{})
	if p == nil {
		t.Fatal(problems)
	}
	encoded, err := p.Encode()
	if err != nil {
		t.Fatal(err)
	}
	r := &storedRun{t: t, stored: map[v1.Ref][]byte{}}
	r.object.Name = "run"
	state := &r.object.Status.State
	state.Version, state.Program, state.Files.Changes = v1.StateVersion, r.store(&records.Record{Program: encoded}), 1
	for _, attempt := range attempts {
		state.Attempts++
		attempt.ID, attempt.Step, attempt.Finished = state.Attempts, attempt.Path.Step(), time.Unix(int64(state.Attempts), 0)
		if change := attempt.Change; change != nil && change.Missing == "" {
			change.Seq, change.Previous, state.Files.Latest = int64(attempt.ID), state.Files.Latest, attempt.ID
		}
		r.store(&records.Record{Attempt: &attempt})
		r.object.Status.Steps = append(r.object.Status.Steps, v1.StepStatus{Name: attempt.Step, Runs: 1})
	}
	return r
}

func newFile(path string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+x\n", path)
}

// wrote is an attempt that made a file in the workspace.
func wrote(path v1.Path, group int64, file string) records.Attempt {
	change := &protocol.Change{Group: group, Changed: true, Files: []protocol.FileChange{{Path: file, Group: protocol.Diff{Text: newFile(file)}}}}
	return records.Attempt{Path: path, Fingerprint: string(path), Result: protocol.Result{Change: change}}
}

// inCopy is an attempt of the step "try" that made a file in its copy.
func inCopy(file string) records.Attempt {
	return records.Attempt{Path: "try", Fingerprint: "try", Result: protocol.Result{Patch: newFile(file)}}
}

func failed(attempt records.Attempt, reason v1.Reason) records.Attempt {
	attempt.Failure = &v1.Cause{Reason: reason}
	return attempt
}

// outline has a word for each new line of a diff, and then what is missing.
func outline(diff Diff, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, file := range diff.Files {
		for range file.Added {
			words = append(words, file.Path)
		}
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + diff.Missing)
}

func TestAStepsDiffHasAllItsAttempts(t *testing.T) {
	merged := wrote("both/merge", 7, "m")
	merged.Patch = newFile("m")
	run := recorded(t,
		failed(wrote("repair#1/fix", 1, "a"), v1.ReasonCommandFailed), wrote("repair#1/fix", 2, "b"), wrote("repair#1/tests", 3, "c"),
		wrote("repair#10/fix", 4, "d"), wrote("each[0]", 5, "e"), wrote("each[1]", 6, "f"),
		failed(inCopy("first"), v1.ReasonCommandFailed), inCopy("second"),
		merged, wrote("both/shared", 7, "s"),
		records.Attempt{Path: "each[2]/" + program.ReviewStep},
	)
	for step, want := range map[v1.Path]string{
		"fix": "a b d", "repair": "a b c d", "repair#1": "a b c", "repair#1/fix": "a b", "repair/tests": "c",
		"each": "e f", "each[1]": "f", "try": "second", "merge": "m", "both": "m s",
		"each[2]":  "no attempt at each[2] has ended in run",
		"fxi":      `the workflow has no step "fxi"; did you mean "fix"?`,
		"$review":  `the workflow has no step "$review"`,
		"repair#x": `"repair#x" is not a step's name, or a path such as 'repair#2/fix' or 'files[0]'`,
		"":         `"" is not a step's name, or a path such as 'repair#2/fix' or 'files[0]'`,
	} {
		if got := outline(StepDiff(t.Context(), run, step)); got != want {
			t.Errorf("%s: got %q, want %q", step, got, want)
		}
	}
}

func TestASuccessorsDiffHasOnlyWhatItUsedAgain(t *testing.T) {
	run := recorded(t,
		failed(wrote("repair#1/fix", 1, "taken-out"), v1.ReasonCommandFailed), records.Attempt{Path: program.RestoreStep},
		failed(wrote("repair#1/fix", 2, "tried"), v1.ReasonCommandFailed), wrote("repair#1/fix", 3, "kept"),
		inCopy("old"), wrote("repair#2/fix", 4, "undone"),
		inCopy("new"), wrote("repair#2/fix", 5, "own"),
	)
	state := &run.object.Status.State
	state.Inherited = 6
	state.Reusable = run.store(&records.Record{Reusable: &records.Reusable{Attempts: map[string]int32{"repair#1/fix": 4, "try": 5}, Undone: []int32{6}}})
	for step, want := range map[v1.Path]string{"fix": "tried kept own", "try": "new"} {
		if got := outline(StepDiff(t.Context(), run, step)); got != want {
			t.Errorf("%s: got %q, want %q", step, got, want)
		}
	}
}

func TestADiffSaysWhichAttemptLeftNoSnapshot(t *testing.T) {
	lost := failed(records.Attempt{Path: "repair#1/fix"}, v1.ReasonOOMKilled)
	full := records.Attempt{Path: "repair#1/fix", Result: protocol.Result{Change: &protocol.Change{Missing: "the disk is full"}}}
	const wasLost, wasFull = "repair#1/fix ended without a snapshot (OOMKilled)", "repair#1/fix has no snapshot: the disk is full"
	for name, c := range map[string]struct {
		attempts     []records.Attempt
		ofRun, ofFix string
	}{
		"the last was lost":       {[]records.Attempt{wrote("each[0]", 1, "a"), lost}, "a " + wasLost, wasLost},
		"the only one has none":   {[]records.Attempt{full}, wasFull, wasFull},
		"a later one has its own": {[]records.Attempt{full, wrote("each[0]", 1, "a")}, "a", wasFull},
	} {
		run := recorded(t, c.attempts...)
		got := []string{outline(RunDiff(t.Context(), run)), outline(StepDiff(t.Context(), run, "fix"))}
		if diff := cmp.Diff([]string{c.ofRun, c.ofFix}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAPatchIsSplitIntoItsFiles(t *testing.T) {
	want := []FileDiff{
		{Path: "a b/c", Status: "new", Added: 1, Text: newFile("a b/c")},
		{Path: `"tab\there"`, Status: "deleted", Deleted: 2, Text: `diff --git "a/tab\there" "b/tab\there"` + "\ndeleted file mode 100644\n@@ -1,2 +0,0 @@\n--- a/x\n-diff --git a/x b/x\n"},
		{Path: "image", Binary: true, Text: "diff --git a/image b/image\nGIT binary patch\nliteral 1\n+cmZ\n\n"},
		{Path: "a/old b/new", Text: "diff --git a/old b/new\nrename from old\nrename to new\n"},
	}
	var patch strings.Builder
	if _, err := (Diff{Files: want}).WriteTo(&patch); err != nil {
		t.Fatal(err)
	}
	got := diffOf(records.Diff{Parts: []records.DiffPart{{Diff: protocol.Diff{Text: patch.String()}}}})
	if diff := cmp.Diff(want, got.Files); diff != "" {
		t.Error(diff)
	}
}

func TestAFileThatSeveralAttemptsChangedIsShownOnce(t *testing.T) {
	change := func(path, from, to string) records.DiffPart {
		const text = "diff --git a/%[1]s b/%[1]s\nindex 000000%[2]s..000000%[3]s 100644\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%[2]s\n+%[3]s\n"
		return records.DiffPart{Path: path, Diff: protocol.Diff{Text: fmt.Sprintf(text, path, from, to)}}
	}
	got := diffOf(records.Diff{Parts: []records.DiffPart{change("f", "a", "b"), change("undone", "a", "b"), change("f", "b", "c"), change("undone", "b", "a")}})
	if diff := cmp.Diff([]FileDiff{{Path: "f", Text: change("f", "a", "c").Text, Added: 1, Deleted: 1}}, got.Files); diff != "" {
		t.Error(diff)
	}
}
