package providers

import (
	"cmp"
	"fmt"
	"strings"
)

// Remap replaces model names, as they are written in a workflow or role. The entry for the empty
// name replaces all that have none of their own.
type Remap map[string]string

// ParseRemap reads values of the form TO or FROM=TO.
func ParseRemap(values []string) (Remap, error) {
	remap := Remap{}
	for _, value := range values {
		from, to, paired := strings.Cut(value, "=")
		if !paired {
			from, to = "", value
		}
		if to == "" || paired && from == "" {
			return nil, fmt.Errorf("%q is neither a model nor FROM=TO", value)
		}
		if earlier, taken := remap[from]; taken && earlier != to {
			return nil, fmt.Errorf("%s is replaced by both %q and %q", cmp.Or(from, "every model"), earlier, to)
		}
		remap[from] = to
	}
	return remap, nil
}

func (r Remap) apply(name string) string { return cmp.Or(r[name], r[""], name) }

// WithoutRemap returns the same providers, with each name meaning what it says.
func (s *Set) WithoutRemap() *Set {
	config := s.config
	config.Remap = nil
	return New(config)
}
