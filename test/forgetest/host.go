// Package forgetest lets one test run against each type of forge: a real Gitea, and mocks of GitHub
// and GitLab that are written from their documentation.
package forgetest

import v1 "baton.dev/baton/api/v1alpha1"

// The accounts that every Host has. Bot and Maintainer may write to each repository, and Stranger may read it.
const (
	Bot        = "baton-bot"
	Maintainer = "maintainer"
	Stranger   = "stranger"
)

// Host is a forge, as the people who use it see it. It serves its API, and git over HTTP. Each action
// sends the repository's hooks, and a method that fails ends the test.
type Host interface {
	Type() v1.ForgeType
	URL() string
	// Token is an access token of an account.
	Token(login string) string
	// NewRepository makes a private repository under acme, with these files on main, and returns its path.
	NewRepository(files map[string]string) string
	// AddHook has all events of a repository posted to an address.
	AddHook(repository, url, secret string)

	OpenIssue(as, repository, title, body string) v1.Subject
	AddLabel(as string, subject v1.Subject, label string)
	Comment(as string, subject v1.Subject, body string)
	// Push commits files to a branch, which starts at main if it is new, and returns the commit.
	Push(as, repository, branch string, files map[string]string) string
	// OpenPullRequest asks to merge a branch into main. That of a fork is written OWNER:BRANCH.
	OpenPullRequest(as, repository, branch, title, body string) v1.Subject
	// OpenPullRequestFromFork commits files to a fork of the user's, and returns its pull request.
	OpenPullRequestFromFork(as, repository, title string, files map[string]string) v1.Subject
	// PushToFork adds a commit to such a pull request, and returns it.
	PushToFork(as string, subject v1.Subject, files map[string]string) string
	Review(as string, subject v1.Subject, body string, lines []v1.LineComment)
	FailCheck(as, repository, sha, name string)

	// Comments are those on a subject, the oldest first, with the bodies of reviews and their line comments.
	Comments(subject v1.Subject) []Comment
	PullRequests(repository string) []PullRequest
	// Statuses has the latest state of each of a commit's statuses: pending, success or failure.
	Statuses(repository, sha string) map[string]string
	// File is the content of a file on a branch, and is empty if either is missing.
	File(repository, branch, path string) string
}

// Comment is one that a Host shows. Only a line comment has a Path and a Line.
type Comment struct {
	Author, Body, Path string
	Line               int32
}

// PullRequest is an open one that a Host shows.
type PullRequest struct {
	v1.Subject
	Author, Title, Body, Branch, Base, SHA string
}
