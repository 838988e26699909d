package forge

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// zeroWidthSpace parts a sign from a name, and does not show.
const zeroWidthSpace = "\u200b"

const (
	commandWord = `(/[\pL\pM\pN_:-]+(?:[\t\p{Z}]|$))`
	// signForms are the ways to write an at sign, and any other numeric entity.
	signForms = `@|%40|&commat;|&percnt;|&#[0-9]+;?|&#[xX][0-9a-fA-F]+;?`
)

var (
	// command is the start of a line that GitLab or Baton would carry out, such as /merge.
	command         = regexp.MustCompile(`(?m)^()` + commandWord)
	indentedCommand = regexp.MustCompile(`(?m)^([\t\p{Z}\x{feff}]*)` + commandWord)

	sign = regexp.MustCompile(signForms)
	// linkOrSign finds a web address with a path, an e-mail address, or a sign outside of those.
	linkOrSign = regexp.MustCompile(`(https?://[\w.:-]+/[^\s<>(\]"']*)` +
		`|((?:^|[\s(<\["']|mailto:|ssh://)(?:[a-zA-Z0-9]+[._+-])*[a-zA-Z0-9]+@(?:[a-zA-Z0-9-]+\.)+[a-zA-Z]{2,})` +
		`|` + signForms)
)

// Inert makes Markdown safe to post. It then mentions nobody, has no line that is a command, and has
// no Marker. It looks the same, and its code, links and references to issues still work.
func Inert(text string) string {
	// GitLab deletes carriage returns before it looks for commands.
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
	text = strings.ReplaceAll(text, markerStart, "<!-- "+zeroWidthSpace+"baton:")
	// This goes for code too, since an older GitLab knows only some kinds of fence.
	text = disarm(command, text)
	if inertProse(text) == text {
		return text
	}
	var inert strings.Builder
	done := 0
	for _, code := range findCode(text) {
		inert.WriteString(inertProse(text[done:code.Start]))
		inert.WriteString(text[code.Start:code.Stop])
		done = code.Stop
	}
	return inert.String() + inertProse(text[done:])
}

func disarm(command *regexp.Regexp, text string) string {
	return command.ReplaceAllString(text, "${1}"+zeroWidthSpace+"${2}")
}

// inertProse holds however a forge parses the text.
func inertProse(prose string) string {
	prose = disarm(indentedCommand, prose)
	var inert strings.Builder
	done := 0
	for _, match := range linkOrSign.FindAllStringSubmatchIndex(prose, -1) {
		found, after := prose[match[0]:match[1]], prose[match[1]:]
		switch isLink, isEmail := match[2] >= 0, match[4] >= 0; {
		case isLink:
			found = sign.ReplaceAllStringFunc(found, escapeAt)
		case isEmail && strings.Contains(strings.ToLower(found), "www."):
			// A forge may end a link before the sign, and take the rest for a name.
			found = strings.Replace(found, "@", "@"+zeroWidthSpace, 1)
		case isEmail || strings.HasPrefix(after, " ") || strings.HasPrefix(after, zeroWidthSpace):
		case slices.Contains([]string{"@", "%40", "%", "4", "0"}, html.UnescapeString(found)):
			// GitLab also takes a link to %40name for a mention.
			found += zeroWidthSpace
		}
		inert.WriteString(prose[done:match[0]] + found)
		done = match[1]
	}
	return inert.String() + prose[done:]
}

func escapeAt(sign string) string {
	if html.UnescapeString(sign) == "@" {
		return "%40"
	}
	return sign
}
