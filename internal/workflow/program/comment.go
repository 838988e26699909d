package program

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strings"
	"unicode"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// MaxLineComments is the most that one comment step posts.
const MaxLineComments = 100

// Comment is text for the issue or the pull request of the run's event.
type Comment struct {
	Body  template.Template `json:"body"`
	Lines *expr.Expr        `json:"lines,omitempty"`
}

// comment renders all but the key.
func (r *renderer) comment(comment *Comment, p *Program) *protocol.Comment {
	rendered := &protocol.Comment{Site: p.Site, Body: strings.TrimSpace(r.text("comment.body", comment.Body).String())}
	if event := p.Run.Event; event != nil {
		rendered.Forge, rendered.Subject, rendered.SHA = event.Forge, event.Subject(), event.SHA
	}
	if r.err == nil && comment.Lines != nil {
		rendered.Lines, r.err = lineComments(comment.Lines, r.scope)
	}
	switch size := len(rendered.Preview()); {
	case r.err != nil:
	case size == 0:
		r.err = errors.New("comment.body: the text is blank; a when can skip the step")
	case size > protocol.MaxOutput:
		r.err = fmt.Errorf("comment: %w", expr.TooLarge(protocol.MaxOutput))
	}
	return rendered
}

func lineComments(list *expr.Expr, scope expr.Scope) ([]v1.LineComment, error) {
	value, err := list.Value(scope)
	items, isList := value.([]any)
	switch {
	case err != nil:
		return nil, fmt.Errorf("comment.lines: %w", err)
	case !isList:
		return nil, fmt.Errorf("comment.lines: the expression gives %s, not a list", brief(value))
	case len(items) > MaxLineComments:
		return nil, fmt.Errorf("comment.lines: the list has %d items, and the limit is %d", len(items), MaxLineComments)
	}
	var lines []v1.LineComment
	for i, item := range items {
		line, err := lineComment(item)
		if err != nil {
			return nil, fmt.Errorf("comment.lines[%d]: %w", i, err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// lineComment ignores other fields, since a step's JSON may well have more, such as a severity.
func lineComment(item any) (v1.LineComment, error) {
	fields, isObject := item.(map[string]any)
	file, _ := fields["path"].(string)
	body, _ := fields["body"].(string)
	line, isLine := lineNumber(fields["line"])
	file, body = path.Clean(file), strings.TrimSpace(body)
	switch {
	case !isObject:
		return v1.LineComment{}, fmt.Errorf("the item must be an object with path, line and body, not %s", brief(item))
	case file == "." || strings.ContainsFunc(file, unicode.IsControl):
		return v1.LineComment{}, fmt.Errorf("path must be that of a file, not %s", brief(fields["path"]))
	case !isLine:
		return v1.LineComment{}, fmt.Errorf("line must be a whole number from 1, not %s", brief(fields["line"]))
	case body == "":
		return v1.LineComment{}, fmt.Errorf("body must be some text, not %s", brief(fields["body"]))
	}
	return v1.LineComment{Path: file, Line: line, Body: body}, nil
}

// lineNumber is zero for a comment on a whole file, whose line is left out, null or 0.
func lineNumber(value any) (line int32, ok bool) {
	var number float64
	switch typed := value.(type) {
	case nil:
	case int64:
		number = float64(typed)
	case uint64:
		number = float64(typed)
	case float64:
		number = typed
	default:
		return 0, false
	}
	return int32(number), number >= 0 && number <= math.MaxInt32 && number == math.Trunc(number)
}

func brief(value any) string {
	encoded, err := expr.EncodeJSON(value)
	if err != nil {
		return diag.Brief(fmt.Sprint(value))
	}
	return diag.Brief(string(encoded))
}
