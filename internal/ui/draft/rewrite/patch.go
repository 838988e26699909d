package rewrite

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"baton.dev/baton/internal/source"
)

// quoting is how a kind of string is written.
type quoting struct {
	// escape matches one at the start of a text. It is nil where there are none.
	escape *regexp.Regexp
	encode func(string) string
}

var (
	backslashEscape = regexp.MustCompile(`^\\(?s:x..|u....|U.{8}|.)`)
	doubledQuote    = regexp.MustCompile(`^''`)
	word            = regexp.MustCompile(`[^ \t\n]+`)
	newlines        = regexp.MustCompile(`\n+`)
)

func verbatim(text string) string { return text }

// patch changes only those words of a written string that differ, so its lines break where they
// did. The caller must read the result, which may say something else.
func (q quoting) patch(written, old, wanted string) string {
	oldWords, newWords := word.FindAllStringIndex(old, -1), word.FindAllStringIndex(wanted, -1)
	if len(oldWords) == 0 || len(newWords) == 0 {
		return written
	}
	starts, ends := q.locate(written, old, oldWords)
	var edits []udiff.Edit
	if slices.Equal(word.Split(old, -1), word.Split(wanted, -1)) {
		for i, at := range oldWords {
			if text := wanted[newWords[i][0]:newWords[i][1]]; text != old[at[0]:at[1]] {
				edits = append(edits, udiff.Edit{Start: starts[i], End: ends[i], New: q.encode(text)})
			}
		}
	} else {
		before, after := commonWords(old, wanted, oldWords, newWords)
		// The edit runs from the end of the last common word to the start of the next.
		edit, from, to := udiff.Edit{Start: starts[0], End: ends[len(ends)-1]}, newWords[0][0], newWords[len(newWords)-1][1]
		if before > 0 {
			edit.Start, from = ends[before-1], newWords[before-1][1]
		}
		if after > 0 {
			edit.End, to = starts[len(starts)-after], newWords[len(newWords)-after][0]
		}
		edits = append(edits, q.sparingFolds(written, edit, wanted[from:to]))
	}
	patched, err := udiff.Apply(written, edits)
	if err != nil {
		return written
	}
	return patched
}

// sparingFolds completes an edit. A line break at either of its ends stays, if a space is wanted there.
func (q quoting) sparingFolds(written string, edit udiff.Edit, text string) udiff.Edit {
	isFold := func(space string) bool {
		return strings.Count(space, "\n") == 1 && q.encode("\n") != space && q.encode("\n") != "\n"
	}
	old := written[edit.Start:edit.End]
	if rest, spaced := strings.CutPrefix(text, " "); spaced && isFold(old[:skipSpace(old, 0)]) {
		edit.Start, text = edit.Start+skipSpace(old, 0), rest
		old = written[edit.Start:edit.End]
	}
	kept := len(strings.TrimRightFunc(old, isSpace))
	if rest, spaced := strings.CutSuffix(text, " "); spaced && isFold(old[kept:]) {
		edit.End, text = edit.Start+kept, rest
	}
	edit.New = q.encode(text)
	return edit
}

// commonWords counts the words with which two texts start alike, and those with which they end alike.
func commonWords(a, b string, inA, inB [][]int) (before, after int) {
	most := min(len(inA), len(inB))
	for fromA, fromB := 0, 0; before < most && a[fromA:inA[before][1]] == b[fromB:inB[before][1]]; before++ {
		fromA, fromB = inA[before][1], inB[before][1]
	}
	for toA, toB := len(a), len(b); before+after < most; after++ {
		fromA, fromB := inA[len(inA)-1-after][0], inB[len(inB)-1-after][0]
		if a[fromA:toA] != b[fromB:toB] {
			break
		}
		toA, toB = fromA, fromB
	}
	return before, after
}

// locate finds where each word of a string starts and ends as it is written.
func (q quoting) locate(written, value string, words [][]int) (starts, ends []int) {
	at := 0
	for _, w := range words {
		for i := range value[w[0]:w[1]] {
			size, space := q.character(written[at:])
			for ; space; size, space = q.character(written[at:]) {
				at += size
			}
			if i == 0 {
				starts = append(starts, at)
			}
			at += size
		}
		ends = append(ends, at)
	}
	return starts, ends
}

// character measures the first one of a written text.
func (q quoting) character(written string) (size int, space bool) {
	if q.escape != nil {
		if escape := q.escape.FindString(written); escape != "" {
			return len(escape), strings.ContainsAny(escape[1:2], "nt \t\n")
		}
	}
	r, size := utf8.DecodeRuneInString(written)
	return size, isSpace(r)
}

// patchString edits a YAML string within its quotes or its block, if it can stay in them.
func (w *writer) patchString(v *Value) bool {
	s, q := v.span, quoting{encode: verbatim}
	start, end := s.start, s.end
	switch style := s.node.Style; {
	case s.isBlockScalar():
		indented := "${0}" + spaces(w.contentIndent(s))
		if style&yaml.FoldedStyle != 0 {
			indented = "\n" + indented
		}
		start, q.encode = lineEnd(w.text, start), func(text string) string { return newlines.ReplaceAllString(text, indented) }
	case strings.Contains(v.Text, "\n") && !strings.Contains(s.node.Value, "\n"):
		return false // It is better off as a block.
	case style&yaml.DoubleQuotedStyle != 0:
		start, end, q = start+1, end-1, quoting{backslashEscape, escapeJSON}
	case style&yaml.SingleQuotedStyle != 0:
		start, end, q = start+1, end-1, quoting{doubledQuote, strings.NewReplacer("'", "''").Replace}
	}
	if start > end {
		return false
	}
	written := w.text[s.start:start] + q.patch(w.text[start:end], v.was.Text, v.Text) + w.text[end:s.end]
	if !w.reads(s, written, v.Text) {
		return false
	}
	w.edit(s.start, s.end, written)
	return true
}

// reads reports whether a scalar would be the wanted string in the place of another.
func (w *writer) reads(s *span, written, wanted string) bool {
	before, after := spaces(column(w.text, s.entry))+"- ", "\n"
	if s.parent.isFlow() {
		before, after = "[", "]"
	} else if s.end == len(w.text)-1 && w.unterminated && !w.closeLastBlock {
		after = ""
	}
	nodes, problems := source.ParseYAML(fileOf(before + written + after))
	if len(problems) > 0 || len(nodes) != 1 || len(nodes[0].Children) != 1 {
		return false
	}
	n := nodes[0].Children[0]
	return n.Kind == source.String && n.Text == wanted
}

// fileOf gives an empty file for what is no text.
func fileOf(text string) *source.File {
	if f, _ := source.FromBytes("", []byte(text)); f != nil {
		return f
	}
	return &source.File{}
}
