package rewrite

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/pelletier/go-toml/v2/unstable"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

// TOML is a file in which only the strings that have a key and a line of their own can be changed.
type TOML struct {
	Root *Value

	file *source.File
	// ranges has where each such string is written, with its quotes.
	ranges map[*Value]udiff.Edit
}

// ReadTOML reads a file. The result is nil when there are problems.
func ReadTOML(f *source.File) (*TOML, diag.List) {
	root, problems := source.ParseTOML(f)
	if root == nil {
		return nil, problems
	}
	t := &TOML{Root: FromNode(root), file: f, ranges: map[*Value]udiff.Edit{}}
	byLine := map[int]udiff.Edit{}
	var parser unstable.Parser
	for parser.Reset([]byte(f.Text)); parser.NextExpression(); {
		if pair := parser.Expression(); pair.Kind == unstable.KeyValue && pair.Value().Kind == unstable.String {
			raw := pair.Value().Raw
			byLine[f.LineAt(int(raw.Offset))] = udiff.Edit{Start: int(raw.Offset), End: int(raw.Offset + raw.Length)}
		}
	}
	t.attach(t.Root, byLine)
	return t, nil
}

func (t *TOML) attach(v *Value, byLine map[int]udiff.Edit) {
	if at, found := byLine[v.Line]; found && v.Kind == source.String {
		t.ranges[v], v.EndLine = at, t.file.LineAt(at.End-1)
	}
	for _, child := range v.Children {
		t.attach(child, byLine)
		v.EndLine = max(v.EndLine, child.EndLine)
	}
}

// Text writes the strings as they are now.
func (t *TOML) Text() (string, error) {
	var edits []udiff.Edit
	for v, edit := range t.ranges {
		if v.changed() {
			edit.New = tomlString(t.file.Text[edit.Start:edit.End], v.was.Text, v.Text)
			edits = append(edits, edit)
		}
	}
	text, err := udiff.Apply(t.file.Text, edits)
	if root, _ := source.ParseTOML(fileOf(text)); err != nil || root == nil || !t.Root.Equal(FromNode(root)) {
		return "", ErrLayout
	}
	return text, nil
}

// tomlString keeps a string's quotes, if the wanted text can stand in them.
func tomlString(written, old, wanted string) string {
	quotes, q := written[:1], quoting{encode: verbatim}
	if triple := strings.Repeat(quotes, 3); strings.HasPrefix(written, triple) {
		quotes = triple
	}
	switch quotes {
	case `"`:
		q = quoting{backslashEscape, escapeJSON}
	case `"""`:
		q = quoting{backslashEscape, strings.NewReplacer(`\`, `\\`, `"""`, `""\"`).Replace}
	}
	lines := strings.Split(wanted, "\n")
	for i, line := range lines {
		lines[i] = escapeJSON(line)
	}
	candidates := []string{quotes + q.patch(written[len(quotes):len(written)-len(quotes)], old, wanted) + quotes}
	if len(quotes) > 1 {
		candidates = append(candidates, quotes+"\n"+q.encode(wanted)+quotes)
	}
	if len(lines) > 1 {
		candidates = append(candidates, `"""`+"\n"+strings.Join(lines, "\n")+`"""`)
	}
	for _, candidate := range candidates {
		if root, _ := source.ParseTOML(fileOf("key = " + candidate)); root.Get("key").Value() == wanted && root != nil {
			return candidate
		}
	}
	return `"` + escapeJSON(wanted) + `"`
}
