package mask

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"baton.dev/baton/internal/agent/credential"
)

// part is a secret's value, or a piece of it that a program may print alone.
type part struct {
	Secret
	mask string
	// onlyPlain is set for a line, which a program numbers or indents, but encodes only with the others.
	onlyPlain bool
}

var (
	// setting is a name and its value, as in YAML, JSON, an .env file or a query. So is an element of XML.
	setting = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',;&]{12,})`)
	element = regexp.MustCompile(`<([\w.-]+)>([^<]{12,})</`)
	// afterKeyword is a credential as in a header or a .netrc file.
	afterKeyword = regexp.MustCompile(`(?i)\b(?:bearer|basic|token|password) +(\S{12,})`)
	// plainWord is not masked if it is short. That would spoil ordinary text, and so give the word away.
	plainWord = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Z]+)$`)
	// commonLine is one that many files have: the frame of a PEM block, markup, a section, a comment,
	// or a name with a plain value.
	commonLine = regexp.MustCompile(`^(-----[A-Z0-9 ]+-----|<.*>|\[.*\]|# .*|[-\s"]*[\w.-]{1,40}"?[ \t]*(:|:[ \t"].*|=[ \t]*[^=\s].*))$`)
)

func partsOf(secret Secret) []part {
	s := splitter{name: secret.Name, mask: maskFor(secret.Name), certain: secret.Certain}
	s.split(secret.Value)
	return s.parts
}

type splitter struct {
	name, mask string
	certain    bool
	parts      []part
}

func (s *splitter) isLongEnough(value string) bool {
	return len(value) >= MinLength || s.certain && len(withoutFiller(value)) >= minForm && !plainWord.MatchString(value)
}

func (s *splitter) add(value string, onlyPlain bool) {
	// A short line is mostly syntax.
	if s.isLongEnough(value) && (!onlyPlain || len(value) >= MinLength) {
		s.parts = append(s.parts, part{Secret{Name: s.name, Value: value}, s.mask, onlyPlain})
	}
}

func (s *splitter) split(value string) {
	if value = strings.TrimSpace(value); !s.isLongEnough(value) {
		return
	}
	s.add(value, false)
	for _, password := range credential.Passwords(value) {
		unescaped, _ := url.PathUnescape(password) // It is empty if it was not escaped.
		s.add(password, false)
		s.add(unescaped, false)
	}
	if value[0] == '{' && gjson.Valid(value) {
		s.splitJSON(gjson.Parse(value))
	} else {
		s.splitSettings(value)
	}
	if strings.Contains(value, "\n") {
		s.splitLines(value)
	}
}

func (s *splitter) splitJSON(document gjson.Result) {
	for name, member := range document.ForEach {
		if member.Type == gjson.JSON {
			s.splitJSON(member)
		} else if credential.LooksLike(name.Str, member.Str) {
			s.split(member.Str)
		}
	}
}

func (s *splitter) splitSettings(value string) {
	if strings.ContainsAny(value, ":=<") {
		for _, match := range slices.Concat(setting.FindAllStringSubmatch(value, -1), element.FindAllStringSubmatch(value, -1)) {
			if credential.LooksLike(match[1], match[2]) {
				s.add(match[2], false)
			}
		}
	}
	if strings.Contains(value, " ") {
		for _, match := range afterKeyword.FindAllStringSubmatch(value, -1) {
			s.add(match[1], false)
		}
	}
}

func (s *splitter) splitLines(value string) {
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); !commonLine.MatchString(line) {
			s.add(line, true)
			continue
		}
		for _, word := range credential.RandomWords(line) {
			s.add(word, true)
		}
	}
}
