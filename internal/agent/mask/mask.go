// Package mask finds secret values in text, plain or encoded, and replaces them.
//
// A value is split into the parts that may be printed alone (parts.go), and each part has several
// forms (forms.go). One automaton (automaton.go) finds all forms in a single pass (scanner.go), which
// skips to where one may start (starts.go).
package mask

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"baton.dev/baton/internal/protocol"
)

// MinLength is the size of the shortest value that is masked on suspicion. Shorter ones occur by chance.
const MinLength = 12

// Secret is a value, and the name by which a mask refers to it.
type Secret struct {
	Name, Value string
	// Certain is set where the value is known to be a credential, and so is masked even if it is short.
	Certain bool
}

// IsMasked reports whether a Masker that has the secret masks it.
func (s Secret) IsMasked() bool { return len(partsOf(s)) > 0 }

// Masker masks the secrets that it has been given. It is safe for concurrent use. Without secrets,
// or if it is nil, it passes text on unread.
type Masker struct {
	// Refresh, if set, is asked before each use for secrets that may be new.
	Refresh func() []Secret
	// Public, if set, returns the secrets that anyone may know, which are left alone. It is asked only
	// once a secret has been found, and is given a Masker that leaves none alone.
	Public func(all *Masker) []Secret

	mu    sync.Mutex
	parts []part
	known map[string]bool
	// built is nil until it is needed, and again after a secret has been added.
	built *matcher
}

// Add makes more secrets known. None is ever forgotten.
func (m *Masker) Add(secrets ...Secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(secrets)
}

func (m *Masker) add(secrets []Secret) {
	for _, secret := range secrets {
		for _, p := range partsOf(secret) {
			if m.known[p.Value] {
				continue
			}
			if m.known == nil {
				m.known = map[string]bool{}
			}
			m.known[p.Value], m.parts, m.built = true, append(m.parts, p), nil
		}
	}
}

// Prepare does now the work that the first use would have to wait for.
func (m *Masker) Prepare() { m.current() }

// MaskIn returns the mask of a secret that the Masker knows, if a text has one.
func (m *Masker) MaskIn(text string) string {
	current := m.current()
	if current == nil {
		return ""
	}
	for _, mask := range protocol.MaskPattern.FindAllString(text, -1) {
		if slices.ContainsFunc(current.parts, func(p part) bool { return p.mask == mask }) {
			return mask
		}
	}
	return ""
}

// IsEmpty reports whether there is nothing to mask.
func (m *Masker) IsEmpty() bool { return m.current() == nil }

// Masks returns all that may be written in the place of a secret.
func (m *Masker) Masks() (masks []string) {
	if current := m.current(); current != nil {
		for _, p := range current.parts {
			masks = append(masks, p.mask)
		}
	}
	return slices.Compact(masks)
}

// matcher is what a Masker knows at one moment.
type matcher struct {
	*automaton
	parts []part
	// public has the values that are left alone.
	public func() map[string]bool
}

// current is nil if there is no secret.
func (m *Masker) current() *matcher {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Refresh != nil {
		m.add(m.Refresh())
	}
	if m.built == nil && len(m.parts) > 0 {
		all := &matcher{automaton: newAutomaton(m.parts), parts: slices.Clip(m.parts), public: func() map[string]bool { return nil }}
		m.built = &matcher{automaton: all.automaton, parts: all.parts, public: sync.OnceValue(func() map[string]bool { return m.findPublic(all) })}
	}
	return m.built
}

func (m *Masker) findPublic(all *matcher) map[string]bool {
	public := map[string]bool{}
	if m.Public != nil {
		for _, secret := range m.Public(&Masker{built: all}) {
			public[secret.Value] = true
		}
	}
	return public
}

// String masks a text. A mask that covers several lines is repeated on each, so lines keep their numbers.
func (m *Masker) String(text string) string {
	if len(text) < minForm {
		return text
	}
	current := m.current()
	if current == nil {
		return text
	}
	return string(current.mask([]byte(text)))
}

// Bytes is String for bytes. It may return its argument.
func (m *Masker) Bytes(data []byte) []byte {
	if current := m.current(); current != nil {
		return current.mask(data)
	}
	return data
}

func (m *matcher) mask(data []byte) []byte {
	s := scanner{matcher: m}
	if s.scan(data); len(s.spans) == 0 {
		return data
	}
	var out bytes.Buffer
	new(replacer).replace(&out, data, 0, s.spans)
	return out.Bytes()
}

// Find returns the secrets, or parts of secrets, that a stream holds in any form.
func (m *Masker) Find(r io.Reader) ([]Secret, error) {
	current := m.current()
	if current == nil {
		return nil, nil
	}
	s := &scanner{matcher: current}
	_, err := io.Copy(finder{s}, r)
	var found []Secret
	for _, i := range s.found {
		found = append(found, current.parts[i].Secret)
	}
	return found, err
}

type finder struct{ *scanner }

func (f finder) Write(p []byte) (int, error) {
	f.scan(p)
	f.spans = f.spans[:0]
	return len(p), nil
}

var notInName = regexp.MustCompile(`[^\w./-]`)

func maskFor(name string) string { return "[masked:" + notInName.ReplaceAllString(name, "_") + "]" }

// Added returns a mask that a text has and an earlier version of it had not, or nothing.
func Added(text, earlier string) string {
	seen := map[string]bool{}
	for _, mask := range protocol.MaskPattern.FindAllString(text, -1) {
		if !seen[mask] && !strings.Contains(earlier, mask) {
			return mask
		}
		seen[mask] = true
	}
	return ""
}
