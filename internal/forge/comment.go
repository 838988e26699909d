package forge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	markerStart = "<!-- baton:"
	// maxLineComments bounds the calls of one comment. Further ones go into its body.
	maxLineComments = 50
)

// Marker is the first line of the comment that has a key. A forge does not show it.
func Marker(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%x -->", markerStart, sum[:16])
}

// WithoutMarker is a comment as people see it.
func WithoutMarker(body string) string {
	if first, rest, _ := strings.Cut(body, "\n"); strings.HasPrefix(first, markerStart) {
		return strings.TrimLeft(rest, "\r\n")
	}
	return body
}

func mark(key, text string) string { return Marker(key) + "\n\n" + fitBody(text) }

func markerOf(body string) string {
	first, _, _ := strings.Cut(body, "\n")
	return strings.TrimSpace(first)
}

func (s *shared) PutComment(ctx context.Context, comment Comment) (Posted, error) {
	if comment.Subject.Number <= 0 {
		return Posted{}, errors.New("a comment needs the number of an issue or a pull request")
	}
	if len(comment.Lines) > 0 && comment.SHA != "" {
		if err := checkCommit(comment.SHA); err != nil {
			return Posted{}, err
		}
	}
	return within(ctx, s, comment.Subject.Repository, func(ctx context.Context) (Posted, error) {
		rest, err := s.putLines(ctx, comment)
		if err != nil {
			return Posted{}, err
		}
		return s.putBody(ctx, comment, mark(comment.Key, withLines(comment.Body, rest)))
	})
}

func (s *shared) putBody(ctx context.Context, comment Comment, body string) (Posted, error) {
	if comment.ID != 0 {
		if posted, err := s.api.EditComment(ctx, comment.Subject, comment.ID, body); !errors.Is(err, ErrNotFound) {
			return posted, err
		}
	}
	login, err := s.knownLogin(ctx)
	if err != nil {
		return Posted{}, err
	}
	for note, err := range s.api.Comments(ctx, comment.Subject) {
		switch {
		case err != nil:
			return Posted{}, err
		case !strings.EqualFold(note.Author, login) || markerOf(note.Body) != markerOf(body):
		case note.Body == body:
			return note.Posted, nil
		default:
			if posted, err := s.api.EditComment(ctx, comment.Subject, note.ID, body); !errors.Is(err, ErrNotFound) {
				return posted, err
			}
		}
	}
	return s.api.CreateComment(ctx, comment.Subject, body)
}

// putLines posts the line comments that are not there yet, and returns those that cannot be posted.
func (s *shared) putLines(ctx context.Context, comment Comment) ([]v1.LineComment, error) {
	if len(comment.Lines) == 0 || !comment.Subject.PullRequest {
		return comment.Lines, nil
	}
	placed, err := s.placedLines(ctx, comment.Subject)
	if err != nil {
		return nil, err
	}
	key := func(line v1.LineComment) string {
		return fmt.Sprintf("%q %q %d %q", comment.Key, line.Path, line.Line, line.Body)
	}
	var missing, rest []v1.LineComment
	for _, line := range comment.Lines[:min(len(comment.Lines), maxLineComments)] {
		if marker := Marker(key(line)); !placed[marker] && line.Path != "" && line.Line > 0 {
			placed[marker] = true
			missing = append(missing, v1.LineComment{Path: line.Path, Line: line.Line, Body: mark(key(line), line.Body)})
		}
	}
	if len(missing) > 0 {
		refused, err := s.api.CreateLineComments(ctx, comment.Subject, comment.SHA, missing)
		if err != nil {
			return nil, err
		}
		for _, line := range refused {
			delete(placed, markerOf(line.Body))
		}
	}
	for _, line := range comment.Lines {
		if !placed[Marker(key(line))] {
			rest = append(rest, line)
		}
	}
	return rest, nil
}

// placedLines is the set of the markers of Baton's line comments.
func (s *shared) placedLines(ctx context.Context, subject v1.Subject) (map[string]bool, error) {
	login, err := s.knownLogin(ctx)
	if err != nil {
		return nil, err
	}
	placed := map[string]bool{}
	for note, err := range s.api.LineComments(ctx, subject, login) {
		if err != nil {
			return nil, err
		}
		if strings.EqualFold(note.Author, login) {
			placed[markerOf(note.Body)] = true
		}
	}
	return placed, nil
}

func (s *shared) knownLogin(ctx context.Context) (string, error) {
	if login := s.login.Load(); login != nil {
		return *login, nil
	}
	login, err := s.api.Login(ctx)
	if err == nil {
		s.login.Store(&login)
	}
	return login, err
}

// withLines adds line comments to a body, each under the name of its place.
func withLines(body string, lines []v1.LineComment) string {
	parts := []string{body}
	for _, line := range lines {
		place := strings.Join(strings.Fields(strings.ReplaceAll(line.Path, "`", "'")), " ")
		if line.Line > 0 {
			place += fmt.Sprintf(":%d", line.Line)
		}
		if place != "" {
			parts = append(parts, "**`"+place+"`**")
		}
		parts = append(parts, line.Body)
	}
	return strings.Join(parts, "\n\n")
}
