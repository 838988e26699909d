package mask

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// minForm keeps a value that is mostly filler from matching everywhere.
const minForm = 6

// formsOf returns the ways in which a part may be written, without their filler.
func formsOf(p part) []string {
	forms := []string{p.Value}
	if !p.onlyPlain {
		digits := hex.EncodeToString([]byte(p.Value))
		forms = append(forms, digits, strings.ToUpper(digits), html.EscapeString(p.Value))
		forms = slices.Concat(forms, base64Forms(p.Value), urlForms(p.Value), jsonForms(p.Value))
	}
	for i, form := range forms {
		forms[i] = withoutFiller(form)
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return len(form) < minForm })
}

// base64Forms are the digits that depend on the value alone, after none, one or two other bytes.
func base64Forms(value string) (forms []string) {
	const bitsPerDigit = 6
	for before := range 3 {
		first, end := (8*before+bitsPerDigit-1)/bitsPerDigit, 8*(before+len(value))/bitsPerDigit
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			forms = append(forms, encoding.EncodeToString(append(make([]byte, before), value...))[first:end])
		}
	}
	return forms
}

// urlUnescaped is what stays as it is, beside letters and digits, in RFC 3986, Python's quote,
// JavaScript's encodeURIComponent, an HTML form, and a path and a password as Go writes them.
var urlUnescaped = []string{"-._~", "-._~/", "-._~!*'()", "-._*", "-._~$&+:=@", "-._~$&+,;="}

func urlForms(value string) (forms []string) {
	for _, unescaped := range urlUnescaped {
		for _, digits := range []string{"0123456789ABCDEF", "0123456789abcdef"} {
			var form []byte
			for _, b := range []byte(value) {
				if isAlphanumeric(b) || strings.IndexByte(unescaped, b) >= 0 {
					form = append(form, b)
				} else {
					form = append(form, '%', digits[b>>4], digits[b&15])
				}
			}
			forms = append(forms, string(form), strings.ReplaceAll(string(form), "%20", "+"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(forms)))
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

var shortEscapes = map[rune]string{'\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// jsonForms escape as JavaScript, Go and Python do. An escape that only adds a backslash adds only filler.
func jsonForms(value string) (forms []string) {
	for _, escapes := range []func(rune) bool{
		func(rune) bool { return false },
		func(r rune) bool { return strings.ContainsRune("<>&\u2028\u2029", r) },
		func(r rune) bool { return r >= utf8.RuneSelf-1 },
	} {
		var form strings.Builder
		for _, r := range value {
			switch {
			case r >= ' ' && !escapes(r):
				form.WriteRune(r)
			case shortEscapes[r] != "":
				form.WriteString(shortEscapes[r])
			default:
				for _, unit := range utf16.AppendRune(nil, r) {
					fmt.Fprintf(&form, `\u%04x`, unit)
				}
			}
		}
		forms = append(forms, form.String())
	}
	return forms
}
