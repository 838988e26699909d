package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/update"
)

// everyFile lists the files outside .git and .baton, with their contents or targets.
const everyFile = `find . \( -name .git -o -name .baton \) -prune -o -type f -exec cksum {} + -o -type l -print -exec readlink {} \; | sort`

func TestCopiesWorkWithoutGit(t *testing.T) {
	r := newFixture(t)
	r.sh(workInProgress + "; mkdir app; ln -s $PWD/app/a app/link")
	r.dir += "/app"
	r.bareImage("sh")
	result := r.succeed(withFiles(1, isolated(v1.IsolationMerge, "echo a > link; echo b > b.log")))
	r.Expect(result).To(And(HaveField("PatchFiles", int32(1)), HaveField("Change.Files", ConsistOf(HaveField("Path", "app/a")))))
	r.Expect(r.read("a")).To(Equal("a\n"))
}

func TestACopyOfALargeDirectory(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.sh("seq 20001 | xargs touch")
	for _, isolation := range []v1.Isolation{v1.IsolationShared, v1.IsolationMerge} {
		result := r.succeed(withFiles(1, isolated(isolation, "echo a >> 1")))
		r.Expect(result.Change.Missing).To(ContainSubstring("more than 20000 files"))
		r.Expect(result.Activity).To(ConsistOf(HaveField("Detail", HavePrefix("there is no snapshot"))))
	}
	r.Expect(r.read("1")).To(Equal("a\na\n"))
}

func TestAMergeChangesAFileThatGitIsToldToSkip(t *testing.T) {
	r := newFixture(t)
	r.sh(workInProgress + "; git update-index --skip-worktree unstaged")
	r.succeed(isolated(v1.IsolationMerge, "echo more >> unstaged"))
	r.Expect(r.read("unstaged")).To(Equal("new\nmore\n"))
}

func TestLinksIntoTheWorkspaceLeadToTheCopy(t *testing.T) {
	r := newFixture(t)
	r.sh(`mkdir ws outside; ln -s ws alias; cd ws; git init -q; mkdir dir; touch dir/{1,2,3,4,5}
		ln -s $PWD/dir/1 absolute; ln -s $PWD/dir folder; ln -s ${PWD%/*}/alias/dir/3 aliased; ln -s ../../../../../../../../../../..$PWD/dir/4 far
		ln -s ../ws/dir/5 near; ln -s $PWD/new dangling; ln -s ${PWD%/*}/outside elsewhere; git add absolute dir; git commit -qm First`)
	r.dir += "/ws"
	const writes = `git checkout -q .; git status --short; for link in absolute folder/2 aliased far near dangling; do echo x > $link; done; readlink elsewhere`
	before, shown := r.sh(everyFile), r.sh("git status --short; readlink elsewhere")
	r.Expect(r.succeed(isolated(v1.IsolationScratch, writes))).To(And(HaveField("Output", shown), HaveField("PatchFiles", int32(6)), HaveField("Activity", HaveEach(HaveField("Stream", protocol.EntryStdout)))))
	r.Expect(r.sh(everyFile)).To(Equal(before))

	r.succeed(isolated(v1.IsolationMerge, `echo x > far; rm aliased; ln -sf $PWD/dir/2 absolute; ln -s $PWD/dir/3 made`))
	r.Expect(r.sh(`cat dir/4; readlink absolute made; ls aliased 2>/dev/null || true`)).To(Equal(r.sh(`printf 'x\n%s/dir/2\n%s/dir/3\n' $PWD $PWD`)))
}

func TestRepositoriesInTheWorkspaceLeadToTheCopy(t *testing.T) {
	r := newFixture(t)
	r.sh(`new() { git init -q "$@"; echo a > $1/a; git -C $1 add a; git -C $1 commit -qm First; }
		new lib; new ws; git -C lib worktree add -q ../ws/foreign; cd ws; git config core.worktree $PWD
		git -c protocol.file.allow=always submodule -q add ../lib module
		echo "gitdir: $PWD/.git/modules/module" > module/.git; git -C module config core.worktree $PWD/module
		new separate --separate-git-dir=$PWD/separate.git; new pinned; git -C pinned config core.worktree $PWD/pinned
		git -C pinned worktree add -q ../linked; git -C pinned config --unset core.worktree; git -C pinned worktree add -q ../../outside
		new fixed; git -C fixed config core.worktree $PWD/fixed`)
	const everything = "find . -type f -exec cksum {} + | sort"
	before, parent := r.sh(everything+" | grep -v baton-merge"), r.dir
	r.dir += "/ws"
	result := r.succeed(isolated(v1.IsolationScratch, `
		for dir in module separate pinned linked fixed .; do git -C $dir rm -q a; git -C $dir commit -qm Second; git -C $dir log --format=%s; done
		git -C pinned worktree remove linked; git -C pinned worktree list | wc -l | tr -d ' '; ls -A foreign`))
	r.Expect(result.Output).To(MatchRegexp(`^(Second\nFirst\n){6}1\na\n$`))
	r.dir = parent
	r.Expect(r.sh(everything + " | grep -v baton-merge")).To(Equal(before))
}

func TestStoredPathsThatStayAreNamed(t *testing.T) {
	r := newFixture(t)
	r.sh(`mkdir build; echo "HOME_DIRECTORY=$PWD" > build/CMakeCache.txt; echo other > build/build.ninja; ln -s ${PWD%/*} up`)
	r.Expect(r.succeed(isolated(v1.IsolationScratch, "true")).Activity).To(ConsistOf(HaveField("Detail", HaveSuffix(": build/CMakeCache.txt, up"))))
}

func TestAPythonEnvironmentLeadsToTheCopy(t *testing.T) {
	r := newFixture(t)
	r.sh(`mkdir -p src .venv/bin .venv/lib; echo old > src/code; touch .venv/pyvenv.cfg; echo $PWD/src > .venv/lib/app.pth; cd .venv/bin; ln -s /bin/sh python
		printf '#!%s/python\ncat "$(cat %s/lib/app.pth)/code"\n' $PWD ${PWD%/*} > tests; chmod +x tests; echo "VIRTUAL_ENV='${PWD%/*}'" > activate`)
	r.env = append(r.env, "PATH="+r.dir+"/.venv/bin:"+os.Getenv("PATH"))
	before := r.sh(everyFile)
	result := r.succeed(isolated(v1.IsolationScratch, `echo new > src/code; tests; . .venv/bin/activate; cat $VIRTUAL_ENV/../src/code`))
	r.Expect(result).To(And(HaveField("Output", "new\nnew\n"), HaveField("PatchFiles", int32(1))))
	r.Expect(r.sh(everyFile)).To(Equal(before))

	r.succeed(isolated(v1.IsolationMerge, `echo $PWD/more >> .venv/lib/app.pth; rm .venv/bin/tests`))
	r.Expect(r.sh("cat .venv/lib/app.pth; ls .venv/bin")).To(Equal(r.sh(`printf '%s\n' $PWD/src $PWD/more activate python`)))
}

func TestACopyIsMadeInTheGivenFolder(t *testing.T) {
	r := newFixture(t)
	r.sh("mkdir temp; touch temp/of-another-step a")
	r.env = append(r.env, protocol.EnvTempDir+"="+filepath.Join(r.dir, "temp"))
	r.Expect(r.succeed(isolated(v1.IsolationScratch, "pwd; ls")).Output).To(MatchRegexp(`/temp/.*\na\n$`))
	r.Expect(r.run(isolated(v1.IsolationScratch, "mkdir -p b/c; chmod 0 b; kill $PPID; sleep 600"))).To(failWith(v1.ReasonInterrupted, "told to stop"))
	r.Expect(r.sh(`ls -A temp; ls -A "$TMPDIR"`)).To(Equal("of-another-step\n"))
}

func TestAMergeOntoAFullDiskChangesNothing(t *testing.T) {
	r := newFixture(t)
	if out, err := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", r.dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small file system: %s", out)
	}
	t.Cleanup(func() { _ = syscall.Unmount(r.dir, 0) })
	before := r.sh(workInProgress + ";" + everyFile)
	result := r.run(withFiles(1, isolated(v1.IsolationMerge, "seq 300000 > large; echo more | tee -a unstaged untracked")))
	r.Expect(result).To(And(failWith(v1.ReasonWorkspaceError, "no space left on device"), HaveField("Change.Changed", false)))
	r.Expect(r.sh(everyFile)).To(Equal(before))
}

func TestAMergeThatIsKilledIsTakenBack(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	before := r.sh("for i in $(seq 1000 2999); do echo old > $i; done;" + everyFile)
	w := r.start(withFiles(1, isolated(v1.IsolationMerge, "for file in *; do echo new > $file; done")))
	r.Eventually(r.read).WithArguments("1000").WithPolling(time.Millisecond).ShouldNot(Equal("old\n"))
	r.Expect(w.cmd.Process.Kill()).To(Succeed())
	_ = w.cmd.Wait()
	if _, err := os.Stat(filepath.Join(r.dir, update.JournalName)); err != nil || r.read("2999") == "new\n" {
		t.Skip("the merge was over before the kill")
	}
	r.Expect(r.succeed(isolated(v1.IsolationScratch, everyFile)).Output).To(Equal(before))
	r.Expect(r.sh(everyFile)).To(Equal(before))
}

func TestAMergeChangesLargeLFSFiles(t *testing.T) {
	r := newFixture(t)
	r.sh(`git init -q; seq 200000 | tee a.bin > b.bin; echo '*.bin filter=lfs' > .gitattributes
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' $( (sha256sum || shasum -a 256) < a.bin | cut -c-64) $(wc -c < a.bin) > .git/pointer
		git -c filter.lfs.clean='cat > /dev/null; cat .git/pointer' add -A; git commit -qm First`)
	r.succeed(isolated(v1.IsolationMerge, "echo more >> a.bin; rm b.bin"))
	r.Expect(r.sh("ls; tail -2 a.bin")).To(Equal("a.bin\n200000\nmore\n"))
}

func TestGitTrustsTheIndexOfACopy(t *testing.T) {
	r := newFixture(t)
	r.sh(workInProgress + `; echo 'crlf text' > .git/info/attributes; printf 'a\r\n' > crlf; git add crlf; git update-index --index-version 4`)
	// Unlike git diff, this reads no file, and names all that the index does not vouch for.
	result := r.succeed(isolated(v1.IsolationMerge, `git diff-files --name-only; printf 'b\r\n' >> crlf`))
	r.Expect(result.Output).To(Equal("crlf\ndeleted\nunstaged\n"))
	r.Expect(r.read("crlf")).To(Equal("a\r\nb\r\n"))
}

func TestAReusedCopyHasNothingOfItsLastStep(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.sh(workInProgress + "; ln -s $PWD/numbers link; git init -q nested; sleep 0.05")
	idle := t.TempDir()
	r.env = append(r.env, protocol.EnvIdleCopies+"="+idle)
	const inode = "ls -i numbers"
	first := r.succeed(isolated(v1.IsolationScratch, inode+`
		echo SECRET | tee .env x.log node_modules/lib untracked .git/hooks/pre-commit nested/.git/description > /dev/null
		git config user.name SECRET; git add -A -- . :!nested; git commit -qm SECRET; git branch SECRET; rm staged`))
	r.Expect(r.sh("grep -r SECRET " + idle + " || true")).To(BeEmpty())

	r.sh("echo later >> unstaged; rm forced.log")
	const everything = `find . -path ./.git -prune -o -type f ! -name config -exec cksum {} + | sort; git status --short; git log --all --format=%s; grep -r SECRET . || true`
	second := r.succeed(isolated(v1.IsolationScratch, inode+";"+everything+"; ls .git/hooks; test link -ef numbers"))
	r.Expect(second).To(And(HaveField("Output", first.Output+r.sh(everything)), HaveField("Patch", "")))
	r.Expect(os.ReadDir(idle)).To(HaveLen(1))
}
