package mirror_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mirror"
)

const (
	files = `mkdir -p a/b c empty; for f in top a/1 a/2 a/b/1 c/1; do echo $f >$f; done; ln -s top link; seq 300000 >c/large; chmod +x a/2`
	// listing has all that a program can see of a tree, but for the times of folders.
	listing = `find . -exec ls -ld {} + | cut -c-10 | sort; find . -type f -exec cksum {} + | sort -k3; find . -type f -links +1
		find . -type f -newer ../mark | sort; find . -type l -print -exec readlink {} \; ; find . | sort`
	// tick lets the file system's clock move on.
	tick = 25 * time.Millisecond
)

func TestAnUpdatedCopyIsLikeANewOne(t *testing.T) {
	for _, tc := range []struct {
		inCopy, inOriginal string
		// copied are the small files that have to be copied again.
		copied string
	}{
		{},
		{inCopy: "echo secret >a/b/.env; mkdir -p .git/hooks empty/new; mkfifo c/pipe"},
		{inCopy: "echo A/1 >a/1; touch -r ../original/a/1 a/1", copied: "a/1"},
		{inCopy: "chmod 777 top a; chmod 700 . empty", copied: "top"},
		{inCopy: "ln a/1 ../held; ln -sf c/1 link", copied: "a/1"},
		{inCopy: "mv a x; mv c a; mv x c", copied: "a/1 a/2 a/b/1 c/1"},
		{inCopy: "rm -r a; ln -s ../original/a a", copied: "a/1 a/2 a/b/1"},
		{inCopy: "rm -r empty top; mkdir top; touch empty", copied: "top"},
		{inOriginal: "echo C/1 >c/1; touch -r top c/1; echo >a/b/new; chmod -x a/2; echo >>c/large", copied: "a/2 a/b/new c/1"},
		{inOriginal: "rm -r a top link; mkdir top; echo >top/1; echo >a; ln -s a link", copied: "a top/1"},
	} {
		t.Run(tc.inCopy+tc.inOriginal, func(t *testing.T) {
			t.Parallel()
			g, dir := NewWithT(t), t.TempDir()
			sh := func(in, script string) string {
				cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
				cmd.Dir = filepath.Join(dir, in)
				out, err := cmd.CombinedOutput()
				g.Expect(err).NotTo(HaveOccurred(), string(out))
				return string(out)
			}
			var (
				record   mirror.Entry
				mu       sync.Mutex
				copied   []string
				original = filepath.Join(dir, "original")
			)
			update := func(to string) {
				copied = nil
				time.Sleep(tick)
				g.Expect(record.Update(t.Context(), original, filepath.Join(dir, to), mirror.Options{
					Skip: func(string, fs.DirEntry) bool { return false },
					Sum: func(path string, _ []byte) string {
						mu.Lock()
						defer mu.Unlock()
						copied = append(copied, strings.TrimPrefix(path, original+"/"))
						return ""
					},
				})).To(Succeed())
			}
			sh("", "mkdir original; cd original; "+files+"; touch ../mark")
			update("first")
			sh("first", tc.inCopy)
			sh("original", tc.inOriginal)
			want := sh("original", listing)

			g.Expect(record.Salvage(filepath.Join(dir, "first"), filepath.Join(dir, "second"))).To(Succeed())
			update("second")
			g.Expect(sh("second", listing)).To(Equal(want))
			g.Expect(sh("original", listing)).To(Equal(want))
			g.Expect(copied).To(ConsistOf(strings.Fields(tc.copied)))
		})
	}
}
