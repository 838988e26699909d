package forge

import (
	"path"
	"strings"
)

// Overlap reports whether some repository fits both of two patterns.
func Overlap(a, b string) bool {
	if !IsPattern(a) || !IsPattern(b) {
		return false
	}
	as, bs := strings.Split(strings.ToLower(a), "/"), strings.Split(strings.ToLower(b), "/")
	for i := range min(len(as), len(bs)) {
		if as[i] == "**" || bs[i] == "**" {
			return true
		} else if !partsOverlap(as[i], bs[i]) {
			return false
		}
	}
	return len(as) == len(bs)
}

func partsOverlap(a, b string) bool {
	as, bs := strings.Split(a, "*"), strings.Split(b, "*")
	if len(as) == 1 {
		a, b = b, a
	}
	if len(as) == 1 || len(bs) == 1 {
		matched, _ := path.Match(a, b) // A pattern has no other special character.
		return matched
	}
	// Between the two ends, each pattern's stars can take in all that the other asks for.
	agree := func(has func(string, string) bool, x, y string) bool { return has(x, y) || has(y, x) }
	return agree(strings.HasPrefix, as[0], bs[0]) && agree(strings.HasSuffix, as[len(as)-1], bs[len(bs)-1])
}
