package patch_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/patch"
)

func (r *repository) diff(path string, before, after object.Entry) string {
	file, err := patch.Of(r.db, object.Change{Path: path, Old: before, New: after}, 1<<20, nil)
	r.Expect(err).NotTo(HaveOccurred())
	return file.Text
}

// editLines uses few words, so that many lines are alike.
func editLines(random *rand.Rand, text string, edits int) string {
	lines := slices.Collect(strings.Lines(text))
	for range edits {
		at := random.IntN(len(lines) + 1)
		added := slices.Repeat([]string{[]string{"a\n", "b\n", "c\r\n", "@@ -1 +1 @@\n", "no end"}[random.IntN(5)]}, random.IntN(3))
		lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), added...)
	}
	return strings.Join(lines, "")
}

func TestJoinedPatchesLeadFromTheFirstVersionToTheLast(t *testing.T) {
	r, random := newRepository(t, object.SHA1), rand.New(rand.NewPCG(1, 1))
	first, last := map[string]object.Entry{}, map[string]object.Entry{}
	var all strings.Builder
	for i := range 300 {
		path, text := fmt.Sprint([]string{"plain", "with space", "q\"ü"}[i%3], i), editLines(random, "", random.IntN(150))
		var before object.Entry
		var patches []string
		for step := range 2 + random.IntN(6) {
			text = editLines(random, text, random.IntN(4))
			after := r.entry([]object.Mode{object.ModeFile, object.ModeFile, object.ModeExecutable}[random.IntN(3)], text)
			if random.IntN(10) == 0 {
				after = object.Entry{}
			}
			if step == 0 {
				first[path] = after
			} else {
				patches = append(patches, r.diff(path, before, after))
			}
			before, last[path] = after, after
		}
		joined := patch.Join(patches...)
		r.Expect(strings.Count(joined, "diff --git")).To(Equal(strings.Count(r.diff(path, first[path], last[path]), "diff --git")), joined)
		all.WriteString(joined)
	}
	r.git("", "read-tree", string(r.tree(first)))
	r.Expect(os.WriteFile(filepath.Join(r.dir, "all"), []byte(all.String()), 0o600)).To(Succeed())
	r.Expect(r.git("", "apply", "--cached", "--verbose", "--whitespace=nowarn", "all")).NotTo(ContainSubstring("offset"))
	r.Expect(r.git("", "write-tree")).To(Equal(string(r.tree(last)) + "\n"))
}

func TestPatchesAreJoinedUpToOneThatCannotBe(t *testing.T) {
	r := newRepository(t, object.SHA1)
	a, b, c, d, binary := r.file("a\n"), r.file("b\n"), r.file("c\n"), r.file("d\n"), r.file("\x00")
	r.Expect(patch.Join(r.diff("f", a, b), r.diff("f", b, c), r.diff("f", c, d), r.diff("f", d, binary))).To(Equal(r.diff("f", a, d) + r.diff("f", d, binary)))
}

func TestPatchesThatCannotBeJoinedStayAsTheyAre(t *testing.T) {
	r := newRepository(t, object.SHA1)
	a, b, c, binary := r.file("a\n"), r.file("b\n"), r.file("c\n"), r.file("\x00")
	for name, pair := range map[string][2]string{
		"from the same version": {r.diff("f", a, b), r.diff("f", a, c)},
		"a binary file":         {r.diff("f", a, binary), r.diff("f", binary, c)},
		"another type":          {r.diff("f", a, object.Entry{}), r.diff("f", object.Entry{}, r.entry(object.ModeSymlink, "a"))},
		"a masked line":         {r.diff("f", a, b), strings.Replace(r.diff("f", b, c), "-b", "-***", 1)},
		"hunks that overlap":    {r.diff("f", a, b) + "@@ -1 +1 @@\n-a\n+b\n", r.diff("f", b, c)},
		"the same short id":     {r.diff("f", a, b), strings.Replace(r.diff("f", b, c), string(c.ID[:7]), string(a.ID[:7]), 1)},
		"no patch":              {"diff --git \n@@", "\n"},
	} {
		r.Expect(patch.Join(pair[0], pair[1])).To(Equal(pair[0]+pair[1]), name)
	}
}
