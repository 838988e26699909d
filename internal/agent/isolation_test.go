package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// sh runs a script in the workspace, as its user would.
func (r *fixture) sh(script string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "bash", "-ec", script)
	cmd.Dir = r.dir
	cmd.Env = append([]string{"GIT_AUTHOR_NAME=User", "GIT_AUTHOR_EMAIL=user@example.com", "GIT_COMMITTER_NAME=User", "GIT_COMMITTER_EMAIL=user@example.com"}, r.env...)
	out, err := cmd.CombinedOutput()
	r.Expect(err).NotTo(HaveOccurred(), string(out))
	return string(out)
}

// workInProgress has a commit, and changes that are staged, unstaged, untracked and ignored.
const workInProgress = `
git init -q -b main
seq 30 > numbers; echo old > staged; echo old > unstaged; echo gone > deleted; echo forced > forced.log
printf 'node_modules/\n*.log\n' > .gitignore
git add -A; git add -f forced.log; git commit -qm First
echo new > staged; git add staged; echo new > unstaged; echo new > untracked; rm deleted
mkdir node_modules; echo dependency > node_modules/lib`

// gitState is all of a repository that a step must leave alone.
const gitState = `git hash-object .git/index .git/HEAD .git/config; git for-each-ref; git stash list; git count-objects`

func isolated(isolation v1.Isolation, script string) protocol.Assignment {
	a := command(script)
	a.Isolation = isolation
	return a
}

func TestScratchSeesAllAndChangesNothing(t *testing.T) {
	r := newFixture(t)
	r.sh(workInProgress)
	const everything = gitState + "; find . -path ./.git -prune -o -type f -exec cksum {} + | sort"
	status := r.sh("git --no-optional-locks status --short; git log --format=%s")
	before := r.sh(everything)
	result := r.succeed(isolated(v1.IsolationScratch, `
		git status --short; git log --format=%s; cat node_modules/lib
		echo changed > node_modules/lib; echo more >> unstaged; echo more >> forced.log; echo x > new.log
		git add -A; git commit -qm Second; git branch other; git config user.name Somebody; touch .git/hooks/pre-commit`))
	r.Expect(result.Output).To(Equal(status + "dependency\n"))
	r.Expect(result.PatchFiles).To(BeEquivalentTo(2))
	r.Expect(result.Patch).To(ContainSubstring("+++ b/unstaged\n@@ -1 +1,2 @@\n new\n+more\n"))
	r.Expect(r.sh(everything)).To(Equal(before))
	r.Expect(r.sh(`ls -A "$TMPDIR"`)).To(BeEmpty())
}

func TestMergeCarriesEveryKindOfChange(t *testing.T) {
	const files = `mkdir -p dir nested; echo a > dir/a; echo b > file; echo c > remove; printf 'crlf\r\n' > dos; echo s > script; echo n > nested/n`
	const change = `
		rm -r dir file remove; echo now a file > dir; mkdir file; echo inside > file/x; chmod +x script; ln -s dos link
		printf 'more\r\n' >> dos; printf 'caf\351\n' > latin1; printf '\0\1\2' > binary; echo odd > 'a "b" ü*'; echo m >> nested/n`
	const listing = `find . -name .git -prune -o -type f -exec cksum {} + | sort; find . -name .git -prune -o \( -type l -o -type f -perm -100 \) -print | sort`
	for name, c := range map[string]struct{ setUp, workspace string }{
		"no repository":         {files, "."},
		"repository":            {"git init -q; echo '* text=auto' > .gitattributes; " + files + "; git add -A; git commit -qm First", "."},
		"no commit yet":         {"git init -q; " + files, "."},
		"nested repository":     {"git init -q; " + files + "; git -C nested init -q", "."},
		"part of a repository":  {"git init -q; echo o > other; mkdir app; cd app; " + files + "; git add -A ..; git commit -qm First", "app"},
		"ignored by repository": {"git init -q; echo app > .gitignore; mkdir app; cd app; " + files, "app"},
		"linked working tree":   {"git init -q main; git -C main commit -q --allow-empty -m First; git -C main worktree add -q ../tree; cd tree; " + files, "tree"},
		"submodule": {"git init -q lib; echo n > lib/n; git -C lib add n; git -C lib commit -qm Lib; git init -q app; cd app; " +
			"git -c protocol.file.allow=always submodule -q add ../lib nested; " + files, "app"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, direct, patched := newFixture(t), newFixture(t), newFixture(t)
			for _, each := range []*fixture{r, direct, patched} {
				each.sh(c.setUp)
				each.dir = filepath.Join(each.dir, c.workspace)
			}
			want := direct.sh(change + "; " + listing)
			result := r.succeed(isolated(v1.IsolationMerge, change))
			r.Expect(r.sh(listing)).To(Equal(want))
			r.Expect(result.PatchFiles).To(BeEquivalentTo(12))

			file := filepath.Join(t.TempDir(), "patch")
			r.Expect(os.WriteFile(file, []byte(result.Patch), 0o600)).To(Succeed())
			const outsideIfIgnored = "! git check-ignore -q . 2>/dev/null || export GIT_DIR=/nowhere"
			r.Expect(patched.sh(outsideIfIgnored + "; rm -f .gitattributes; git apply " + file + " 2>/dev/null; cksum latin1 binary")).To(Equal(direct.sh("cksum latin1 binary")))
		})
	}
}

func TestACopyOfPartOfARepositoryHasItsStatus(t *testing.T) {
	r := newFixture(t)
	r.sh("git init -q; echo '*.log' > .gitignore; mkdir app; echo a > app/a; git add -A; git commit -qm First; echo b > app/a")
	r.dir += "/app"
	result := r.succeed(isolated(v1.IsolationScratch, "touch x.log; git status --porcelain"))
	r.Expect(result).To(And(HaveField("Output", " M app/a\n"), HaveField("Patch", "")))
}

// together runs scripts whose copies are all made before the first is merged.
func (r *fixture) together(scripts ...string) (results []protocol.Result) {
	gate := r.t.TempDir()
	var workers []*worker
	for i, script := range scripts {
		wait := fmt.Sprintf("\ntouch %s/%d; until [ $(ls %[1]s | wc -l) -eq %[3]d ]; do sleep 0.05; done", gate, i, len(scripts))
		workers = append(workers, r.start(isolated(v1.IsolationMerge, script+wait)))
	}
	for _, w := range workers {
		results = append(results, w.wait())
	}
	return results
}

func TestParallelMerges(t *testing.T) {
	for name, setUp := range map[string]string{"repository": workInProgress, "plain directory": "seq 30 > numbers; echo new > unstaged"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t)
			before := r.sh(setUp + "; " + "[ ! -d .git ] || { " + gitState + "; }")
			var scripts []string
			for _, line := range []int{2, 4, 6, 20, 22} {
				scripts = append(scripts, fmt.Sprintf("sed '%ds/$/ changed/' numbers > n; mv n numbers; echo same > common; rm unstaged", line))
			}
			r.Expect(r.together(scripts...)).To(HaveEach(HaveField("Failure", BeNil())))
			r.Expect(r.sh("grep changed numbers; cat common; ls unstaged 2>/dev/null || true")).To(Equal("2 changed\n4 changed\n6 changed\n20 changed\n22 changed\nsame\n"))
			r.Expect(r.sh("[ ! -d .git ] || { " + gitState + "; }")).To(Equal(before))
		})
	}
}

func TestAConflictAppliesNothing(t *testing.T) {
	r := newFixture(t)
	r.sh(workInProgress)
	results := r.together("echo A > unstaged; touch A", "echo B > unstaged; touch B")
	r.Expect(results).To(ConsistOf(HaveField("Failure", BeNil()), failWith(v1.ReasonMergeConflict, "in unstaged")))
	r.Expect(results).To(HaveEach(HaveField("PatchFiles", int32(2))))
	r.Expect(r.sh("ls [AB]")).To(Equal(r.read("unstaged")))
}

func TestOnlyASuccessIsMerged(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.answer(`default: {turns: [{tools: [{name: write, args: {path: new, content: x}}]}, {text: "HALT: no"}]}`)
	halts := prompt(v1.ProtocolOpenAI, "Work.")
	halts.Isolation, halts.Prompt.Signals.Halt = v1.IsolationMerge, "HALT:"
	r.Expect([]protocol.Result{
		r.run(isolated(v1.IsolationMerge, "echo x > new; false")), r.run(halts),
		r.timeOut(isolated(v1.IsolationMerge, `echo x > new; touch "$REACHED"; sleep 600`)),
	}).To(HaveEach(HaveField("Patch", ContainSubstring("+++ b/new"))))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
	large := r.run(isolated(v1.IsolationMerge, "yes "+strings.Repeat("x", 99)+" | head -c 9000000 > large"))
	r.Expect(large).To(failWith(v1.ReasonLimitExceeded, "patch"))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
}

func TestAnIdleWriterIsStopped(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	writer := prompt(v1.ProtocolOpenAI, "Work.")
	writer.Isolation, writer.Prompt.MaxIdleTurns = v1.IsolationMerge, 2
	turns := func(commands ...string) string {
		return `default: {turns: [{tools: [{name: bash, args: {command: "` + strings.Join(commands, `"}}]}, {tools: [{name: bash, args: {command: "`) + `"}}]}, {text: done}]}`
	}

	r.answer(turns("touch a", "rm a", "touch late"))
	r.Expect(r.run(writer)).To(failWith(v1.ReasonNoProgress, "changed no file in 2 turns"))
	r.Expect(r.sent()).To(HaveLen(2))

	r.answer(turns("true", "touch cache", "echo cache > .gitignore"))
	r.Expect(r.succeed(writer).PatchFiles).To(BeEquivalentTo(1), "what is ignored by the end is no part of the patch")
}

func TestAMergeThatIsNotAllowedLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.answer(`default: {turns: [{tools: [{name: write, args: {path: new, content: x}}]}, {text: done}]}`)
	r.intercept = func(out http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == protocol.MergePath {
			out.WriteHeader(http.StatusGone)
		}
		return request.URL.Path == protocol.MergePath
	}
	loser := prompt(v1.ProtocolOpenAI, "Work.")
	loser.Isolation, loser.AskToMerge, loser.Prompt.Signals.Patch = v1.IsolationMerge, true, "PATCH:"
	r.Expect(r.run(loser)).To(failWith(v1.ReasonWorkspaceError, "asking to apply the patch"))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
}

func TestAResultThatFailsItsStepIsReportedAndNotMerged(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.answer(`default: {turns: [{tools: [{name: write, args: {path: new, content: x}}]}, {text: done}]}`)
	r.intercept = func(out http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path != protocol.MergePath {
			return false
		}
		var tested protocol.Result
		if json.NewDecoder(request.Body).Decode(&tested) == nil && tested.Output == "done" && tested.Patch != "" {
			http.Error(out, "the step failed", http.StatusConflict)
		}
		return true
	}
	writer := prompt(v1.ProtocolOpenAI, "Work.")
	writer.Isolation, writer.AskToMerge = v1.IsolationMerge, true
	r.Expect(r.succeed(writer)).To(And(HaveField("Withheld", true), HaveField("Output", "done"), HaveField("PatchFiles", BeEquivalentTo(1))))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
}

func TestAWriterThatIsStoppedLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.answer(`default: {tools: [{name: bash, args: {command: 'touch new; kill $PPID; sleep 600'}}]}`)
	loser := prompt(v1.ProtocolOpenAI, "Work.")
	loser.Isolation, loser.Prompt.Signals.Patch = v1.IsolationMerge, "PATCH:"
	r.Expect(r.run(loser)).To(And(failWith(v1.ReasonInterrupted, "told to stop"), HaveField("PatchFiles", BeEquivalentTo(1))))
	r.Expect(os.ReadDir(r.dir)).To(BeEmpty())
}
