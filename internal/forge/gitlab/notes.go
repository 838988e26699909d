package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

func (a *api) page(subject v1.Subject) string {
	kind := "issues"
	if subject.PullRequest {
		kind = "merge_requests"
	}
	return fmt.Sprintf("%s/%s/-/%s/%d", a.site, subject.Repository, kind, subject.Number)
}

func (a *api) posted(subject v1.Subject, note *gl.Note, err error) (forge.Posted, error) {
	if err != nil {
		return forge.Posted{}, named(err, a.page(subject))
	}
	return forge.Posted{ID: note.ID, URL: fmt.Sprintf("%s#note_%d", a.page(subject), note.ID)}, nil
}

// listNotes reads a page of a subject's notes, the newest first.
func (a *api) listNotes(ctx context.Context, subject v1.Subject, page gl.PaginationOptionFunc) ([]*gl.Note, *gl.Response, error) {
	if subject.PullRequest {
		return a.Notes.ListMergeRequestNotes(subject.Repository, subject.Number, &gl.ListMergeRequestNotesOptions{ListOptions: fullPages}, gl.WithContext(ctx), page)
	}
	return a.Notes.ListIssueNotes(subject.Repository, subject.Number, &gl.ListIssueNotesOptions{ListOptions: fullPages}, gl.WithContext(ctx), page)
}

func (a *api) notes(ctx context.Context, subject v1.Subject, onLines bool) iter.Seq2[forge.Note, error] {
	return func(yield func(forge.Note, error) bool) {
		for note, err := range gl.Scan2(func(page gl.PaginationOptionFunc) ([]*gl.Note, *gl.Response, error) {
			return a.listNotes(ctx, subject, page)
		}) {
			posted, err := a.posted(subject, note, err)
			if err != nil {
				yield(forge.Note{}, err)
				return
			}
			if !note.System && (note.Type == gl.DiffNote) == onLines && !yield(forge.Note{Posted: posted, Author: note.Author.Username, Body: note.Body}, nil) {
				return
			}
		}
	}
}

func (a *api) Comments(ctx context.Context, subject v1.Subject) iter.Seq2[forge.Note, error] {
	return a.notes(ctx, subject, false)
}

func (a *api) LineComments(ctx context.Context, subject v1.Subject, _ string) iter.Seq2[forge.Note, error] {
	return a.notes(ctx, subject, true)
}

func (a *api) CreateComment(ctx context.Context, subject v1.Subject, body string) (forge.Posted, error) {
	if subject.PullRequest {
		note, _, err := a.Notes.CreateMergeRequestNote(subject.Repository, subject.Number, &gl.CreateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
		return a.posted(subject, note, err)
	}
	note, _, err := a.Notes.CreateIssueNote(subject.Repository, subject.Number, &gl.CreateIssueNoteOptions{Body: &body}, gl.WithContext(ctx))
	return a.posted(subject, note, err)
}

func (a *api) EditComment(ctx context.Context, subject v1.Subject, id int64, body string) (forge.Posted, error) {
	if subject.PullRequest {
		note, _, err := a.Notes.UpdateMergeRequestNote(subject.Repository, subject.Number, id, &gl.UpdateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
		return a.posted(subject, note, err)
	}
	note, _, err := a.Notes.UpdateIssueNote(subject.Repository, subject.Number, id, &gl.UpdateIssueNoteOptions{Body: &body}, gl.WithContext(ctx))
	return a.posted(subject, note, err)
}

// newestVersion is the newest state of a merge request's diff that fits, or nil.
func (a *api) newestVersion(ctx context.Context, subject v1.Subject, fits func(*gl.MergeRequestDiffVersion) bool) (*gl.MergeRequestDiffVersion, error) {
	for version, err := range gl.Scan2(func(page gl.PaginationOptionFunc) ([]*gl.MergeRequestDiffVersion, *gl.Response, error) {
		return a.MergeRequests.GetMergeRequestDiffVersions(subject.Repository, subject.Number, nil, gl.WithContext(ctx), page)
	}) {
		if err != nil || fits(version) {
			return version, named(err, a.page(subject))
		}
	}
	return nil, nil
}

func (a *api) CreateLineComments(ctx context.Context, subject v1.Subject, sha string, lines []v1.LineComment) (refused []v1.LineComment, _ error) {
	version, err := a.newestVersion(ctx, subject, func(v *gl.MergeRequestDiffVersion) bool { return sha == "" || v.HeadCommitSHA == sha })
	if version == nil {
		return lines, err
	}
	if version, _, err = a.MergeRequests.GetSingleMergeRequestDiffVersion(subject.Repository, subject.Number, version.ID, nil, gl.WithContext(ctx)); err != nil {
		return nil, named(err, a.page(subject))
	}
	for _, line := range lines {
		position := positionOf(version, line)
		if position == nil {
			refused = append(refused, line)
			continue
		}
		_, _, err := a.Discussions.CreateMergeRequestDiscussion(subject.Repository, subject.Number,
			&gl.CreateMergeRequestDiscussionOptions{Body: &line.Body, Position: position}, gl.WithContext(ctx))
		if isBadRequest(err) {
			refused = append(refused, line)
		} else if err != nil {
			return nil, err
		}
	}
	return refused, nil
}

// positionOf is nil if the merge request has no lines of that file.
func positionOf(version *gl.MergeRequestDiffVersion, line v1.LineComment) *gl.PositionOptions {
	i := slices.IndexFunc(version.Diffs, func(diff *gl.Diff) bool { return diff.NewPath == line.Path && !diff.DeletedFile })
	if i < 0 {
		return nil
	}
	diff := version.Diffs[i]
	position := &gl.PositionOptions{
		PositionType: new("text"), BaseSHA: &version.BaseCommitSHA, StartSHA: &version.StartCommitSHA, HeadSHA: &version.HeadCommitSHA,
		OldPath: new(cmp.Or(diff.OldPath, diff.NewPath)), NewPath: &diff.NewPath, NewLine: new(int64(line.Line)),
	}
	// GitLab finds a line that did not change only by both its numbers.
	if old := oldLine(diff.Diff, int64(line.Line)); old > 0 && !diff.NewFile {
		position.OldLine = &old
	}
	return position
}

// oldLine is the number that a line of the new file had before a diff, or zero if the diff adds it.
func oldLine(hunks string, line int64) int64 {
	before, after := int64(1), int64(1)
	for text := range strings.Lines(hunks) {
		switch text[0] {
		case '@':
			var start int64
			_, rest, _ := strings.Cut(text, "+")
			_, _ = fmt.Sscanf(rest, "%d", &start)
			skipped := max(min(start, line)-after, 0)
			if before, after = before+skipped, after+skipped; line < start {
				return before
			}
		case '-':
			before++
		case '+':
			if after == line {
				return 0
			}
			after++
		case ' ':
			if after == line {
				return before
			}
			before, after = before+1, after+1
		}
	}
	return before + line - after
}
