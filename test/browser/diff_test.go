//go:build browser

package browser

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// review opens a run that waits for the approval of a review.
func (f *fixture) review(review *protocol.Reviewed) *page {
	a := &archive{stored: map[v1.Ref][]byte{}}
	ref := f.store(a, &records.Record{Attempt: &records.Attempt{ID: 1, Result: protocol.Result{Review: review}}})
	return f.approval(a, v1.Wait{Review: ref})
}

// approval opens a run that waits for an approval, which shows the records that wait names.
func (f *fixture) approval(a *archive, wait v1.Wait) *page {
	wait.ID, wait.Reason, wait.Path, wait.Message = 1, v1.ReasonApproval, "publish", "Publish this?"
	a.object = &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: "review", CreationTimestamp: metav1.Now()}, Status: v1.WorkflowRunStatus{
		Phase: v1.PhaseWaiting, Waits: []v1.Wait{wait},
	}}
	p := f.serve(a)
	p.click(".run-list a", "review")
	return p
}

func changed(path, hunk string) protocol.ReviewedFile {
	return protocol.ReviewedFile{Path: path, Diff: protocol.Diff{Text: fmt.Sprintf("diff --git a/%s b/%[1]s\n%s", path, hunk)}}
}

func TestAReviewHidesNothing(t *testing.T) {
	p := newFixture(t).review(&protocol.Reviewed{
		Files: []protocol.ReviewedFile{
			changed("auth.go", "old mode 100644\nnew mode 100755\n@@ -7,2 +7,4 @@\n func allowed() bool {\n--- old\n+\tok\r+fake\x1b[2K\n+\t/*\u202e admin\u200b*/ <img src=x>\n+"+strings.Repeat(" ", 300)+"far()\n"),
			changed("logo.png", "GIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n"),
			{Path: "data/" + strings.Repeat("long", 40), Diff: protocol.Diff{TooLarge: true}, Added: 90_000},
		},
		Push: &protocol.PushPreview{Remote: "https://git.example/team/app.git", Branch: "baton/fix\u202e", OnlyInCommits: []string{".env"}, Commits: []protocol.Commit{
			{ID: strings.Repeat("3f", 20), Author: "Ann <ann@example.com>", Subject: "Add the check"}, {Subject: "Fix the login"},
		}},
	})
	p.see(".push", `Remotehttps://git.example/team/app.gitBranchbaton/fix\u202e2 commits3f3f3f3f3f Add the check`)
	p.see(".wait button", "Approve")
	p.see(".wait .meta", "new mode 100755")
	p.see(".wait .removed", "8--- old")
	p.see(".wait .added", `ok\r+fake\u001b[2K`)
	p.see(".wait .added", `/*\u202e admin\u200b*/ <img src=x>`)
	p.see(".wait .notice", "too large to store:data/long")
	p.see(".wait .notice", "contents are not shown:logo.png")
	p.see(".wait .notice", "the diff does not show:.env")
	await[bool](p, `[...document.querySelectorAll(".diff-line, .diff-files")].every(e => e.scrollWidth <= e.clientWidth)`)
	p.look("review")

	p.click(".diff-file > button", "auth.go")
	if n := p.count(".wait .added"); n > 0 {
		t.Errorf("a folded file shows %d lines", n)
	}
}

func TestWhatCannotBeReadCanOnlyBeRejected(t *testing.T) {
	for notice, wait := range map[string]v1.Wait{
		"The changes cannot be shown":    {Review: records.AttemptRef(1)},
		"The whole text cannot be shown": {MessageRef: records.AttemptRef(1)},
	} {
		t.Run(notice, func(t *testing.T) {
			f := newFixture(t)
			f.refused = true
			p := f.approval(&archive{}, wait)
			p.see(".wait .notice", notice)
			p.see(".wait button", "Reject")
			if p.count(".wait button[name=Approve]:disabled") != 1 {
				t.Error("Approve can be pressed")
			}
		})
	}
}

func TestThePageDoesNotGrowWithADiff(t *testing.T) {
	files := []protocol.ReviewedFile{changed("long.txt", "@@ -0,0 +1,50000 @@\n"+strings.Repeat("+line\n", 50_000))}
	for i := 1; i < 5000; i++ {
		files = append(files, changed(fmt.Sprintf("pkg/file%d.go", i), "@@ -0,0 +1,20 @@\n"+strings.Repeat(fmt.Sprintf("+text %d\n", i), 20)))
	}
	p := newFixture(t).review(&protocol.Reviewed{Files: files})
	p.see(".diff-head", "5,000 files changed+149,980")
	p.look("large-review")
	if n := p.count("*"); n > 5000 {
		t.Errorf("the page has %d elements", n)
	}
	p.click(".diff-file .diff-more button", "Show more")
	p.see(".diff-more", "49,001 more lines")
	p.click(".diff-files > .diff-more button", "Show more")
	p.see(".diff-more", "4,800 more files")
	p.fill(".diff-head input", "file4999")
	p.see(".wait .added", "text 4999")
}

func TestWhatAResumeTookOutAndAnUnapprovedPushAreShown(t *testing.T) {
	f := newFixture(t)
	f.repository(map[string]string{"note": "old\n"})
	git := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q --bare "$0"; git remote add origin "$0"; git push -q origin HEAD
		git config user.name t; git config user.email t@example.com`, f.home+"/remote.git")
	git.Dir = f.dir
	f.must(git.Run())
	f.baton(1, "run", f.flow("retry", `
steps:
- {name: work, run: 'echo new >> note; test -e "$HOME/ready"'}
- {name: publish, push: {branch: out, message: Reword}}`))
	f.write("ready", "")
	p := f.open()
	p.click(".run-list a", "retry")
	p.click(".heading button", "Resume")
	p.click("dialog button", "Start the new run")
	p.see(".notices .notice", "Step 'publish': nobody approved")
	p.see(".notices .notice", "Took out the changes to note")
	p.click(".canvas button", "All changes")
	p.see(".inspector .diff-head", "1 file changed+1")
	p.look("restored")
}
