package github

import (
	"context"
	"iter"
	"net/http"

	gh "github.com/google/go-github/v93/github"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// comment is one on an issue or on a line.
type comment interface {
	GetID() int64
	GetHTMLURL() string
	GetUser() *gh.User
	GetBody() string
}

func posted(c comment) forge.Posted { return forge.Posted{ID: c.GetID(), URL: c.GetHTMLURL()} }

func notes[C comment](ctx context.Context, a *api, path string, list func(repository) iter.Seq2[C, error]) iter.Seq2[forge.Note, error] {
	return func(yield func(forge.Note, error) bool) {
		_, err := in(ctx, a, path, func(r repository) (any, error) {
			for c, err := range list(r) {
				if err != nil || !yield(forge.Note{Posted: posted(c), Author: c.GetUser().GetLogin(), Body: c.GetBody()}, nil) {
					return nil, err
				}
			}
			return nil, nil
		})
		if err != nil {
			yield(forge.Note{}, err)
		}
	}
}

func (a *api) Comments(ctx context.Context, subject v1.Subject) iter.Seq2[forge.Note, error] {
	return notes(ctx, a, subject.Repository, func(r repository) iter.Seq2[*gh.IssueComment, error] {
		return r.Issues.ListCommentsIter(ctx, r.owner, r.name, int(subject.Number), &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{PerPage: pageSize}})
	})
}

func (a *api) LineComments(ctx context.Context, subject v1.Subject, _ string) iter.Seq2[forge.Note, error] {
	return notes(ctx, a, subject.Repository, func(r repository) iter.Seq2[*gh.PullRequestComment, error] {
		return r.lineComments(ctx, subject.Number)
	})
}

func (r repository) lineComments(ctx context.Context, number int64) iter.Seq2[*gh.PullRequestComment, error] {
	return r.PullRequests.ListCommentsIter(ctx, r.owner, r.name, int(number), &gh.PullRequestListCommentsOptions{ListOptions: gh.ListOptions{PerPage: pageSize}})
}

func (a *api) CreateComment(ctx context.Context, subject v1.Subject, body string) (forge.Posted, error) {
	return in(ctx, a, subject.Repository, func(r repository) (forge.Posted, error) {
		created, _, err := r.Issues.CreateComment(ctx, r.owner, r.name, int(subject.Number), gh.IssueCommentRequest{Body: body})
		return posted(created), err
	})
}

func (a *api) EditComment(ctx context.Context, subject v1.Subject, id int64, body string) (forge.Posted, error) {
	return in(ctx, a, subject.Repository, func(r repository) (forge.Posted, error) {
		edited, _, err := r.Issues.UpdateComment(ctx, r.owner, r.name, id, gh.IssueCommentRequest{Body: body})
		return posted(edited), err
	})
}

func (a *api) CreateLineComments(ctx context.Context, subject v1.Subject, sha string, lines []v1.LineComment) ([]v1.LineComment, error) {
	return in(ctx, a, subject.Repository, func(r repository) ([]v1.LineComment, error) { return r.review(ctx, subject.Number, sha, lines) })
}

// review posts one review, so that people are notified once. GitHub refuses all of it for one line
// outside the diff and does not say which, so then each half is tried apart.
func (r repository) review(ctx context.Context, number int64, sha string, lines []v1.LineComment) (refused []v1.LineComment, _ error) {
	review := &gh.PullRequestReviewRequest{Event: new("COMMENT"), Body: new("")}
	if sha != "" {
		review.CommitID = &sha
	}
	for _, line := range lines {
		review.Comments = append(review.Comments, &gh.DraftReviewComment{Path: &line.Path, Line: new(int(line.Line)), Side: new("RIGHT"), Body: &line.Body})
	}
	if _, _, err := r.PullRequests.CreateReview(ctx, r.owner, r.name, int(number), review); statusOf(err) != http.StatusUnprocessableEntity {
		return nil, err
	}
	if len(lines) <= 1 {
		return lines, nil
	}
	for _, half := range [][]v1.LineComment{lines[:len(lines)/2], lines[len(lines)/2:]} {
		rest, err := r.review(ctx, number, sha, half)
		if err != nil {
			return nil, err
		}
		refused = append(refused, rest...)
	}
	return refused, nil
}
