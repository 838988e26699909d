package mask

const escape = 0x1b

// isFiller marks the bytes that a match always passes over. Programs put them in to wrap, indent and
// quote a value, and to write it as UTF-16.
var isFiller = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '\\': true, '\'': true, '"': true, 0: true, escape: true}

// filler follows a stream, to tell what is no part of a value. That includes colour codes, as grep
// puts around a match: a terminal does not show them, and so shows the value.
type filler uint8

const (
	inText filler = iota
	afterEscape
	// inCode is after ESC [, and inCharset after ESC (, with which tput ends a colour.
	inCode
	inCharset
)

// takes reports whether the stream's next byte is filler.
func (f *filler) takes(b byte) bool {
	return (*f != inText || isFiller[b]) && f.follow(b)
}

func (f *filler) follow(b byte) bool {
	before := *f
	switch {
	case b == escape:
		*f = afterEscape
	case before == afterEscape && b == '[', before == inCode && '0' <= b && b <= ';':
		*f = inCode
	case before == afterEscape && b == '(':
		*f = inCharset
	default:
		*f = inText
		return isFiller[b] || before == inCode && (b == 'm' || b == 'K') || before == inCharset && b == 'B'
	}
	return true
}

func withoutFiller(text string) string {
	var f filler
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if !f.takes(text[i]) {
			kept = append(kept, text[i])
		}
	}
	return string(kept)
}
