package manual

import (
	"regexp"
	"strings"
)

const ellipsis = "…"

var (
	duration = regexp.MustCompile(`\b(\d+(\.\d+)?(ms|s|m|h))+\b`)
	// A page ends the name of a run with letters and digits in turn, as in fix-x7k2p.
	madeUpSuffix = regexp.MustCompile(`-[a-z]\d[a-z]\d[a-z]\b`)
)

// matches reports whether a command printed what the page shows. Spacing and durations may differ,
// and an ellipsis stands for any text within its line, or alone for any lines. What the names of
// runs really end with is added to suffixes.
func matches(shown, printed string, suffixes map[string]string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(duration.ReplaceAllLiteralString(tidy(shown), "1s")) {
		if line == ellipsis+"\n" {
			pattern.WriteString(`(?:.*\n)*`)
			continue
		}
		line = strings.ReplaceAll(regexp.QuoteMeta(line), ellipsis, ".*")
		line = duration.ReplaceAllLiteralString(line, `\S+`)
		pattern.WriteString(madeUpSuffix.ReplaceAllLiteralString(line, `(-[a-z0-9]{5})`))
	}
	found := regexp.MustCompile(`^` + pattern.String() + `$`).FindStringSubmatch(tidy(printed))
	if found == nil {
		return false
	}
	for i, madeUp := range madeUpSuffix.FindAllString(shown, -1) {
		suffixes[madeUp] = found[i+1]
	}
	return true
}

// tidy drops empty lines, and leaves one space between words.
func tidy(text string) string {
	var tidied strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			tidied.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return tidied.String()
}
