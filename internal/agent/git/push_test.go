package git_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPushPublishesTheFilesAndLeavesTheWorkspaceAlone(t *testing.T) {
	f := newFixture(t)
	f.mustClone()
	f.sh("echo 3 > version; rm old; mkdir old; echo new > old/new; chmod +x old/new; ln -s version link; touch build.cache")
	const state = "git rev-parse HEAD; git for-each-ref; git status --porcelain; git count-objects"
	before := f.sh(state)

	plan := f.mustPush(f.request("fix"))
	f.Expect(f.changed(plan)).To(ConsistOf("link", "old", "old/new", "version"))
	f.Expect(plan.Target()).To(Equal("main"))
	f.Expect(f.onRemote("log --format='%H %s by %cn' main..fix")).To(Equal(string(plan.Commit) + " Change by Baton (run run-1)"))
	f.Expect(f.sh(state)).To(Equal(before))
	f.Expect(f.onRemote("rev-parse fix^{tree}")).To(Equal(f.sh("git add -A; git write-tree")))
	f.Expect(f.onRemote("fsck --strict --no-dangling")).To(BeEmpty())
}

func TestPushPublishesTheSnapshotAndNotLaterFiles(t *testing.T) {
	f := newFixture(t)
	f.mustClone()
	f.sh("echo 3 > version")
	request := f.request("fix")
	f.sh("echo 4 > version; touch later; git add -A")
	f.mustPush(request)
	f.Expect(f.onRemote("diff --name-only main fix") + f.onRemote("show fix:version")).To(Equal("version3"))
}

func TestPushWithoutChangesMakesNoBranch(t *testing.T) {
	f := newFixture(t)
	f.mustClone()
	f.Expect(f.mustPush(f.request("fix")).Commit).To(BeEmpty())
	f.Expect(f.onRemote("branch --list fix")).To(BeEmpty())
}

func TestPushCanBeRepeated(t *testing.T) {
	f := newFixture(t)
	f.mustClone()
	f.sh("echo 3 > version")
	first := f.mustPush(f.request("fix")).Commit
	again := f.mustPush(f.request("fix"))
	f.Expect(again.Commit).To(Equal(first))
	f.Expect(again.NewCommits()).To(BeEmpty())

	f.sh("echo 4 > version")
	f.mustPush(f.request("fix"))
	f.Expect(f.onRemote("rev-parse fix^")).To(BeEquivalentTo(first))
	f.Expect(f.onRemote("show fix:version")).To(Equal("4"))
}

func TestPushKeepsAStepsOwnCommitAndTargetsTheBase(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.clone("dev")).To(BeEmpty())
	f.begin()
	head := f.sh("echo 3 > version; GIT_COMMITTER_EMAIL=baton@baton.dev git commit -qam Own; git rev-parse HEAD")
	request := f.request("fix")
	request.Destination.Base = "dev"
	plan := f.mustPush(request)
	f.Expect(plan.Target()).To(Equal("dev"))
	f.Expect(plan.NewCommits()).To(ConsistOf(HaveField("ID", BeEquivalentTo(head))))
	f.Expect(f.onRemote("rev-parse fix")).To(Equal(head))
}

func TestPushRefusals(t *testing.T) {
	for name, c := range map[string]struct{ change, want string }{
		"a nested repository":            {"git init -q vendor; touch vendor/file", "remove their .git: vendor/"},
		"a file with a filter":           {"echo '*.bin filter=lfs' > .gitattributes; echo data > model.bin", "push these files yourself: model.bin"},
		"a file that no snapshot holds":  {"dd if=/dev/null of=huge bs=1048576 seek=101 2>/dev/null", "too large for a snapshot, so ignore them or push them yourself: huge"},
		"an ignored file that is staged": {"git add -f key.cache", "now staged or committed: key.cache"},
		"an ignored file in the history": {
			"git add -f key.cache; git commit -qm Add; git rm -q key.cache; git commit -qm Remove; echo 3 > version",
			"now staged or committed: key.cache",
		},
		"an ignored file in a merge": {
			`git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main; git merge -q --no-ff --no-commit side
			git add -f key.cache; git commit -qm Merge; git rm -q key.cache; git commit -qm Remove; echo 3 > version`,
			"now staged or committed: key.cache",
		},
		"a missing commit": {
			`git commit -q --allow-empty -m Lost; lost=$(git rev-parse HEAD); echo 3 > version; git commit -qam Later
			rm -f .git/objects/$(echo $lost | sed 's|..|&/|')`,
			"not found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Expect(f.clone("")).To(BeEmpty())
			f.sh("echo private > key.cache")
			f.begin()
			refs := f.onRemote("for-each-ref")
			f.sh(c.change)
			f.Expect(f.push(f.request("fix"))).Error().To(errorWith(c.want))
			f.Expect(f.onRemote("for-each-ref")).To(Equal(refs))
		})
	}
}

func TestWhatWasIgnoredAtTheStartIsNotPushed(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.clone("")).To(BeEmpty())
	f.sh("mkdir deps.cache; touch deps.cache/file key.cache; git init -q tool.cache")
	f.begin()
	f.sh("rm .gitignore; touch later.cache")
	f.mustPush(f.request("fix"))
	f.Expect(f.onRemote("ls-tree -r --name-only fix")).To(Equal("later.cache\nold\nversion"))
}

func TestAFileThatAStepUntracksAndIgnoresLeavesTheBranch(t *testing.T) {
	for _, finish := range []string{"true", "git commit -qam Untrack"} {
		t.Run(finish, func(t *testing.T) {
			f := newFixture(t)
			f.mustClone()
			f.sh("git rm -q --cached old; echo old >> .gitignore; echo private > old; " + finish)
			f.mustPush(f.request("fix"))
			f.Expect(f.onRemote("diff --name-status main fix")).To(Equal("M\t.gitignore\nD\told"))
		})
	}
}

func TestAPushNeedsAClone(t *testing.T) {
	f := newFixture(t)
	f.begin()
	f.Expect(f.staging()).Error().To(errorWith("it has no .git directory"))
}

// Each push must have the tree that git itself makes of the step's work, and show only that work.
func TestPushFromAnyKindOfCheckout(t *testing.T) {
	const (
		clone   = "git clone -q app.git workspace; cd workspace; "
		publish = "; git add -A; git commit -qm Prepare; git push -q"
		lfs     = `git config filter.lfs.clean 'tr a-z A-Z'; git config filter.lfs.smudge 'tr A-Z a-z'; echo '*.bin filter=lfs' > .gitattributes; echo data | tee a.bin 'é "c.bin' > b.bin`
	)
	for name, c := range map[string]struct {
		checkout, dir, step string
		want                []string
	}{
		"a subfolder": {checkout: clone + "mkdir sub", dir: "/sub", step: "echo new > new; echo 3 > ../version", want: []string{"sub/new", "version"}},
		"a linked worktree": {
			checkout: "git clone -q app.git first; git -C first worktree add -q -b topic ../workspace; echo private >> first/.git/info/exclude",
			step:     "echo 3 > version; git commit -qam Step; touch new private", want: []string{"new", "version"},
		},
		"a shallow detached checkout": {
			checkout: "git clone -q --depth 1 file://$PWD/app.git workspace; git -C workspace switch -q --detach",
			step:     "echo 3 > version", want: []string{"version"},
		},
		"a shallow checkout of a commit that no branch has": {
			checkout: `git init -q workspace; cd workspace; git remote add origin file://$PWD/../app.git
				git fetch -q --depth 1 origin refs/pull/1/head; git switch -q --detach FETCH_HEAD`,
			step: "touch new", want: []string{"new", "version"},
		},
		"an empty remote": {
			checkout: "rm -rf app.git; git init -q --bare -b main app.git; git clone -q app.git workspace 2>/dev/null",
			step:     "touch first; git add -A; git commit -qm First; touch second", want: []string{"first", "second"},
		},
		"SHA-256": {
			checkout: `rm -rf app.git; git init -q --bare -b main --object-format=sha256 app.git; git init -q -b main --object-format=sha256 workspace
				cd workspace; git remote add origin ../app.git; git config push.default current; touch first` + publish,
			step: "echo 1 > first; git commit -qam Step; touch second", want: []string{"first", "second"},
		},
		"eol=crlf": {
			checkout: clone + `echo '*.bat eol=crlf' > .gitattributes; printf 'a\r\n' | tee a.bat > b.bat` + publish,
			step:     `printf 'b\r\n' | tee -a a.bat > new.bat`, want: []string{"a.bat", "new.bat"},
		},
		"a file that was stored with CRLF": {
			checkout: clone + `printf 'a\r\n' > dos` + publish + "; git config core.autocrlf true",
			step:     `printf 'b\r\n' | tee -a dos > new`, want: []string{"dos", "new"},
		},
		"no file modes": {checkout: clone + "git config core.fileMode false", step: "chmod +x old; echo 3 > version", want: []string{"version"}},
		"a sparse checkout": {
			checkout: clone + "mkdir in out; touch in/a out/b" + publish + "; git sparse-checkout set --sparse-index in",
			step:     "echo 1 > in/a", want: []string{"in/a"},
		},
		"files with a filter": {checkout: clone + lfs + publish, step: "touch -t 200001010000 *.bin; rm b.bin; touch new", want: []string{"b.bin", "new"}},
		"a submodule": {
			checkout: clone + "for name in lib same; do git -c protocol.file.allow=always submodule add -q ../colleague $name; done" + publish,
			step:     "git -C lib checkout -q v1; git add lib", want: []string{"lib"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.workspace.Dir += c.dir
			f.checkOut(c.checkout)
			f.shIn("workspace"+c.dir, c.step)
			f.Expect(f.changed(f.mustPush(f.request("fix")))).To(Equal(c.want))
			f.Expect(f.onRemote("rev-parse fix^{tree}")).To(Equal(f.sh("git add -A 2>/dev/null; git write-tree")))
		})
	}
}

func TestACloneWithLFSPointersOrSHA256(t *testing.T) {
	f := newFixture(t)
	f.shIn(".", `rm -rf app.git colleague; git init -q -b main --object-format=sha256 colleague; cd colleague
		echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 4\n' 0 > a.bin
		git add -A; git commit -qm First; git clone -q --mirror . ../app.git`)
	f.mustClone()
	f.sh("touch new; touch -t 200001010000 a.bin")
	f.Expect(f.changed(f.mustPush(f.request("fix")))).To(Equal([]string{"new"}))

	f.sh("echo changed > a.bin; git rm -q .gitattributes; git commit -qm 'Drop the rule'")
	f.Expect(f.push(f.request("fix"))).Error().To(errorWith("push these files yourself: a.bin"))
	f.Expect(f.clone("")).To(HavePrefix(".baton-earlier/"))
}
