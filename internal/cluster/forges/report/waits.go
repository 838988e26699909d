package report

import (
	"cmp"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/cluster/forges/commands"
	"baton.dev/baton/internal/cluster/forges/markdown"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/protocol"
)

// These keep a comment well below GitHub's 65,536 characters, where a cut could open a block of code.
const (
	// detailedWaits is how many are shown at a time.
	detailedWaits = 5
	// The waits share these numbers of bytes.
	messageRoom, listRoom, diffRoom = 6_000, 4_000, 24_000
)

func (p page) waitIDs() (ids []int32) {
	for _, wait := range p.run.Status.Waits {
		if subject.IsLive(p.run) {
			ids = append(ids, wait.ID)
		}
	}
	return ids
}

func (p page) waits() (paragraphs []string) {
	open := len(p.waitIDs())
	shown := min(open, detailedWaits)
	for i := range shown {
		wait := &p.run.Status.Waits[i]
		paragraphs = append(paragraphs, title(wait), markdown.Block("text", clip.Middle(cmp.Or(p.messages[wait.ID], wait.Message), messageRoom/shown)))
		if review := p.reviews[wait.ID]; review != nil {
			paragraphs = append(paragraphs, p.review(review, wait, shown)...)
		} else if wait.Review != "" {
			paragraphs = append(paragraphs, "The changes are not shown here. "+p.diffHint(wait))
		}
		paragraphs = append(paragraphs, p.instruction(wait))
	}
	if open > shown {
		paragraphs = append(paragraphs, fmt.Sprintf("%d more waits are shown as these are answered.", open-shown))
	}
	return paragraphs
}

func title(wait *v1.Wait) string {
	place := markdown.Span(strings.TrimSpace(string(wait.Path) + " " + wait.Item))
	switch wait.Reason {
	case v1.ReasonQuestion:
		return "#### " + place + " has a question"
	case v1.ReasonBudgetLow:
		return "#### The budget is low"
	}
	return "#### " + place + " needs approval"
}

// instruction names only the approvers on this forge, since the others are users of the cluster.
func (p page) instruction(wait *v1.Wait) string {
	prefix := v1.ForgeUser(subject.EventOf(p.run).Forge, "")
	var logins []string
	for _, approver := range wait.Approvers {
		if login, found := strings.CutPrefix(approver, prefix); found {
			logins = append(logins, login)
		}
	}
	if len(wait.Approvers) > 0 && len(logins) == 0 {
		return "Its approvers decide on the cluster, so a comment cannot."
	}
	text := fmt.Sprintf("Comment %s or %s.", commands.Exact(commands.Consent(wait), p.run, wait), commands.Exact(commands.Reject, p.run, wait))
	if len(logins) > 0 {
		text += " Approvers: " + markdown.Span(strings.Join(logins, ", ")) + "."
	}
	if wait.Deadline != nil {
		text += " The wait ends at " + wait.Deadline.UTC().Format("2006-01-02 15:04") + " UTC."
	}
	return text
}

// review says so wherever it leaves something out, since an approval covers that too.
func (p page) review(review *protocol.Reviewed, wait *v1.Wait, shares int) (paragraphs []string) {
	var list, diff strings.Builder
	complete := review.Missing == "" && review.Unlisted == 0
	if push := review.Push; push != nil {
		paragraphs = append(paragraphs, "This would be pushed to the branch "+markdown.Span(push.Branch)+":")
		for _, commit := range push.Commits {
			fmt.Fprintf(&list, "commit: %s\n", clip.Line(commit.Subject, 200))
		}
		for _, path := range push.OnlyInCommits {
			fmt.Fprintf(&list, "only in the commits, and not in the diff: %s\n", path)
		}
	}
	for _, file := range review.Files {
		fmt.Fprintf(&list, "%s +%d -%d\n", file.Path, file.Added, file.Deleted)
		if file.Diff.TooLarge || strings.Contains(file.Diff.Text, "\nGIT binary patch\n") || diff.Len()+len(file.Diff.Text) > diffRoom/shares {
			complete = false
		} else {
			diff.WriteString(file.Diff.Text)
		}
	}
	if list.Len() > 0 {
		paragraphs = append(paragraphs, markdown.Block("text", clip.Middle(list.String(), listRoom/shares)))
	} else if complete {
		paragraphs = append(paragraphs, "No file has changed.")
	}
	if diff.Len() > 0 {
		paragraphs = append(paragraphs, markdown.Block("diff", diff.String()))
	}
	if !complete || list.Len() > listRoom/shares {
		paragraphs = append(paragraphs, "**This is not the whole change.** "+p.diffHint(wait))
	}
	return paragraphs
}

func (p page) diffHint(wait *v1.Wait) string {
	return markdown.Span(fmt.Sprintf("baton diff -n %s %s --wait %d", p.run.Namespace, p.run.Name, wait.ID)) + " shows more."
}
