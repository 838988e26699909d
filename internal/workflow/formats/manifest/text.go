package manifest

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneLine writes text with the lightest quoting that keeps it.
func OneLine(text string) string {
	switch {
	case isPlain(text):
		return text
	case strings.ContainsAny(text, "\n\t") || !isPrintable(text):
		return strconv.Quote(text) // YAML has all of Go's escapes.
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// isPlain reports whether text is still that text without quotes, in YAML 1.1 and 1.2.
func isPlain(text string) bool {
	switch strings.ToLower(text) {
	case "", "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return false
	}
	first, _ := utf8.DecodeRuneInString(text)
	startsWell := unicode.IsLetter(first) || strings.ContainsRune("$/_(", first) || isDuration(text)
	return startsWell && isPrintable(text) && !strings.ContainsAny(text, "\n\t") &&
		!strings.Contains(text, ": ") && !strings.Contains(text, " #") &&
		!strings.HasSuffix(text, ":") && !strings.HasSuffix(text, " ")
}

func isDuration(text string) bool {
	return text[0] >= '0' && text[0] <= '9' && strings.ContainsAny(text, "hms") && strings.Trim(text, "0123456789.hms") == ""
}

// isPrintable reports whether YAML can hold the text without escapes.
func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		const joiner, nonJoiner = '\u200d', '\u200c' // parts of emoji and of several scripts
		return !unicode.IsGraphic(r) && r != '\n' && r != '\t' && r != joiner && r != nonJoiner
	})
}

// SuitsBlock reports whether Block can write the text, and it reads better so.
func SuitsBlock(text string) bool {
	if !isPrintable(text) || strings.TrimSpace(text) == "" {
		return false
	}
	return strings.Contains(text, "\n") ||
		len(text) > width && text == strings.TrimSpace(text) && !strings.Contains(text, "\t") && strings.Contains(text, " ")
}

// Block writes lines as they are, and folds one long line.
func Block(text, indent string) string {
	if !strings.Contains(text, "\n") {
		return ">-\n" + indent + strings.Join(fold(text, max(width-len(indent), width/2)), "\n"+indent) + "\n"
	}
	var b strings.Builder
	b.WriteString("|")
	if strings.ContainsAny(strings.TrimLeft(text, "\n")[:1], " \t") {
		b.WriteString(strconv.Itoa(len(indentStep)))
	}
	if !strings.HasSuffix(text, "\n") {
		b.WriteString("-")
	} else if strings.HasSuffix(text, "\n\n") {
		b.WriteString("+")
	}
	b.WriteString("\n")
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			b.WriteString(indent + line)
		}
		b.WriteString("\n")
	}
	return b.String()
}

// fold breaks a line at single spaces, which a reader puts back.
func fold(text string, width int) (lines []string) {
	start, lastSpace := 0, 0
	for i := 1; i < len(text)-1; i++ {
		if text[i] == ' ' && text[i-1] != ' ' && text[i+1] != ' ' {
			lastSpace = i
		}
		if i-start >= width && lastSpace > start {
			lines, start = append(lines, text[start:lastSpace]), lastSpace+1
		}
	}
	return append(lines, text[start:])
}
