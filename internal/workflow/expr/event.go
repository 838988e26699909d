package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	k8sjson "k8s.io/apimachinery/pkg/util/json"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

// maxCostOnEvent is low, since a forge waits for the answer to its delivery.
const maxCostOnEvent = maxCost / 40

// OnEvent is the Scope of a trigger's condition. It has only the event, so an expression whose
// Variables name anything else must not be evaluated in it.
type OnEvent struct {
	Scope
	Event *v1.Event
}

// Run implements Scope.
func (s OnEvent) Run() Run { return Run{Event: s.Event} }

var (
	eventType       = cel.ObjectType("baton.Event")
	lineCommentType = cel.ObjectType("baton.LineComment")

	eventFields = map[string]*cel.Type{
		"type": cel.StringType, "forge": cel.StringType, "repository": cel.StringType, "number": cel.IntType, "pullRequest": cel.BoolType,
		"title": cel.StringType, "body": cel.StringType, "author": cel.StringType, "label": cel.StringType, "check": cel.StringType,
		"branch": cel.StringType, "base": cel.StringType, "sha": cel.StringType, "fork": cel.BoolType, "url": cel.StringType,
		"time": cel.StringType, "comments": cel.ListType(lineCommentType), "payload": cel.DynType,
	}
	lineCommentFields = map[string]*cel.Type{"path": cel.StringType, "line": cel.IntType, "body": cel.StringType}
)

type event v1.Event

// readEvent gives empty fields to a run that has no event.
func readEvent(s Scope) (any, error) {
	if e := s.Run().Event; e != nil {
		return (*event)(e), nil
	}
	return &event{}, nil
}

func (e *event) fields() map[string]func() (any, error) {
	var when string
	if e.Time != nil {
		when = e.Time.UTC().Format(time.RFC3339)
	}
	comments := List{Len: len(e.Comments), Read: func(i int) (any, error) { return lineComment(e.Comments[i]), nil }}
	return map[string]func() (any, error){
		"type": known(string(e.Type)), "forge": known(e.Forge), "repository": known(e.Repository), "number": known(e.Number), "pullRequest": known(e.PullRequest),
		"title": known(e.Title), "body": known(Unix(e.Body)), "author": known(e.Author), "label": known(e.Label), "check": known(e.Check),
		"branch": known(e.Branch), "base": known(e.Base), "sha": known(e.SHA), "fork": known(e.Fork), "url": known(e.URL),
		"time": known(when), "comments": known(comments), "payload": e.payload,
	}
}

func (e *event) payload() (value any, _ error) {
	if e.Payload == "" {
		return map[string]any{}, nil
	}
	if err := k8sjson.Unmarshal([]byte(e.Payload), &value); err != nil {
		return nil, fmt.Errorf("the payload is not JSON: %w", err)
	}
	return value, nil
}

type lineComment v1.LineComment

func (c lineComment) fields() map[string]func() (any, error) {
	return map[string]func() (any, error){"path": known(c.Path), "line": known(int64(c.Line)), "body": known(Unix(c.Body))}
}

// Unix is a text from a forge without the CRLF that browsers send, and without a byte order mark.
func Unix(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

// bindEvent reports whether the field that is read exists. The payload counts as read wherever the
// event is used as a whole.
func (c Compiler) bindEvent(at diag.Site, ident ast.NavigableExpr) bool {
	_, field, found := member(ident)
	if found && eventFields[field] == nil {
		fields := slices.Sorted(maps.Keys(eventFields))
		advice := at.Near(field).Failf("reads %s.%s, which is not a field of an event", VarEvent, diag.Brief(field))
		if _, ofStep := stepFields[field]; ofStep && c.HasStep(VarEvent) {
			advice.Hint("write " + StepVariable(VarEvent, field))
		}
		advice.Suggest(field, fields).Hint("an event has " + strings.Join(fields, ", "))
		return false
	}
	c.ReadsVariable(at.Near(VarEvent), VarEvent)
	if !found || field == "payload" {
		c.ReadsVariable(at.Near(VarEvent), VarEventPayload)
	}
	return true
}
