package forge

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

// zeroWidthSpace parts a sign from a name, and does not show.
const zeroWidthSpace = "\u200b"

var (
	// command is the start of a line that GitLab or Baton would carry out, such as /merge.
	command = regexp.MustCompile(`(?m)^([\t\p{Z}\x{feff}]*)(/[\pL\pM\pN_:-]+(?:[\t\p{Z}]|$))`)
	// atSigns finds a web address with a path, an e-mail address, or what may be an at sign with text after it.
	atSigns = regexp.MustCompile(`(https?://[\w.:-]+/[^\s<>]*)` +
		`|((?:^|[\s(<\["']|mailto:|://)(?:[a-zA-Z0-9]+[._+-])*[a-zA-Z0-9]+@(?:[a-zA-Z0-9-]+\.)+[a-zA-Z]{2,})` +
		`|(@|%40|&commat;|&#[0-9]+;?|&#[xX][0-9a-fA-F]+;?)`)
	atEntity = regexp.MustCompile(`@|&commat;|&#0*64;?|&#[xX]0*40;?`)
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
	// This is done in code too, since commands are found line by line.
	text = command.ReplaceAllString(text, "${1}"+zeroWidthSpace+"${2}")
	if !atSigns.MatchString(text) {
		return text
	}
	var inert strings.Builder
	done := 0
	for _, code := range findCode(text) {
		inert.WriteString(withoutMentions(text[done:code.Start]))
		inert.WriteString(text[code.Start:code.Stop])
		done = code.Stop
	}
	return inert.String() + withoutMentions(text[done:])
}

// inertLine is for a title, in which a forge knows no code.
func inertLine(line string) string {
	return withoutMentions(command.ReplaceAllString(line, "${1}"+zeroWidthSpace+"${2}"))
}

// withoutMentions holds however a forge parses the text.
func withoutMentions(prose string) string {
	var inert strings.Builder
	done := 0
	for _, match := range atSigns.FindAllStringSubmatchIndex(prose, -1) {
		found, after := prose[match[0]:match[1]], prose[match[1]:]
		inert.WriteString(prose[done:match[0]])
		switch isLink, isSign := match[2] >= 0, match[6] >= 0; {
		case isLink:
			found = atEntity.ReplaceAllString(found, "%40")
		case !isSign || strings.HasPrefix(after, " ") || strings.HasPrefix(after, zeroWidthSpace):
		case found == "%40" || html.UnescapeString(found) == "@":
			// GitLab takes a link to %40name for a mention.
			found += zeroWidthSpace
		}
		inert.WriteString(found)
		done = match[1]
	}
	return inert.String() + prose[done:]
}
