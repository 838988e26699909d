package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var touchAndPush = flow(`
steps: [{name: work, run: touch made}, {name: publish, push: {branch: out, message: m}}]`)

func TestAPushWorksFromEveryKindOfCheckout(t *testing.T) {
	for name, setup := range map[string]string{
		"a subfolder":       `ln -s "$PWD/sub" "$HOME/here"`,
		"a linked worktree": `git worktree add -q -b other "$HOME/linked"; ln -s linked/sub "$HOME/here"`,
		"a shallow detached clone": `git commit -q --allow-empty -m Second; git push -q origin main; cd
			git clone -q --depth 1 "file://$HOME/remote.git" ci; git -C ci checkout -q --detach; git -C ci branch -qrd origin/main; ln -s ci/sub here`,
		"a home that is a repository": `git init -q "$XDG_STATE_HOME"; ln -s "$PWD/sub" "$HOME/here"`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "sub/flow.yaml", touchAndPush)
			f.commitAll()
			f.sh(setup)
			f.dir = f.inHome("here")

			f.baton(0, "run", "flow.yaml")
			f.equal(f.pushed(), "sub/flow.yaml\nsub/made\n")
			f.equal(f.sh("git status --short"), "")
		})
	}
}

func TestAPushKeepsLFSPointers(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 3000000\n"
	f := newFixture(t, "flow.yaml", touchAndPush, ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n", "big.bin", pointer)
	f.commitAll()

	f.baton(0, "run", "flow.yaml").says("the private copy is removed")
	f.equal(f.sh(`cd "$HOME/remote.git"; git diff --name-only main out; git show out:big.bin`), "made\n"+pointer)
}

func TestAPushOutsideARepositoryIsWarnedOfBeforeAnyStep(t *testing.T) {
	f := newFixture(t, "flow.yaml", touchAndPush)
	f.baton(1, "run", "flow.yaml").says("not in a git repository, so a push will fail", "✓ work", "a push needs a git repository")
}

func TestWithoutGitARunWorksInPlaceAndGetsNoCopy(t *testing.T) {
	f := newFixture(t, "sub/code", "old\n", "sub/pushes.yaml", touchAndPush, "sub/flow.yaml", flow("\nsteps: [{name: work, run: echo new > code}]"))
	f.commitAll()
	f.sh(`mkdir "$HOME/bin"; ln -s "$(command -v sh)" "$HOME/bin"`)
	f.env, f.dir = append(slices.Clone(f.env), "PATH="+f.inHome("bin")), filepath.Join(f.dir, "sub")

	f.baton(1, "run", "pushes.yaml").says("needs git")
	f.baton(1, "run", "flow.yaml", "--worktree").says("needs git")
	f.baton(0, "run", "flow.yaml")
	f.baton(0, "diff", f.run()).prints("+++ b/sub/code", "+new")
	f.baton(0, "undo", f.run())
	f.equal(f.read("code"), "old\n")
}

func TestTheCommandThatAWorktreeRunPrintsFetchesAllItsWork(t *testing.T) {
	for name, c := range map[string]struct{ setup, dir, other string }{
		"a repository":      {"git init -q; git add -A; git commit -qm First", ".", "other"},
		"a subfolder":       {"git init -q; git add -A; git commit -qm First", "it's here", "../other"},
		"an ignored folder": {"git init -q; echo 'it*' > .gitignore", "it's here", "other"},
		"a plain directory": {"true", ".", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.dir+"/code", "old\n", c.dir+"/flow.yaml", flow("\nsteps: [{name: work, run: 'echo new | tee -a code > "+c.other+"'}]"))
			self, err := os.Executable()
			f.must(err)
			f.sh("git config --global user.name User; git config --global user.email user@example.com; " + c.setup)
			f.env, f.dir = append(f.env, "SELF="+self), filepath.Join(f.dir, c.dir)

			first := f.baton(0, "run", "flow.yaml", "--worktree").runName()
			second := f.baton(0, "resume", first, "--from", "work").says("baton diff ")
			f.equal(f.read("code"), "old\n")
			f.sh(`"$SELF" ` + regexp.MustCompile(`(?m)^  baton (diff .*)`).FindStringSubmatch(second.stderr.String())[1])
			f.baton(1, "diff", second.runName(), "--apply").says("does not apply", "git apply: ", "already exists")
			f.equal(f.read("code")+f.read(c.other), "old\nnew\nnew\n")
		})
	}
}

func TestADiffIsAppliedToFilesAsTheyAreCheckedOut(t *testing.T) {
	const step = `echo more >> old.rot; echo secret > new.rot; printf "b\0\n\0" >> text.u16`
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, "old.rot", "hello\n", "text.u16", "a\x00\n\x00", "flow.yaml", flow("\nsteps: [{name: work, run: '"+step+"'}]"),
				".gitattributes", "*.rot filter=rot\n*.u16 text working-tree-encoding=UTF-16LE\n")
			f.sh("git init -q --object-format=" + format + `; for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
				git add -A; git -c user.name=User -c user.email=user@example.com commit -qm First`)

			f.baton(0, "diff", f.baton(0, "run", "flow.yaml", "--worktree").runName(), "--apply")
			f.equal(f.read("old.rot")+f.read("new.rot")+f.read("text.u16"), "hello\nmore\nsecret\na\x00\n\x00b\x00\n\x00")
		})
	}
}
