package forge_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

const fakeToken = "a-token-of-the-forge"

var pull = v1.Subject{Repository: "acme/app", Number: 1, PullRequest: true}

// busy is a refusal that asks to wait.
type busy time.Duration

func (busy) Error() string { return "busy" }

// fakeAPI carries out each write, and then fails with the next of its errors.
type fakeAPI struct {
	forge.API
	errs            []error
	comments, lines []forge.Note
	request         forge.PullRequest
	tries           []time.Time
}

func (f *fakeAPI) try() (err error) {
	f.tries = append(f.tries, time.Now())
	if len(f.errs) > 0 {
		err, f.errs = f.errs[0], f.errs[1:]
	}
	return err
}

func (f *fakeAPI) RetryAfter(err error) (time.Duration, bool) {
	wait, transient := errors.AsType[busy](err)
	return time.Duration(wait), transient
}

func (f *fakeAPI) Login(context.Context) (string, error) { return "bot", nil }

func (f *fakeAPI) OpenPullRequest(_ context.Context, request forge.PullRequest) (forge.Posted, error) {
	f.request = request
	return forge.Posted{}, f.try()
}

func notes(list []forge.Note) iter.Seq2[forge.Note, error] {
	return func(yield func(forge.Note, error) bool) {
		_ = slices.ContainsFunc(list, func(note forge.Note) bool { return !yield(note, nil) })
	}
}

func (f *fakeAPI) Comments(context.Context, v1.Subject) iter.Seq2[forge.Note, error] {
	return notes(f.comments)
}

func (f *fakeAPI) LineComments(context.Context, v1.Subject, string) iter.Seq2[forge.Note, error] {
	return notes(f.lines)
}

func (f *fakeAPI) CreateComment(_ context.Context, _ v1.Subject, body string) (forge.Posted, error) {
	f.comments = append(f.comments, forge.Note{Author: "Bot", Body: body})
	return forge.Posted{}, f.try()
}

func (f *fakeAPI) CreateLineComments(_ context.Context, _ v1.Subject, _ string, lines []v1.LineComment) ([]v1.LineComment, error) {
	for _, line := range lines {
		f.lines = append(f.lines, forge.Note{Author: "bot", Body: line.Body})
	}
	return nil, f.try()
}

func openOn(ctx context.Context, api *fakeAPI, title, body string) error {
	_, err := forge.NewClient(api, fakeToken).OpenPullRequest(ctx, forge.PullRequest{Repository: "acme/app", Title: title, Body: body})
	return err
}

func TestWhenACallIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		errs []error
		// seconds are the times of the tries.
		seconds []float64
		want    OmegaMatcher
	}{
		"with growing pauses":       {errs: []error{busy(0), io.EOF, &net.OpError{Op: "dial", Err: io.ErrClosedPipe}}, seconds: []float64{0, 1, 3, 7}, want: Succeed()},
		"when the forge says":       {errs: []error{busy(time.Minute)}, seconds: []float64{0, 60}, want: Succeed()},
		"not past the time limit":   {errs: []error{busy(time.Minute), busy(time.Minute)}, seconds: []float64{0, 60}, want: MatchError(forge.ErrUnavailable)},
		"not after a refusal":       {errs: []error{fmt.Errorf("404: %w", forge.ErrNotFound)}, seconds: []float64{0}, want: MatchError(forge.ErrNotFound)},
		"not for a missing host":    {errs: []error{&net.DNSError{Name: "a", Err: "unknown", IsNotFound: true}}, seconds: []float64{0}, want: MatchError("lookup a: unknown")},
		"and never shows the token": {errs: []error{errors.New("bad\n" + fakeToken[:12])}, seconds: []float64{0}, want: MatchError("bad [redacted]")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, api, start := NewWithT(t), &fakeAPI{errs: c.errs}, time.Now()
				g.Expect(openOn(t.Context(), api, "Fix", "")).To(c.want)
				var seconds []float64
				for _, at := range api.tries {
					seconds = append(seconds, at.Sub(start).Seconds())
				}
				g.Expect(seconds).To(Equal(c.seconds))
			})
		})
	}
}

func TestALostAnswerPostsNothingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, api := NewWithT(t), &fakeAPI{errs: []error{io.EOF, io.EOF}}
		comment := forge.Comment{Subject: pull, Key: "review"}
		for line := range int32(52) {
			comment.Lines = append(comment.Lines, v1.LineComment{Path: "a.go", Line: line + 1, Body: "Why?"})
		}
		g.Expect(forge.NewClient(api, fakeToken).PutComment(t.Context(), comment)).Error().To(Succeed())
		g.Expect(api.lines).To(HaveLen(50))
		g.Expect(api.comments).To(ConsistOf(HaveField("Body", HaveSuffix("\n**`a.go:51`**\n\nWhy?\n\n**`a.go:52`**\n\nWhy?"))))
	})
}

func TestLongTextIsCutAndStaysInert(t *testing.T) {
	for _, body := range []string{strings.Repeat("@a", 32_000), "```\n" + strings.Repeat("@a\n", 20_000) + "```\n```\n" + strings.Repeat("@a\n", 20_000)} {
		g, api := NewWithT(t), &fakeAPI{}
		g.Expect(openOn(t.Context(), api, strings.Repeat("`@я` ", 100), body)).To(Succeed())
		g.Expect(utf8.RuneCountInString(api.request.Title)).To(BeNumerically("<=", 255))
		g.Expect(api.request.Title).To(And(HavePrefix("`@\u200bя`"), HaveSuffix("…")))
		g.Expect(utf8.RuneCountInString(api.request.Body)).To(BeNumerically("<=", 65_536))
		g.Expect(api.request.Body).To(ContainSubstring("bytes left out"))
		g.Expect(mentions(api.request.Body)).To(BeFalse())
	}
}

// The client has no API here, so it can make no call.
func TestWhatCannotBePartOfAnAddress(t *testing.T) {
	g, ctx, client := NewWithT(t), t.Context(), forge.NewClient(nil, "")
	for _, path := range []string{"", "app", "acme/../admin", "acme/app?x", "acme/app%2F"} {
		refused := MatchError(ContainSubstring("not the path of a repository"))
		g.Expect(client.DefaultBranch(ctx, path)).Error().To(refused)
		g.Expect(client.GitCredentials(ctx, path)).Error().To(refused)
		g.Expect(client.CanWrite(ctx, path, "a")).Error().To(refused)
		g.Expect(client.Complete(ctx, &v1.Event{Repository: path})).To(refused)
		g.Expect(client.OpenPullRequest(ctx, forge.PullRequest{Repository: path, Fork: "me/app", Title: "Fix"})).Error().To(refused)
		g.Expect(client.PutComment(ctx, forge.Comment{Subject: v1.Subject{Repository: path, Number: 1}})).Error().To(refused)
		g.Expect(client.SetCommitStatus(ctx, forge.CommitStatus{Repository: path, SHA: strings.Repeat("a", 40)})).To(refused)
	}
	g.Expect(client.SetCommitStatus(ctx, forge.CommitStatus{Repository: "acme/app", SHA: "../a"})).To(MatchError(ContainSubstring("id of a commit")))
	g.Expect(client.PutComment(ctx, forge.Comment{Subject: v1.Subject{Repository: "acme/app"}})).Error().To(MatchError(ContainSubstring("needs the number")))
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for value, want := range map[string]time.Duration{"": 0, "soon": 0, "7": 7 * time.Second, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour} {
			NewWithT(t).Expect(forge.RetryAfter(http.Header{"Retry-After": {value}})).To(Equal(want))
		}
	})
}

func TestFindGitea(t *testing.T) {
	for _, c := range []struct{ remote, kind, site string }{
		{"git@codeberg.org:acme/app.git", "", "https://codeberg.org"},
		{"https://me@gitea.example:3000/acme/app", "", "https://gitea.example:3000"},
		{"ssh://git@forgejo.example:2222/acme/app.git", "", "https://forgejo.example"},
		{"https://example.com/tools/git/acme/app.git/", "Gitea", "https://example.com/tools/git"},
	} {
		NewWithT(t).Expect(forge.Find(c.remote, c.kind)).To(And(HaveField("Forge", "Gitea"), HaveField("Site()", c.site), HaveField("Repository()", "acme/app")))
	}
}
