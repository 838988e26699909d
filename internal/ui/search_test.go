package ui

import (
	"slices"
	"testing"

	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
)

func TestSearch(t *testing.T) {
	out := func(text string) protocol.Entry { return protocol.Entry{Type: protocol.EntryStdout}.With(text) }
	for name, c := range map[string]struct {
		sought  string
		entries []protocol.Entry
		want    []string
	}{
		"only the lines that match": {"b", []protocol.Entry{{Type: protocol.EntryAssistant, Text: "a\nb\nc\nab"}}, []string{"b\nab"}},
		"in any case and script":    {"éшь", []protocol.Entry{out("ÉШЬ\r\n")}, []string{"ÉШЬ\r\n"}},
		"across colours":            {"a b", []protocol.Entry{out("\x1b[31ma\x1b[0m b\n")}, []string{"a b\n"}},
		"not in a colour's code":    {"31", []protocol.Entry{out("\x1b[31ma\n")}, nil},
		"across a stream's entries": {"aéb", []protocol.Entry{out("x\na\xc3"), {Type: protocol.EntryStderr, Text: "y\n"}, out("\xa9b")}, []string{"aéb"}},
		"a tool by its name":        {"bash", []protocol.Entry{{Type: protocol.EntryCall, Tool: "bash", Text: "ls"}}, []string{"ls"}},
	} {
		var view transcriptView
		found := newSearch(c.sought, &view)
		for _, entry := range c.entries {
			if err := found.add(client.TranscriptEntry{Entry: entry}); err != nil {
				t.Fatal(err)
			}
		}
		err := found.finish()
		var got []string
		for _, entry := range view.Entries {
			got = append(got, entry.Text)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}
