package git_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPushDoesNotDropChangesInsideASubmodule(t *testing.T) {
	const (
		allow    = "git -c protocol.file.allow=always "
		populate = allow + "submodule -q update --init --recursive; "
		library  = `git init -q -b main inner; cd inner; echo 1 > deep; git add -A; git commit -qm Inner; cd ..
			git init -q -b main library; cd library; echo 1 > code; git add -A; git commit -qm First; git tag v1
			echo 2 > code; echo line > run.bat; printf '*.bat eol=crlf\n' > .gitattributes; echo '*.o' > .gitignore
			printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 4\n' 3a6eb0790f39ac87c94f3856b2dd2c5d110e6811602261a9a923d3bb23adc8b7 > model
			` + allow + `submodule -q add "$PWD/../inner" inner; git add -A; git commit -qm Second; cd ..
			git clone -q app.git setup; cd setup; ` + allow + `submodule -q add "$PWD/../library" lib; git commit -qm Library; git push -q`
		ignore = "git config -f .gitmodules submodule.lib.ignore "
		// embedded has its .git in the working tree, as in a private copy.
		embedded = `git clone -q "$(git config -f .gitmodules submodule.lib.url)" lib; `
		third    = "cd lib; echo 3 > code; git commit -qam Third; cd ..; git add lib; "
		changed  = "stage the submodule: "
		unpushed = "push it there first: lib"
	)
	for name, c := range map[string]struct{ before, step, refused string }{
		"an edit":                               {before: populate, step: "echo 3 > lib/code", refused: changed + "lib/code"},
		"a new file and a removed one":          {before: populate, step: "touch lib/new; rm lib/code", refused: changed + "lib/code, lib/new"},
		"an edit after a step's checkout":       {step: populate + "echo 3 > lib/code; echo 2 > lib/inner/deep", refused: changed + "lib/code, lib/inner/deep"},
		"a file where nothing is checked out":   {step: "touch lib/new", refused: changed + "lib/new"},
		"another commit that is not staged":     {before: populate, step: "cd lib; echo 3 > code; git commit -qam Third", refused: changed + "lib/code"},
		"a changed file of Git LFS":             {step: populate + "printf other > lib/model", refused: changed + "lib/model"},
		"an edit where new files do not count":  {before: populate + ignore + "untracked; git add .gitmodules", step: "touch lib/new; echo 3 > lib/code", refused: changed + "lib/code"},
		"a commit that exists only here":        {before: populate, step: third, refused: unpushed},
		"a commit of the step's that names one": {before: embedded, step: third + "git commit -qm Bump", refused: unpushed},

		"a commit that is pushed there":       {before: populate, step: third + "git -C lib push -q origin HEAD:refs/heads/fix"},
		"a commit that has only been fetched": {before: populate, step: third + "cd lib; git push -q origin HEAD:refs/pull/1; git fetch -q origin refs/pull/1"},
		"a commit that is not checked out":    {step: "git update-index --cacheinfo 160000,$(git rev-parse HEAD),lib"},
		"an embedded one at another commit":   {before: embedded, step: "git -C lib checkout -q v1; git add lib"},
		"a step's checkout":                   {step: populate + "printf data > lib/model"},
		"another commit that is staged":       {before: populate, step: "git -C lib checkout -q v1; rm -rf lib/inner; git add lib"},
		"a file that is ignored there":        {before: populate, step: "touch lib/code.o"},
		"an edit from before the run":         {before: populate + "echo 3 > lib/code", step: "true"},
		"a submodule that is put away":        {before: populate, step: "git submodule -q deinit lib"},
		"an edit where no change counts":      {before: populate + ignore + "dirty; git add .gitmodules", step: "echo 3 > lib/code"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.shIn(".", library)
			f.Expect(f.clone("")).To(BeEmpty())
			f.sh(c.before)
			f.begin()
			f.sh("echo 3 > version; " + c.step)
			_, err := f.push(f.request("fix"))
			if c.refused == "" {
				f.Expect(err).NotTo(HaveOccurred())
				f.Expect(f.onRemote("show fix:version")).To(Equal("3"))
			} else {
				f.Expect(err).To(MatchError(HaveSuffix(c.refused)))
				f.Expect(f.onRemote("branch --list fix")).To(BeEmpty())
			}
		})
	}
}
