package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"baton.dev/baton/internal/source"
)

// manner is one way to write a change.
type manner struct {
	// expandAliases writes out a changed value that came from an alias. Otherwise the change is
	// expected to reach it from the anchor.
	expandAliases bool
	// compact writes no new block scalar, which could take in the lines after it, and no blank line, which one could take in.
	compact bool
	// closeLastBlock keeps a block scalar that ends the file from gaining a newline.
	closeLastBlock bool
}

// manners are tried in order, from the smallest edit to the surest.
var manners = []manner{
	{},
	{expandAliases: true},
	{expandAliases: true, closeLastBlock: true},
	{expandAliases: true, compact: true},
	{expandAliases: true, compact: true, closeLastBlock: true},
}

// writer collects the edits that make a text say what its values say.
type writer struct {
	manner
	layout
	text string
	json bool
	// unterminated is set if the file lacks the newline with which text ends.
	unterminated bool
	edits        []udiff.Edit
	err          error
}

func (w *writer) edit(start, end int, text string) {
	w.edits = append(w.edits, udiff.Edit{Start: start, End: end, New: text})
}

// update edits a value that has a span.
func (w *writer) update(v *Value) {
	switch s := v.span; {
	case !v.changed():
	case s.node.Kind == yaml.AliasNode && !w.expandAliases:
	case v.Kind == source.String && s.node.Kind == yaml.ScalarNode && w.patchString(v):
	case v.Kind == v.was.Kind && (slices.ContainsFunc(v.Children, v.keeps) || v.Kind == source.Map && slices.ContainsFunc(s.entries, isUnread)):
		w.updateEntries(v)
	default:
		w.replace(v)
	}
}

func isUnread(s *span) bool { return !s.read }

// isAmong searches entries that are in the order of the text.
func isAmong(s *span, entries []*span) bool {
	_, found := slices.BinarySearchFunc(entries, s, func(a, b *span) int { return a.entry - b.entry })
	return found
}

// keeps reports whether a child is still written where it was.
func (v *Value) keeps(child *Value) bool {
	return child.span != nil && child.span.parent == v.span && !child.inserted
}

// updateEntries edits a list or a map of which at least one entry stays.
func (w *writer) updateEntries(v *Value) {
	s := v.span
	stays := map[*span]bool{}
	// The values that come after an entry. Those before the first are under nil.
	added := map[*span][]*Value{}
	var last *span
	for _, child := range v.Children {
		switch merged := child.span == nil && child.was != nil && !child.inserted; {
		case v.keeps(child):
			last, stays[child.span] = child.span, true
			w.update(child)
		case !merged || w.expandAliases && child.changed():
			added[last] = append(added[last], child)
		}
	}
	staying := slices.DeleteFunc(slices.Clone(s.entries), func(entry *span) bool { return entry.read && !stays[entry] })
	if last == nil { // Only a merge key stays, and new keys go after it.
		added = map[*span][]*Value{staying[len(staying)-1]: added[nil]}
	}
	if s.isFlow() {
		w.updateFlow(s, staying, added)
	} else {
		w.updateBlock(s, staying, added)
	}
}

func (w *writer) updateFlow(s *span, staying []*span, added map[*span][]*Value) {
	last := staying[len(staying)-1]
	separator := ", "
	if startsLine(w.text, last.entry) {
		separator = ",\n" + w.text[lineStart(w.text, last.entry):last.entry]
	}
	for _, v := range added[nil] {
		w.edit(staying[0].entry, staying[0].entry, w.flowEntry(s, v)+separator)
	}
	for i, entry := range staying {
		for _, v := range added[entry] {
			if entry == last {
				w.edit(entry.end, entry.end, separator+w.flowEntry(s, v))
			} else {
				w.edit(staying[i+1].entry, staying[i+1].entry, w.flowEntry(s, v)+separator)
			}
		}
	}
	for i, entry := range s.entries {
		switch {
		case isAmong(entry, staying):
		case entry.entry < last.entry:
			w.edit(entry.entry, s.entries[i+1].entry, "")
		case strings.Contains(w.text[s.entries[i-1].end:entry.entry], "#"): // The comment is about the entry before.
			w.edit(entry.entry, entry.end+len(comma.FindString(w.text[entry.end:])), "")
		default:
			w.edit(s.entries[i-1].end, entry.end, "")
		}
	}
}

var comma = regexp.MustCompile(`^ *,`)

func (w *writer) updateBlock(s *span, staying []*span, added map[*span][]*Value) {
	first, indent := staying[0], column(w.text, s.start)
	separator := "\n"
	if s.node.Kind == yaml.SequenceNode && !w.compact && w.isSpaced(s) {
		separator = "\n\n"
	}
	for _, v := range added[nil] {
		w.edit(w.head(first), w.head(first), strings.TrimLeft(w.blockEntry(s, v), " ")+separator+spaces(indent))
	}
	for _, entry := range staying {
		for _, v := range added[entry] {
			w.edit(w.tail(entry), w.tail(entry), separator+w.blockEntry(s, v))
		}
	}
	for i, entry := range s.entries {
		switch head, tail := w.head(entry), w.tail(entry); {
		case isAmong(entry, staying):
		case entry.entry < first.entry:
			w.edit(head, skipSpace(w.text, tail), "")
		case s.node.Kind == yaml.SequenceNode: // An item takes the blank lines before it along.
			w.edit(max(w.tail(s.entries[i-1]), lineEnd(w.text, len(strings.TrimRightFunc(w.text[:head], isSpace)))), tail, "")
		default:
			w.edit(max(lineStart(w.text, head)-1, 0), tail, "")
		}
	}
}

// isSpaced reports whether a blank line comes after a list's first item.
func (w *writer) isSpaced(list *span) bool {
	return len(list.entries) > 1 && strings.HasPrefix(w.text[w.tail(list.entries[0]):], "\n\n")
}

// head is where an entry of a block starts. The comments right above an item are part of it.
func (w *writer) head(s *span) int {
	head, indent := s.entry, column(w.text, s.entry)
	for s.parent.node.Kind == yaml.SequenceNode && startsLine(w.text, head) && head > indent {
		above := lineStart(w.text, head-indent-1)
		if !strings.HasPrefix(w.text[above:], spaces(indent)+"#") {
			break
		}
		head = above + indent
	}
	return head
}

// tail is the end of the last line of an entry of a block, with the comments that are indented below it.
func (w *writer) tail(s *span) int {
	tail, deeper := lineEnd(w.text, s.end), "\n"+spaces(column(w.text, s.entry)+1)
	for strings.HasPrefix(w.text[tail:], deeper) && strings.HasPrefix(strings.TrimSpace(w.text[tail:lineEnd(w.text, tail+1)]), "#") {
		tail = lineEnd(w.text, tail+1)
	}
	return tail
}

var blockHeader = regexp.MustCompile(`^[|>][-+\d]*`)

// replace writes a value anew. The comment on its first line stays there.
func (w *writer) replace(v *Value) {
	s := v.span
	gap := w.text[s.after:s.start]
	if s.parent == nil || s.parent.isFlow() {
		if s.start == s.end && gap == "" {
			w.edit(s.start, s.end, " "+w.flow(v))
		} else {
			w.edit(s.start, s.end, w.flow(v))
		}
		return
	}
	end := lineEnd(w.text, s.end)
	comment := w.text[s.end:end]
	if s.isBlockScalar() {
		comment = blockHeader.ReplaceAllString(w.text[s.start:lineEnd(w.text, s.start)], "")
	}
	if before, _, below := strings.Cut(gap, "\n"); below {
		comment, gap = before, ""
	}
	head, body := w.block(v, column(w.text, s.entry))
	if s.parent.node.Kind == yaml.SequenceNode && !w.isShort(v) && v.Kind != source.String {
		head, body = "", strings.ReplaceAll(body, "\n", "\n ") // An item's own list must be deeper than its dash.
	}
	if strings.HasPrefix(head, "|") && strings.HasSuffix(head, "+") { // The blank lines below become part of the text.
		end = len(w.text) - len(strings.TrimLeft(w.text[end:], "\n")) - 1
	}
	if head != "" && gap == "" {
		head = " " + head
	} else if head != "" {
		head = gap + head
	}
	w.edit(s.after, end, head+comment+body)
}

func (w *writer) stripLastBlock(s *span) {
	for len(s.entries) > 0 {
		s = s.entries[len(s.entries)-1]
	}
	header := blockHeader.FindString(w.text[s.start:])
	if s.isBlockScalar() && s.end == len(w.text)-1 && !strings.ContainsAny(header, "+-") {
		w.edit(s.start+1, s.start+1, "-")
	}
}
