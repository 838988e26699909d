package mask_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mask"
)

const (
	token = "tok-4f9a/Zq+81 <é>'x\"Lm"
	key   = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\nMzE=\n-----END PRIVATE KEY-----\n"
)

func masking(values ...string) *mask.Masker {
	m := &mask.Masker{}
	for _, value := range values {
		m.Add(mask.Secret{Name: "S", Value: value})
	}
	return m
}

func TestWhatIsMasked(t *testing.T) {
	for name, c := range map[string]struct{ secret, text, want string }{
		"plain":                 {token, "a " + token + " b", "a [masked:S] b"},
		"twice":                 {token, token + "," + token, "[masked:S],[masked:S]"},
		"set -x":                {token, `+ curl 'tok-4f9a/Zq+81 <é>'\''x"Lm'`, "+ curl '[masked:S]'"},
		"Python's JSON":         {token, `"tok-4f9a/Zq+81 <\u00e9>'x\"Lm"`, `"[masked:S]"`},
		"PHP's JSON":            {token, `"tok-4f9a\/Zq+81 <\u00e9>'x\"Lm"`, `"[masked:S]"`},
		"Python's quote":        {token, "?t=tok-4f9a/Zq%2B81%20%3C%C3%A9%3E%27x%22Lm&", "?t=[masked:S]&"},
		"encodeURIComponent":    {token, "tok-4f9a%2FZq%2B81%20%3C%C3%A9%3E'x%22Lm", "[masked:S]"},
		"od":                    {"abcdefghijkl", " 61 62 63 64 65 66 67 68\n 69 6a 6b 6c 0a\n", " [masked:S]\n[masked:S] 0a\n"},
		"UTF-16":                {"abcdefghijkl", "a\x00b\x00c\x00d\x00e\x00f\x00g\x00h\x00i\x00j\x00k\x00l\x00", "[masked:S]\x00"},
		"a line end in a file":  {"abcdefghijkl\r\n", "<abcdefghijkl>", "<[masked:S]>"},
		"grep's colours":        {"abcdefghijkl", "=\x1b[01;31m\x1b[Kabcd\x1b[m\x1b[Kefghijkl.", "=\x1b[01;31m\x1b[K[masked:S]."},
		"tput's colours":        {"abcdefghijkl", "abc\x1b[38:5:1mdef\x1b(B\x1b[mghijkl", "[masked:S]"},
		"after a lone escape":   {"mKB0efghijkl", "\x1bmKB0efghijkl \x1b[2JmKB0efghijkl", "\x1b[masked:S] \x1b[2J[masked:S]"},
		"a value with a code":   {"abcdef\x1b[1mghijkl", "abcdef\x1b[1mghijkl", "[masked:S]"},
		"eleven bytes":          {"abcdefghijk", "abcdefghijk", "abcdefghijk"},
		"all but the last byte": {"abcdefghijklm", "abcdefghijkl", "abcdefghijkl"},
		"lines":                 {key, "a\n" + key + "b", "a\n" + strings.Repeat("[masked:S]\n", 5) + "b"},
		"one line of a key":     {key, "1:-----BEGIN PRIVATE KEY-----\n3:BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", "1:-----BEGIN PRIVATE KEY-----\n3:[masked:S]\n"},
		"an address's password": {"postgres://app:s3cr3t%2Fpassw0rd@db.example:5432/app", "s3cr3t/passw0rd at db.example:5432/app", "[masked:S] at db.example:5432/app"},
		"a header's token":      {"Bearer abcdefghijkl", "abcdefghijkl", "[masked:S]"},
		"an .npmrc":             {"//npm.example/:_authToken=abcdefghijkl", "abcdefghijkl", "[masked:S]"},
		"a .netrc":              {"machine git.example login me password abcdefghijkl", "abcdefghijkl", "[masked:S]"},
		"a member of JSON":      {`{"type":"service_account","a":{"private_key":"abcdef\nghijkl"}}`, "service_account abcdef\nghijkl", "service_account [masked:S]\n[masked:S]"},
		"Maven's settings":      {"<settings>\n<repositories>\n<password>abcdefghijkl</password>\n", "<repositories> abcdefghijkl", "<repositories> [masked:S]"},
		"a kubeconfig":          {"apiVersion: v1\nusers:\n- user:\n    token: abcdefghijkl\n", "apiVersion: v1 abcdefghijkl", "apiVersion: v1 [masked:S]"},
		"a long value, cut":     {strings.Repeat("0123456789", 9) + strings.Repeat("abcdefghij", 9), strings.Repeat("0123456789", 9) + strings.Repeat("abcdefghij", 5) + "…", "[masked:S]…"},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(masking(c.secret).String(c.text)).To(Equal(c.want)) })
	}
}

func TestAShortValueIsMaskedIfItIsCertain(t *testing.T) {
	for name, c := range map[string]struct{ secret, text, want string }{
		"a password":            {"hunter2", "is hunter2, aHVudGVyMg==", "is [masked:S], [masked:S]g=="},
		"a number":              {"493817", "pin=493817", "pin=[masked:S]"},
		"an address's password": {"postgres://app:s3cr3t@db/app", "s3cr3t", "[masked:S]"},
		"five bytes":            {"a1b2c", "a1b2c", "a1b2c"},
		"a word":                {"postgres", "postgres", "postgres"},
		"a short line":          {"abcdefghijkl\n(1+2)*3", "(1+2)*3", "(1+2)*3"},
	} {
		t.Run(name, func(t *testing.T) {
			m := &mask.Masker{}
			m.Add(mask.Secret{Name: "S", Value: c.secret, Certain: true})
			NewWithT(t).Expect(m.String(c.text)).To(Equal(c.want))
		})
	}
}

func TestJSONKeepsAllElse(t *testing.T) {
	g := NewWithT(t)
	wrapped := wrap(base64.StdEncoding.EncodeToString([]byte(token)), 10)
	inner, _ := json.Marshal(map[string]string{"output": wrapped})
	quoted, _ := json.Marshal(string(inner))
	masked := masking(token, "123456789012").JSON([]byte(`{"z": "\u00e9\/", "n": 123456789012, "a": ` + string(quoted) + `}`))
	g.Expect(string(masked)).To(Equal(`{"z": "\u00e9\/", "n": "[masked:S]", "a": "{\"output\":\"[masked:S]\\n[masked:S]\\n[masked:S]\\n[masked:S]\"}"}`))
}

func TestPublicValuesAreLookedUpOnlyAfterAMatch(t *testing.T) {
	g, asked := NewWithT(t), 0
	m := masking("the-public-value", "the-secret-value")
	m.Public = func(all *mask.Masker) []mask.Secret {
		asked++
		found, _ := all.Find(strings.NewReader("password: the-public-value"))
		return found
	}
	g.Expect(m.String("nothing here")).To(Equal("nothing here"))
	g.Expect(asked).To(BeZero())
	g.Expect(m.String("the-public-value, the-secret-value")).To(Equal("the-public-value, [masked:S]"))
	g.Expect(m.Find(strings.NewReader("the-public-value"))).To(BeEmpty())
	g.Expect(asked).To(Equal(1))
}

func TestAStreamFollowsARotation(t *testing.T) {
	g, value := NewWithT(t), "the-first-value"
	m := &mask.Masker{Refresh: func() []mask.Secret { return []mask.Secret{{Name: "S", Value: value}} }}
	var out strings.Builder
	w := m.Writer(&out)
	_, _ = io.WriteString(w, "the-first-")
	value = "the-second-value"
	_, _ = io.WriteString(w, "value, the-second-value, the-first-value, the-")
	g.Expect(w.Flush()).To(Succeed())
	g.Expect(out.String()).To(Equal("[masked:S], [masked:S], [masked:S], the-"))
}

func TestAStreamHoldsLittleBack(t *testing.T) {
	var out bytes.Buffer
	_, _ = io.WriteString(masking(token).Writer(&out), token[:8]+strings.Repeat(" ", 1<<20))
	NewWithT(t).Expect(out.Len()).To(Equal(8 + 1<<20))
}

func TestNoSecretCostsNothing(t *testing.T) {
	data := []byte(`{"a": "some text that is long enough"}`)
	for _, m := range []*mask.Masker{nil, masking("short")} {
		w := m.Writer(io.Discard)
		NewWithT(t).Expect(testing.AllocsPerRun(10, func() {
			_, _ = w.Write(m.JSON(m.Bytes(data)))
			m.String("some plain text")
		})).To(BeZero())
	}
}

func TestAdded(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mask.Added("a [masked:A] [masked:/etc/b]", "[masked:A]")).To(Equal("[masked:/etc/b]"))
	g.Expect(mask.Added("a [masked:A] [masked]", "[masked:A]")).To(BeEmpty())
}

func wrap(text string, width int) string {
	var lines []string
	for ; len(text) > width; text = text[width:] {
		lines = append(lines, text[:width])
	}
	return strings.Join(append(lines, text), "\n")
}

// encodings are those of the standard library, which shares no code with the forms.
var encodings = map[string]func(string) string{
	"plain":          func(s string) string { return s },
	"base64":         func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"wrapped base64": func(s string) string { return wrap(base64.StdEncoding.EncodeToString([]byte(s)), 76) },
	"base64url":      func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"hex":            func(s string) string { return wrap(hex.EncodeToString([]byte(s)), 60) },
	"HEX":            func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
	"query":          url.QueryEscape,
	"path":           url.PathEscape,
	"password":       func(s string) string { return url.UserPassword("", s).String() },
	"coloured":       func(s string) string { return strings.ReplaceAll(s, "/", "\x1b[1;31m/\x1b[m") },
	"JSON":           quote,
	"JSON twice":     func(s string) string { return quote(quote(s)) },
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func readAll(m *mask.Masker, text string) string {
	data, _ := io.ReadAll(m.Reader(iotest.OneByteReader(strings.NewReader(text))))
	return string(data)
}
