package gitea

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

func (a *api) Comments(ctx context.Context, subject v1.Subject) iter.Seq2[forge.Note, error] {
	return func(yield func(forge.Note, error) bool) {
		r := a.open(ctx, subject.Repository)
		// This list has no pages.
		comments, err := answer(r.ListIssueComments(r.owner, r.name, subject.Number, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: -1}}))
		if statusOf(err) == http.StatusInternalServerError {
			// That is also its answer for an issue that does not exist, for which no wait helps.
			if _, missing := answer(r.GetIssue(r.owner, r.name, subject.Number)); missing != nil {
				err = missing
			}
		}
		if err != nil {
			yield(forge.Note{}, err)
			return
		}
		for _, comment := range comments {
			if !yield(forge.Note{Posted: forge.Posted{ID: comment.ID, URL: comment.HTMLURL}, Author: loginOf(comment.Poster), Body: comment.Body}, nil) {
				return
			}
		}
	}
}

func (a *api) CreateComment(ctx context.Context, subject v1.Subject, body string) (forge.Posted, error) {
	r := a.open(ctx, subject.Repository)
	return postedComment(r.CreateIssueComment(r.owner, r.name, subject.Number, sdk.CreateIssueCommentOption{Body: body}))
}

func (a *api) EditComment(ctx context.Context, subject v1.Subject, id int64, body string) (forge.Posted, error) {
	r := a.open(ctx, subject.Repository)
	return postedComment(r.EditIssueComment(r.owner, r.name, id, sdk.EditIssueCommentOption{Body: body}))
}

func postedComment(comment *sdk.Comment, response *sdk.Response, err error) (forge.Posted, error) {
	if _, err := answer(comment, response, err); err != nil {
		return forge.Posted{}, err
	}
	return forge.Posted{ID: comment.ID, URL: comment.HTMLURL}, nil
}

func (a *api) LineComments(ctx context.Context, subject v1.Subject, login string) iter.Seq2[forge.Note, error] {
	return func(yield func(forge.Note, error) bool) {
		r := a.open(ctx, subject.Repository)
		comments, err := r.lineCommentsOf(subject.Number, login)
		if err != nil {
			yield(forge.Note{}, err)
		}
		for _, comment := range comments {
			if !yield(forge.Note{Posted: forge.Posted{ID: comment.ID, URL: comment.HTMLURL}, Author: loginOf(comment.Reviewer), Body: comment.Body}, nil) {
				return
			}
		}
	}
}

// lineCommentsOf lists those that someone has published.
func (r repo) lineCommentsOf(number int64, login string) ([]*sdk.PullReviewComment, error) {
	reviews, err := r.reviewsBy(number, login)
	if err != nil {
		return nil, err
	}
	var all []*sdk.PullReviewComment
	for _, review := range reviews {
		if review.State != sdk.ReviewStatePending && review.CodeCommentsCount > 0 {
			comments, err := answer(r.ListPullReviewComments(r.owner, r.name, number, review.ID))
			if err != nil {
				return nil, err
			}
			all = append(all, comments...)
		}
	}
	return all, nil
}

// reviewsBy lists someone's reviews, the oldest first.
func (r repo) reviewsBy(number int64, login string) ([]*sdk.PullReview, error) {
	var reviews []*sdk.PullReview
	for review, err := range pages(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return r.ListPullReviews(r.owner, r.name, number, sdk.ListPullReviewsOptions{ListOptions: page})
	}) {
		if err != nil {
			return nil, err
		}
		if strings.EqualFold(loginOf(review.Reviewer), login) {
			reviews = append(reviews, review)
		}
	}
	return reviews, nil
}

// CreateLineComments posts one review. Gitea takes a comment on any path, but shows it beside the
// code only in a file that the pull request changes.
func (a *api) CreateLineComments(ctx context.Context, subject v1.Subject, sha string, lines []v1.LineComment) ([]v1.LineComment, error) {
	r := a.open(ctx, subject.Repository)
	changed, err := r.changedFiles(subject.Number)
	if err != nil {
		return nil, err
	}
	var refused []v1.LineComment
	review := sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, CommitID: sha}
	for _, line := range lines {
		if changed[line.Path] {
			review.Comments = append(review.Comments, sdk.CreatePullReviewComment{Path: line.Path, NewLineNum: int64(line.Line), Body: line.Body})
		} else {
			refused = append(refused, line)
		}
	}
	if len(review.Comments) == 0 {
		return lines, nil
	}
	a.reviewing.Lock()
	defer a.reviewing.Unlock()
	if dropped, err := r.dropDraft(subject.Number); !dropped {
		return lines, err
	}
	_, err = answer(r.CreatePullReview(r.owner, r.name, subject.Number, review))
	if status := statusOf(err); status == http.StatusInternalServerError || status == http.StatusUnprocessableEntity {
		// Gitea has failed on a line, or on a commit that is gone, and has kept the earlier lines in a draft.
		_, err = r.dropDraft(subject.Number)
		return lines, err
	}
	return refused, err
}

func (r repo) changedFiles(number int64) (map[string]bool, error) {
	changed := map[string]bool{}
	for file, err := range pages(func(page sdk.ListOptions) ([]*sdk.ChangedFile, *sdk.Response, error) {
		return r.ListPullRequestFiles(r.owner, r.name, number, sdk.ListPullRequestFilesOptions{ListOptions: page})
	}) {
		if err != nil {
			return nil, err
		}
		changed[file.Filename] = file.Status != "deleted"
	}
	return changed, nil
}

// dropDraft deletes what a failed try has left, since the next review would publish it. It reports
// false for a draft that a person has written with the same account, which must stay as it is.
func (r repo) dropDraft(number int64) (bool, error) {
	self, err := answer(r.GetMyUserInfo())
	if err != nil {
		return false, err
	}
	reviews, err := r.reviewsBy(number, self.UserName)
	i := slices.IndexFunc(reviews, func(review *sdk.PullReview) bool { return review.State == sdk.ReviewStatePending })
	if i < 0 {
		return err == nil, err
	}
	comments, err := answer(r.ListPullReviewComments(r.owner, r.name, number, reviews[i].ID))
	if err != nil || reviews[i].Body != "" || slices.ContainsFunc(comments, func(c *sdk.PullReviewComment) bool { return forge.WithoutMarker(c.Body) == c.Body }) {
		return false, err
	}
	response, err := r.DeletePullReview(r.owner, r.name, number, reviews[i].ID)
	return answer(err == nil, response, err)
}
