package grep

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.MainWithChecks(m, 3000) }

var (
	// The Kelvin sign and the long s are other cases of k and s, with other lengths.
	letters = []string{"q", "Q", "z", "k", "K", "\u212a", "s", "ſ", "é", "É", "я", "Я", "р", "Р", "世", "_", "7", " ", "-", "\ufffd", "qz", "zq7"}
	atoms   = slices.Concat(letters, letters, []string{
		".", `(?s:.)`, `\w`, `\W`, `\d`, `\s`, `\S`, `\pL`, `\p{Cyrillic}`, `[qz]`, `[^q]`, `[éя]`, `[qé]`, `[é世]`, `[^\x00-\x{10FFFF}]`,
		"^", "$", `\A`, `\z`, `(?m:^)`, `(?m:$)`, `\b`, `\B`, `\r`, `\n`, `\x{ff}`, "()",
	})
	forms  = []string{"%s%s", "%s%s", "%s%s", "%s|%s", "(%s|%s)", "(%s)*%s", "%s(%s)+", "(?:%s)+?%s", "%s(%s)?", "(%s){2}%s", "%s(%s){0,2}", "(?i:%s%s)"}
	pieces = slices.Concat(letters, []string{"\n", "\n", "\r\n", "\r", "\xff", "\xc3", "\xa9", "\xe2\x84", "\x00"})
)

func expression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	part := func() string { return expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
	return fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), part(), part())
}

// plainLines asks package regexp about each line.
func plainLines(plain *regexp.Regexp, text []byte) (lines [][2]int) {
	for start := 0; start < len(text); {
		length, line, _ := bufio.ScanLines(text[start:], true)
		if plain.Match(line) {
			lines = append(lines, [2]int{start, start + length})
		}
		start += length
	}
	return lines
}

func TestLinesAreThoseThatRegexpMatches(t *testing.T) {
	matches, filtered := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		source := expression(t, 3)
		pattern, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		pattern.automaton.room = rapid.SampledFrom([]int{maxMemory, maxMemory, 5000, 0}).Draw(t, "room")
		// A text that has the pattern's own letters matches more often.
		own := append(slices.DeleteFunc(slices.Clone(letters), func(letter string) bool { return !strings.Contains(source, letter) }), "\n")
		piece := rapid.OneOf(rapid.SampledFrom(own), rapid.SampledFrom(pieces))
		for range 3 {
			text := []byte(strings.Join(rapid.SliceOfN(piece, 0, 60).Draw(t, "text"), ""))
			var got [][2]int
			for start, end := range pattern.Lines(text) {
				got = append(got, [2]int{start, end})
			}
			if want := plainLines(regexp.MustCompile(source), text); !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", source, text, got, want)
			}
			if matches += len(got); len(pattern.filter) > 0 {
				filtered += len(got)
			}
		}
	})
	if filtered == 0 || filtered == matches {
		t.Errorf("%d of %d matches came through a filter, and both ways need a test", filtered, matches)
	}
}

func TestTheFilterLooksForRareBytes(t *testing.T) {
	for source, want := range map[string]string{
		"deadline exceeded":      "x",
		`(?i)timezone`:           "Zz",
		`func \w+Queue\(`:        "Q",
		`(Join|WaitGroup)\(`:     "JW",
		`Queue|\w+`:              "",
		`(Queue)?[a-z]+`:         "",
		`(?i)k`:                  "",
		`\d{4}-\d\d`:             "-",
		`^\s*(?:Queue\d+)+ *= *`: "Q",
	} {
		pattern, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		for _, a := range pattern.filter {
			got = append(got, a.value)
		}
		if string(got) != want {
			t.Errorf("%s is found by %q, want %q", source, got, want)
		}
	}
}

func TestAPatternWithMillionsOfStatesKeepsToTheLimit(t *testing.T) {
	pattern, err := Compile(`0[01]{22}[2-9a-z]`)
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for i := range uint64(2000) {
		text = fmt.Appendf(text, "%b\n", i*0x9e3779b97f4a7c15)
	}
	last := len(text)
	text = append(append(text, bytes.Repeat([]byte("01"), 20)...), "0x"...)
	a := pattern.automaton
	if at := a.find(text); at < last || a.room > 0 || len(a.states) > maxMemory/pointerSize/256 {
		t.Errorf("found %d, want the line at %d; %d states have left %d bytes", at, last, len(a.states), a.room)
	}
}
