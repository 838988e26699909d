package tools_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/tools"
	"baton.dev/baton/internal/agent/workspace"
)

const secret = "Zq81-hidden-Xw47"

func placeWith(t *testing.T, files map[string]string) *workspace.Place {
	g, dir := NewWithT(t), t.TempDir()
	for name, content := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
	}
	place, err := workspace.Open(dir, ".", nil)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = place.Root.Close() })
	return place
}

func grepAll(t *testing.T, place *workspace.Place, pattern string, around int) string {
	input, _ := json.Marshal(map[string]any{"pattern": pattern, "context": around})
	result, err := tools.Builtin([]v1.Tool{v1.ToolGrep}, place, math.MaxInt)[0].Run(t.Context(), input)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result.Text
}

// plainGrep asks package regexp about each line of a file.
func plainGrep(name, text, pattern string, around int) string {
	var lines []string
	var matches []bool
	plain := regexp.MustCompile(pattern)
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); len(lines) == 0 {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		lines, matches = append(lines, line), append(matches, plain.MatchString(line))
	}
	var out strings.Builder
	for i, line := range lines {
		if matches[i] {
			fmt.Fprintf(&out, "%s:%d:%s\n", name, i+1, line)
		} else if slices.Contains(matches[max(i-around, 0):min(i+around+1, len(lines))], true) {
			fmt.Fprintf(&out, "%s-%d-%s\n", name, i+1, line)
		}
	}
	return out.String()
}

// randomFile has lines of a few words, of which one in every so many is not plain.
func randomFile(r *rand.Rand, lines, every int) string {
	words := []string{"Queue", "queue(", "Очередь", "\xff", "\r", "\uFEFF", "x=", secret, secret[:6] + "\n" + secret[6:]}
	var text strings.Builder
	for range lines {
		for range r.IntN(5) {
			if r.IntN(every) == 0 {
				text.WriteString(words[r.IntN(len(words))])
			} else {
				text.WriteString("some plain words, and a few more ")
			}
		}
		text.WriteString([]string{"\n", "\n", "\r\n"}[r.IntN(3)])
	}
	return []string{"", "\uFEFF"}[r.IntN(2)] + text.String()[:max(text.Len()-r.IntN(2), 0)]
}

func TestGrepFindsWhatAPlainSearchOfTheMaskedFilesFinds(t *testing.T) {
	patterns := []string{`Queue`, `(?i)queue\(|очередь`, `^$`, `\x{FEFF}`, `\r$`, `Zq81`, `hidden`, `KEY`, `x=\[`, `\]Queue`, `^x=.{12}$`, `\W\w{5}$`}
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 1))
		// The long file has several blocks.
		names, files := []string{"long"}, map[string]string{"long": randomFile(r, 4500, 20)}
		for i := range 40 {
			name := fmt.Sprintf("short/%02d", i)
			names, files[name] = append(names, name), randomFile(r, r.IntN(8), 2)
		}
		place := placeWith(t, files)
		if seed > 0 {
			place.Secrets = &mask.Masker{}
			place.Secrets.Add(mask.Secret{Name: "KEY", Value: secret})
		}
		for _, pattern := range patterns {
			around, want := []int{0, 1, 3, 20}[r.IntN(4)], ""
			for _, name := range names {
				want += plainGrep(name, place.Secrets.String(files[name]), pattern, around)
			}
			if want == "" {
				want = "Nothing matches."
			}
			if grepAll(t, place, pattern, around) != want {
				t.Errorf("seed %d: %s with a context of %d gives other lines", seed, pattern, around)
			}
		}
	}
}

func TestGrepFollowsOnlyLinksInsideAndReadsNoPrivateFile(t *testing.T) {
	g := NewWithT(t)
	place := placeWith(t, map[string]string{"a/.env": "word", "a/b/.env.example": "word", "d": "word"})
	place.IsPrivate = func(path string) bool {
		target, _ := filepath.EvalSymlinks(path)
		return filepath.Base(target) == ".env"
	}
	outside := filepath.Join(placeWith(t, map[string]string{"e": "word"}).Dir(), "e")
	for link, target := range map[string]string{"a/above": "../d", "a/folder": "b", "a/out": outside, "a/private": ".env"} {
		g.Expect(place.Root.Symlink(target, link)).To(Succeed())
	}
	g.Expect(grepAll(t, place, "word", 0)).To(Equal("a/above:1:word\na/b/.env.example:1:word\nd:1:word\n"))
}

func TestGrepSaysWhyItCannotSearchTheFileThatItWasGiven(t *testing.T) {
	g := NewWithT(t)
	place := placeWith(t, map[string]string{".env": "word", "binary": "word\x00"})
	place.IsPrivate, place.Secrets = func(path string) bool { return filepath.Base(path) == ".env" }, &mask.Masker{}
	for range 2 {
		for name, want := range map[string]string{".env": "ignored .env file", "binary": "not UTF-8 text"} {
			_, err := tools.Builtin([]v1.Tool{v1.ToolGrep}, place, math.MaxInt)[0].Run(t.Context(), []byte(`{"pattern": "word", "path": "`+name+`"}`))
			g.Expect(err).To(MatchError(ContainSubstring(want)))
		}
		place.Secrets.Add(mask.Secret{Name: "KEY", Value: secret})
	}
}
