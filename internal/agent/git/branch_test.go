package git_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/git"
)

// commitAsPerson adds the file "theirs" to a branch of the remote, and returns the short id of the commit.
func (f *fixture) commitAsPerson(branch string) string {
	return f.shIn("colleague", fmt.Sprintf(`git fetch -q ../app.git %s; git switch -q --detach FETCH_HEAD; echo more >> theirs; git add -A
		git commit -qm Theirs; git push -q ../app.git HEAD:%[1]s; git rev-parse --short=12 HEAD`, branch))
}

func (f *fixture) runFrom(base, step, branch string) error { return f.runJob("", base, step, branch) }

func (f *fixture) runJob(job, base, step, branch string) error {
	f.Expect(f.clone(base)).Error().NotTo(HaveOccurred())
	f.begin()
	f.sh(step)
	request := f.request(branch)
	request.Destination.Base, request.Job = base, job
	_, err := f.push(request)
	return err
}

func TestAPersonsCommitIsKeptHoweverFarBack(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.runFrom("main", "touch first", "pr")).To(Succeed())
	theirs := f.commitAsPerson("pr")
	refusal := errorWith(theirs + ` "Theirs" by Ada <ada@example.com>`)
	f.Expect(f.runFrom("main", "touch second", "pr")).To(refusal)

	f.Expect(f.runFrom("pr", "touch second", "pr")).To(Succeed())
	f.Expect(f.runFrom("main", "touch third", "pr")).To(refusal)

	f.Expect(f.runFrom("main", "git switch -q pr; touch fourth; git add -A; git commit -qm Step", "pr")).To(Succeed())
	f.Expect(f.runFrom("main", "touch fifth", "pr")).To(refusal)
	f.Expect(f.onRemote("diff --name-only main pr")).To(Equal("first\nfourth\nsecond\ntheirs"))
}

func TestARunReplacesOnlyTheWorkOfItsOwnJob(t *testing.T) {
	const commitAsInAPod = "; git add -A; GIT_COMMITTER_EMAIL=" + git.Email + " git commit -qm Step"
	for name, c := range map[string]struct{ job, finish string }{
		"an issue": {"issue", ""}, "an issue whose steps commit": {"issue", commitAsInAPod}, "a nightly run": {"", commitAsInAPod},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			refusal := errorWith("it was made for another request")
			f.Expect(f.runJob(c.job, "main", "touch first"+c.finish, "pr")).To(Succeed())
			f.Expect(f.runJob("comment", "main", "touch other", "pr")).To(refusal)
			f.Expect(f.runJob(c.job, "main", "touch second", "pr")).To(Succeed())
			f.Expect(f.runJob("review", "pr", "touch followup"+c.finish, "pr")).To(Succeed())
			f.Expect(f.runJob(c.job, "main", "touch third", "pr")).To(refusal)
			f.Expect(f.onRemote("diff --name-only main pr")).To(Equal("followup\nsecond"))
		})
	}
}

func TestAFollowUpOnADetachedHeadKeepsAnothers(t *testing.T) {
	f := newFixture(t)
	followUp := func(file string) error {
		f.checkOut("rm -rf workspace; git clone -q app.git workspace; git -C workspace switch -q --detach " + f.onRemote("rev-parse before"))
		f.sh("touch " + file)
		request := f.request("dev")
		request.Job, request.FollowsUp = "check", true
		_, err := f.push(request)
		return err
	}
	f.onRemote("tag before dev")
	f.Expect(followUp("first")).To(Succeed())
	f.Expect(followUp("second")).To(errorWith("by Baton (run run-1)"))
}

func TestANightlyRunKeepsItsBranchUpToDate(t *testing.T) {
	f := newFixture(t)
	for night, finish := range []string{"git add -A; git commit -qm Step", "git add -A; git commit -qm Step; echo more >> night", "true", "true"} {
		f.Expect(f.runFrom("main", fmt.Sprintf("echo %d > night; %s", night, finish), "nightly")).To(Succeed())
		f.Expect(f.onRemote("diff --name-only main nightly")).To(Equal("night"))
		f.Expect(f.onRemote("show nightly:night")).To(HavePrefix(fmt.Sprint(night)))
		f.commitAsPerson("main")
	}
}

func TestANightlyRunInAShallowCheckout(t *testing.T) {
	f := newFixture(t)
	for night := range 2 {
		f.checkOut("rm -rf workspace; git clone -q --depth 1 file://$PWD/app.git workspace")
		f.sh(fmt.Sprintf("echo %d > night", night))
		f.mustPush(f.request("nightly"))
		f.Expect(f.onRemote("diff --name-only main nightly")).To(Equal("night"))
		f.commitAsPerson("main")
		f.commitAsPerson("main")
	}
}

func TestTheUsersOwnCommitsAreNotASteps(t *testing.T) {
	f := newFixture(t)
	f.checkOut("git clone -q app.git workspace; cd workspace; touch mine; git add -A; git commit -qm Mine")
	f.sh("touch step; git add -A; git commit -qm Step")
	f.mustPush(f.request("fix"))

	f.checkOut("git -C workspace reset -q --hard origin/main")
	f.sh("touch other")
	f.Expect(f.push(f.request("fix"))).Error().To(errorWith(`"Mine" by Ada`))
}

func TestWhatIsInTheBaseIsReplacedOnlyByItsOwnRun(t *testing.T) {
	f := newFixture(t)
	f.mustClone()
	f.sh("touch step; git add -A; git commit -qm Step; touch rest")
	f.mustPush(f.request("main"))

	f.sh("git reset -q --hard origin/main; rm rest; touch corrected")
	resumed := f.request("main")
	resumed.Run = "successor"
	other := resumed
	other.History = "other"
	f.Expect(f.push(other)).Error().To(errorWith("by Baton (run run-1)"))
	f.onRemote("branch merged main")
	other.Branch = "merged"
	f.Expect(f.push(other)).Error().To(errorWith("by Baton (run run-1)"))

	f.mustPush(resumed)
	f.Expect(f.onRemote("diff --name-only v1 main")).To(Equal("corrected\nversion"))
}

func TestWorkThatGoesOnFromTheBranchShowsWhatItUndoes(t *testing.T) {
	f := newFixture(t)
	f.onRemote("branch pr main")
	f.commitAsPerson("pr")
	f.mustClone()
	f.sh("git switch -q pr; rm theirs; touch new")
	f.Expect(f.changed(f.mustPush(f.request("pr")))).To(Equal([]string{"new", "theirs"}))
}
