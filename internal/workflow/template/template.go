// Package template is the language of prompts and other texts: {{name}}, ${{ expression }} and <context>.
package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

// Template is a parsed text with placeholders. No value is ever parsed as one. It is nil for an empty text.
type Template []Part

// Part is a piece of a template: a literal, or one kind of placeholder.
type Part struct {
	// Source is the part as it was written, unless that is the Literal itself.
	Source  string `json:"source,omitempty"`
	Literal string `json:"literal,omitempty"`
	// Variable is a name that expr.Read knows.
	Variable string        `json:"variable,omitempty"`
	Expr     *expr.Expr    `json:"expr,omitempty"`
	Span     *Span         `json:"span,omitempty"`
	Fact     protocol.Fact `json:"fact,omitempty"`
	// AtRoot says that the Fact is that of the workspace, whatever the step's workdir.
	AtRoot bool `json:"atRoot,omitempty"`
}

// IsPlaceholder reports whether the part's text is known only when it is rendered.
func (p Part) IsPlaceholder() bool {
	return p.Variable != "" || p.Expr != nil || p.Span != nil || p.Fact != ""
}

// HasPlaceholder reports whether any part is one.
func (t Template) HasPlaceholder() bool { return slices.ContainsFunc(t, Part.IsPlaceholder) }

// Variables lists the names that the template may read, some of them more than once. A fact or a
// span is listed as it was written.
func (t Template) Variables() (names []string) {
	for _, part := range t {
		if part.Expr != nil {
			names = append(names, part.Expr.Variables()...)
		} else if part.IsPlaceholder() {
			names = append(names, cmp.Or(part.Variable, part.Source))
		}
	}
	return names
}

// String is the template as it was written.
func (t Template) String() string {
	var source strings.Builder
	for _, part := range t {
		source.WriteString(cmp.Or(part.Source, part.Literal))
	}
	return source.String()
}

// Render fills in the values, up to expr.MaxText, and leaves facts and files to the agent. An error
// from the scope keeps its identity.
func (t Template) Render(scope expr.Scope) (protocol.Text, error) {
	return t.RenderWithin(scope, expr.MaxText)
}

// RenderWithin is Render with another limit, in bytes.
func (t Template) RenderWithin(scope expr.Scope, limit int) (protocol.Text, error) {
	text := textBuilder{limit: limit}
	for _, part := range t {
		if err := part.render(&text, scope); err != nil {
			return nil, err
		}
	}
	return text.finish(), nil
}

// RenderStart is Render, and also says where the text stood before the part that first made ended true.
func (t Template) RenderStart(scope expr.Scope, ended func() bool) (_ protocol.Text, start protocol.Position, _ error) {
	text := textBuilder{limit: expr.MaxText}
	for _, part := range t {
		if err := part.render(&text, scope); err != nil {
			return nil, start, err
		}
		if !ended() {
			start = protocol.Position{Parts: len(text.parts), Bytes: text.literal.Len()}
		}
	}
	return text.finish(), start, nil
}

func (p Part) render(text *textBuilder, scope expr.Scope) error {
	switch {
	case p.Fact != "":
		text.add(protocol.Part{Fact: p.Fact, AtRoot: p.AtRoot})
		return nil
	case p.Span != nil:
		return p.Span.render(text, scope)
	case !p.IsPlaceholder():
		return text.write(p.Literal)
	}
	value, err := p.value(scope)
	if err != nil {
		return fmt.Errorf("%s: %w", diag.Brief(p.Source), err)
	}
	if literal, isString := value.(string); isString {
		return text.write(literal)
	}
	encoded, err := expr.EncodeJSON(value)
	if err != nil {
		return fmt.Errorf("%s: %w", diag.Brief(p.Source), err)
	}
	return text.write(string(encoded))
}

func (p Part) value(scope expr.Scope) (any, error) {
	if p.Expr != nil {
		return p.Expr.Value(scope)
	}
	return expr.Read(scope, p.Variable)
}

// textBuilder makes a text in which neighbouring literals are one part.
type textBuilder struct {
	parts       protocol.Text
	literal     strings.Builder
	size, limit int
}

func (b *textBuilder) write(literal string) error {
	b.size += len(literal)
	if b.size > b.limit {
		return expr.TooLarge(b.limit)
	}
	b.literal.WriteString(literal)
	return nil
}

func (b *textBuilder) add(part protocol.Part) { b.parts = append(b.finish(), part) }

func (b *textBuilder) finish() protocol.Text {
	if b.literal.Len() > 0 {
		b.parts = append(b.parts, protocol.Part{Literal: b.literal.String()})
		b.literal.Reset()
	}
	return b.parts
}
