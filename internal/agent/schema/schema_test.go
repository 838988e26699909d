package schema_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/schema"
)

func TestCheck(t *testing.T) {
	g := NewWithT(t)
	shape, err := schema.Compile([]byte(`{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`))
	g.Expect(err).NotTo(HaveOccurred())
	fenced := strings.NewReplacer("~", "`").Replace
	for answer, want := range map[string]string{
		"\uFEFF {\"n\": 9007199254740993}\n":                      `{"n":9007199254740993}`,
		"~~~json\n{\"n\": 1}\n~~~\nOr:\n~~~json\n{\"n\": 2}\n~~~": `{"n":2}`,
		"  ~~~ JSON\r\n{\"n\": 1}\r\n  ~~~\r\n~~~sh\nls\n~~~":     `{"n":1}`,
		"~~~json\n{\"n\": 1, \"s\": \"~~~json\"}":                 `{"n":1,"s":"~~~json"}`,
	} {
		g.Expect(shape.Check(fenced(answer))).To(BeEquivalentTo(fenced(want)))
	}
	for answer, want := range map[string]string{
		"":                       "no fenced json block",
		"~~~json\n{\"n\": \n~~~": "not valid",
		`{"n": 1.5}`:             "at '/n': got number, want integer",
		`{}`:                     "missing property 'n'",
	} {
		g.Expect(shape.Check(fenced(answer))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestASchemaReadsNoFile(t *testing.T) {
	NewWithT(t).Expect(schema.Compile([]byte(`{"$ref": "file://` + t.TempDir() + `/other.json"}`))).Error().To(MatchError(ContainSubstring("no URLLoader")))
}
