package term

import "strings"

// Style is a look, as the parameters of an SGR sequence. Only the terminal's own eight colours are
// used, so that they suit its theme.
type Style string

// The styles.
const (
	Normal    Style = ""
	Bold      Style = "1"
	Dim       Style = "2"
	Italic    Style = "3"
	Underline Style = "4"
	Struck    Style = "9"
	Red       Style = "31"
	Green     Style = "32"
	Yellow    Style = "33"
	Cyan      Style = "36"
)

// With combines two styles.
func (s Style) With(other Style) Style {
	if s == Normal {
		return other
	}
	return s + ";" + other
}

// Paint shows safe text in a style, if the output has colour.
func (o Output) Paint(style Style, text string) string {
	if !o.Color || style == Normal || text == "" {
		return text
	}
	start, end := "\x1b["+string(style)+"m", "\x1b[m"
	return start + strings.ReplaceAll(text, "\n", end+"\n"+start) + end
}
