package object_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/snapshot/object"
)

type repository struct {
	*WithT
	t   *testing.T
	dir string
	db  *object.Database
}

func newRepository(t *testing.T, format object.Format, script string) repository {
	r := repository{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	r.sh(fmt.Sprintf("git init -q --object-format=%s\n%s", format, script))
	r.db = object.NewDatabase(format, t.TempDir(), filepath.Join(r.dir, ".git", "objects"))
	t.Cleanup(r.db.Close)
	return r
}

func (r repository) sh(script string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = r.dir, os.Stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=1700000000 +0100",
		"GIT_AUTHOR_NAME=An Author", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=C", "GIT_COMMITTER_EMAIL=c@example.com",
	}
	out, err := cmd.Output()
	r.Expect(err).NotTo(HaveOccurred(), script)
	return strings.TrimSpace(string(out))
}

func (r repository) id(name string) object.ID { return object.ID(r.sh("git rev-parse " + name)) }

func (r repository) write(kind object.Type, data string) object.ID {
	id, err := r.db.Write(kind, []byte(data))
	r.Expect(err).NotTo(HaveOccurred())
	return id
}

const versions = `seq 30000 >a; for i in 1 2 3 4 5 6; do sed "${i}00s/^/x/" a >b; mv b a; git add a; git commit -qm $i; done; git tag -am t t`

func TestReadsWhatGitStores(t *testing.T) {
	for name, script := range map[string]string{
		"loose":         ":",
		"offset deltas": "git repack -qad",
		"hash deltas":   "git -c repack.useDeltaBaseOffset=false repack -qad",
		"large offsets": "git repack -qad; rm -f .git/objects/pack/*.idx; git index-pack --index-version=2,100 .git/objects/pack/*.pack",
	} {
		for _, format := range []object.Format{object.SHA1, object.SHA256} {
			t.Run(name+" "+string(format), func(t *testing.T) {
				r := newRepository(t, format, versions)
				r.Expect(r.db.Has(r.id("HEAD"))).To(BeTrue())
				r.sh(script) // The database finds a pack that is newer than it.
				hasDeltas := false
				for line := range strings.Lines(r.sh("git cat-file --batch-all-objects --batch-check='%(objectname) %(objecttype) %(objectsize) %(deltabase)'")) {
					fields := strings.Fields(line)
					id := object.ID(fields[0])
					kind, data, err := r.db.Read(id)
					r.Expect(err).NotTo(HaveOccurred())
					r.Expect([]string{string(format.Hash(kind, data)), string(kind), fmt.Sprint(len(data))}).To(Equal(fields[:3]))
					r.Expect(r.db.Size(id)).To(BeEquivalentTo(len(data)))
					hasDeltas = hasDeltas || strings.Trim(fields[3], "0") != ""
				}
				r.Expect(hasDeltas).To(Equal(name != "loose"))
			})
		}
	}
}

func TestGitReadsWhatIsWritten(t *testing.T) {
	r := newRepository(t, object.SHA256, "")
	r.db = object.NewDatabase(object.SHA256, filepath.Join(r.dir, ".git", "objects"))
	for _, size := range []int{0, 1, 4000, 4096, 70_000, 1 << 20} {
		text := strings.Repeat("x", size)
		r.Expect(r.sh("git cat-file blob " + string(r.write(object.TypeBlob, text)))).To(Equal(text))
		_, err := r.db.WriteFrom(object.TypeBlob, int64(size+1), strings.NewReader(text))
		r.Expect(err).To(MatchError(io.ErrUnexpectedEOF))
	}
	r.Expect(r.sh("git fsck --no-dangling 2>/dev/null; find .git/objects -name 'tmp*'")).To(BeEmpty())
}

func TestKeepWritesOnlyWhatIsMissingOrDamaged(t *testing.T) {
	g, dir, text := NewWithT(t), t.TempDir(), strings.Repeat("a line\n", 10_000)
	db := object.NewDatabase(object.SHA1, dir)
	keep := func() (path string, info os.FileInfo) {
		id, err := db.Keep(object.TypeBlob, int64(len(text)), strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(db.ReadBlob(id)).To(BeEquivalentTo(text))
		path = filepath.Join(dir, string(id[:2]), string(id[2:]))
		info, err = os.Stat(path)
		g.Expect(err).NotTo(HaveOccurred())
		return path, info
	}
	path, first := keep()
	_, second := keep()
	g.Expect(os.SameFile(first, second)).To(BeTrue())

	g.Expect(errors.Join(os.Chmod(path, 0o600), os.Truncate(path, first.Size()/2))).To(Succeed())
	keep()
}

func TestADamagedPackNeverGivesWrongContents(t *testing.T) {
	r := newRepository(t, object.SHA1, strings.Replace(versions, "30000", "700", 1)+"; git repack -qad; chmod u+w .git/objects/pack/*")
	ids := strings.Fields(r.sh("git cat-file --batch-all-objects --batch-check='%(objectname)'"))
	random, refused := rand.New(rand.NewPCG(1, 0)), 0
	for path := range strings.FieldsSeq(r.sh(`ls "$PWD"/.git/objects/pack/*.pack "$PWD"/.git/objects/pack/*.idx`)) {
		whole, err := os.ReadFile(path)
		r.Expect(err).NotTo(HaveOccurred())
		for range 150 {
			damaged := bytes.Clone(whole)
			for range 8 {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			r.Expect(os.WriteFile(path, damaged[:len(damaged)-random.IntN(60)], 0o644)).To(Succeed())
			r.db.Close()
			for _, id := range ids {
				if kind, data, err := r.db.Read(object.ID(id)); err == nil {
					r.Expect(object.SHA1.Hash(kind, data)).To(BeEquivalentTo(id))
				} else if errors.Is(err, object.ErrCorrupt) {
					refused++
				}
			}
		}
		r.Expect(os.WriteFile(path, whole, 0o644)).To(Succeed())
	}
	r.Expect(refused).NotTo(BeZero())
}

func TestIDsThatNameNothing(t *testing.T) {
	r := newRepository(t, object.SHA1, "")
	for _, id := range []string{"", "a", strings.Repeat("0", 40), "ab/../../HEAD" + strings.Repeat("a", 27), strings.Repeat("a", 64)} {
		_, _, err := r.db.Read(object.ID(id))
		r.Expect(err).To(MatchError(object.ErrNotFound))
	}
	r.Expect(r.db.ReadTree(r.db.EmptyTree())).To(BeEmpty())
}

func TestUnsafeTreesAreRefused(t *testing.T) {
	r := newRepository(t, object.SHA1, "")
	for _, entries := range [][]string{
		{"100644 .."}, {"40000 ."}, {"40000 .git"}, {"40000 .GiT"}, {"40000 .g\u200cit"}, {"100644 "}, {"100644 a/b"}, {"10644 a"}, {"x a"},
		{"100644 b", "100644 a"}, {"100644 a", "100644 a"}, {"120000 a", "100644 a.b", "40000 a"}, {"100644 a\x00"},
	} {
		sum := "\x00" + strings.Repeat("\x01", 20)
		_, err := r.db.ReadTree(r.write(object.TypeTree, strings.Join(entries, sum)+sum))
		r.Expect(err).To(MatchError(object.ErrCorrupt), "%q", entries)
	}
}

func TestADiffOfEndlessPathsIsRefused(t *testing.T) {
	r := newRepository(t, object.SHA1, "")
	tree := r.db.EmptyTree()
	var err error
	for range 200 {
		folder := object.Entry{Mode: object.ModeTree, ID: tree}
		tree, err = r.db.WriteTree([]object.TreeEntry{{Name: strings.Repeat("a", 4000), Entry: folder}, {Name: "b", Entry: folder}})
		r.Expect(err).NotTo(HaveOccurred())
	}
	_, err = r.db.Diff("", tree)
	r.Expect(err).To(MatchError(object.ErrTooLarge))
}

func TestDiffAndEdit(t *testing.T) {
	r := newRepository(t, object.SHA1, `mkdir -p d/e same gone; for f in a a.b d/e/f d/g same/h gone/i run link; do echo $f >$f; done
		git add -A; git commit -qm first
		rm -r a d/e gone link; mkdir a; echo 1 >a/b; echo 2 >d/e; echo 3 >a.b; chmod +x run; ln -s a link
		git add -A; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm second`)
	for _, pair := range [][2]object.ID{{r.id("HEAD~^{tree}"), r.id("HEAD^{tree}")}, {r.db.EmptyTree(), r.id("HEAD^{tree}")}} {
		for _, trees := range [][2]object.ID{pair, {pair[1], pair[0]}} {
			changes, err := r.db.Diff(trees[0], trees[1])
			r.Expect(err).NotTo(HaveOccurred())
			var lines []string
			for _, c := range changes {
				lines = append(lines, fmt.Sprintf(":%s %s\t%s", c.Old.Mode, c.New.Mode, c.Path))
			}
			r.Expect(strings.Join(lines, "\n")).To(Equal(r.sh(fmt.Sprintf("git diff-tree -r %s %s | sed 's/ [0-9a-f]\\{40\\}.* .//'", trees[0], trees[1]))))
			r.Expect(r.db.Edit(trees[0], changes)).To(Equal(trees[1]))
		}
	}
	tree, file := r.id("HEAD^{tree}"), object.Entry{Mode: object.ModeFile, ID: r.id("HEAD:d/g")}
	for path, want := range map[string]OmegaMatcher{
		"d": MatchError(object.ErrPathConflict), "run/below": MatchError(object.ErrPathConflict),
		"d/../x": MatchError(ContainSubstring("not allowed")),
	} {
		_, err := r.db.Edit(tree, []object.Change{{Path: path, New: file}})
		r.Expect(err).To(want)
	}
}

func TestReadCommit(t *testing.T) {
	r := newRepository(t, object.SHA1, "git commit -q --allow-empty -m first; git commit -q --allow-empty -m second -m body; git replace --graft HEAD")
	commit, err := r.db.ReadCommit(r.id("HEAD"))
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(commit.Tree).To(Equal(r.db.EmptyTree()))
	r.Expect(commit.Parents).To(HaveLen(1))
	r.Expect(commit.Subject()).To(Equal("second"))
	r.Expect(commit.Author).To(Equal(object.Signature{Name: "An Author", Email: "a@example.com", Time: time.Unix(1700000000, 0).UTC()}))

	late := fmt.Sprintf("tree %s\nauthor A <a> 0 +0000\nparent %s\ntree %[2]s\n\n", commit.Tree, r.id("HEAD"))
	r.Expect(r.db.ReadCommit(r.write(object.TypeCommit, late))).To(And(HaveField("Tree", commit.Tree), HaveField("Parents", BeEmpty())))
	_, err = r.db.ReadCommit(r.write(object.TypeCommit, "author A\n"+late))
	r.Expect(err).To(MatchError(object.ErrCorrupt))
	_, err = r.db.ReadCommit(commit.Tree)
	r.Expect(err).To(MatchError(object.ErrCorrupt))
}
