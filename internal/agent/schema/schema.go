// Package schema checks an answer against a step's output schema.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol/outputschema"
)

const (
	fence        = "```"
	maxErrorText = 2000
)

// Schema is a compiled JSON Schema.
type Schema struct {
	source   json.RawMessage
	compiled *jsonschema.Schema
}

// Compile reads a schema, which can refer to nothing outside itself.
func Compile(source json.RawMessage) (*Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("reading outputSchema: %w", err)
	}
	compiled, err := outputschema.Compile(document)
	if err != nil {
		return nil, fmt.Errorf("compiling outputSchema: %w", err)
	}
	return &Schema{source, compiled}, nil
}

// Instruction follows the prompt.
func (s *Schema) Instruction() string {
	return fmt.Sprintf("\n\nEnd your answer with a fenced json block that holds one value, which must fit this JSON Schema:\n\n%s", s.source)
}

// Correction asks for an answer again.
func Correction(mismatch error) string {
	return fmt.Sprintf("Your answer cannot be used: %v\n\nAnswer again, and end with a fenced json block whose value fits the schema.", mismatch)
}

// Check returns the value that the whole answer is, or else that of its last fenced json block.
func (s *Schema) Check(answer string) (json.RawMessage, error) {
	text := strings.TrimPrefix(answer, "\uFEFF")
	if !json.Valid([]byte(text)) {
		var found bool
		if text, found = lastBlock(text); !found {
			return nil, errors.New("it is not JSON, and has no fenced json block")
		}
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, fmt.Errorf("its JSON is not valid: %w", err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(compact.Bytes()))
	if err != nil {
		return nil, err
	}
	if err := s.compiled.Validate(value); err != nil {
		_, details, _ := strings.Cut(err.Error(), "\n") // The first line only names the schema.
		return nil, fmt.Errorf("it does not fit the schema: %s", clip.Line(details, maxErrorText))
	}
	return compact.Bytes(), nil
}

// lastBlock goes by lines, which a fence inside a JSON string cannot start.
func lastBlock(answer string) (block string, found bool) {
	var body strings.Builder
	inside := false
	for line := range strings.Lines(answer) {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), fence)
		switch {
		case isFence:
			inside = strings.EqualFold(strings.Trim(info, "` "), "json")
			if inside {
				found = true
				body.Reset()
			}
		case inside:
			body.WriteString(line)
		}
	}
	return body.String(), found
}
