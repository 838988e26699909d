package caches_test

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/caches"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

const secret = "made-up-value-4f9a1c77e2"

// bucket outlives runs. The folder of the cache has the same path in each.
type bucket struct {
	*WithT
	t     *testing.T
	dir   string
	files map[string][]byte
	// onRead may fail a read.
	onRead func(name string) error
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{WithT: NewWithT(t), t: t, dir: filepath.Join(t.TempDir(), "cache"), files: map[string][]byte{}}
	t.Cleanup(func() { b.Expect(mirror.Remove(b.dir)).To(Succeed()) })
	return b
}

func (b *bucket) ReadCache(_ context.Context, key, name string) ([]byte, error) {
	if b.onRead != nil {
		return b.files[key+"/"+name], b.onRead(name)
	}
	return b.files[key+"/"+name], nil
}

func (b *bucket) WriteCache(_ context.Context, key, name string, data []byte) error {
	b.files[key+"/"+name] = slices.Clone(data)
	return nil
}

type run struct {
	*bucket
	caches.Cache
	attempts int32
	remarks  string
}

// newRun has new volumes, and a lock file unless that is empty.
func (b *bucket) newRun(lock string) *run {
	b.Expect(errors.Join(mirror.Remove(b.dir), os.Mkdir(b.dir, 0o700))).To(Succeed())
	top, err := workspace.Open(b.t.TempDir(), "", nil)
	b.Expect(err).NotTo(HaveOccurred())
	if lock != "" {
		b.Expect(top.WriteFile("a.lock", lock)).To(Succeed())
	}
	declared := protocol.Cache{Dir: b.dir, Key: "deps", KeyFiles: []string{"**/*.lock"}}
	return &run{bucket: b, Cache: caches.Cache{Cache: declared, States: b.t.TempDir(), Store: b, Workspace: top}}
}

// begin opens the cache for an attempt, and runs its script there.
func (r *run) begin(script string) *caches.Watch {
	r.t.Helper()
	r.attempts++
	watch, err := r.Open(r.t.Context(), r.attempts, func(format string, args ...any) { r.remarks += fmt.Sprintf(format, args...) })
	r.Expect(err).NotTo(HaveOccurred())
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "TOKEN="+secret, "WORKSPACE="+r.Workspace.Dir())
	out, err := cmd.CombinedOutput()
	r.Expect(err).NotTo(HaveOccurred(), "%s\n%s", script, out)
	return watch
}

func (r *run) step(script string) *run {
	r.t.Helper()
	if watch := r.begin(script); watch != nil {
		r.Expect(watch.End(holder())).To(Succeed())
	}
	return r
}

func (r *run) save() string { return r.Save(r.t.Context()) }

func holder() *mask.Masker {
	m := &mask.Masker{}
	m.Add(mask.Secret{Name: "TOKEN", Value: secret})
	return m
}

const isEmpty = `test -z "$(ls -A)"`

func TestALaterRunWithTheSameLockFileFindsTheFiles(t *testing.T) {
	b := newBucket(t)
	first := b.newRun("v1").step(`mkdir -p mod/lib empty; echo code > mod/lib/a; chmod 555 mod/lib/a mod/lib; ln -s /etc/hostname link
		mkfifo pipe; touch -t 202001010000 old; echo v2 > "$WORKSPACE/a.lock"`)
	b.Expect(first.remarks).To(ContainSubstring("none has been saved"))
	b.Expect(first.step("echo more > later").save()).To(ContainSubstring("was saved"))

	second := b.newRun("v1").step(`test "$(cat mod/lib/a later)" = "code
more"; test -x mod/lib/a; ls -ld mod/lib | grep -q '^dr-x'; test -d empty; test "$(readlink link)" = /etc/hostname
		test ! -e pipe; test -n "$(find old -mtime +365)"`)
	b.Expect(second.remarks).To(ContainSubstring("was restored"))
	b.Expect(second.save()).To(BeEmpty())

	b.newRun("v2").step(isEmpty)
	other := b.newRun("v1")
	other.Key = "other"
	other.step(isEmpty)
	b.newRun("").step(isEmpty + `; printf v1 > "$WORKSPACE/a.lock"`).step("test -f later")
}

func TestNoSecretLeavesInACache(t *testing.T) {
	for script, why := range map[string]string{
		`mkdir a; echo "url = https://me:$TOKEN@host" > a/config; touch -t 202001010000 a/config`: "a/config: it holds a secret, [masked:TOKEN]",
		`touch "$TOKEN"`:      "/[masked:TOKEN]: it holds a secret",
		`ln -s "$TOKEN" link`: "link: it holds a secret",
	} {
		b := newBucket(t)
		b.Expect(b.newRun("v1").step(script).step("touch fine").save()).To(And(ContainSubstring("was not saved"), ContainSubstring(why)))
		b.Expect(b.files).To(BeEmpty())
	}
}

func TestOnlyWhatHasBeenSearchedIsSaved(t *testing.T) {
	b := newBucket(t)
	late := b.newRun("v1")
	watch, saved := late.begin(`echo "$TOKEN" > a`), make(chan string)
	go func() { saved <- late.save() }()
	b.Expect(watch.End(holder())).To(Succeed())
	b.Expect(<-saved).To(ContainSubstring("it holds a secret"))

	killed := b.newRun("v1").step("touch a")
	folders, _ := filepath.Glob(killed.States + "/*")
	b.Expect(os.WriteFile(folders[0]+"/unsearched-2", nil, 0o600)).To(Succeed())
	b.Expect(killed.save()).To(ContainSubstring("attempt 2 did not finish searching"))

	debugged := b.newRun("v1").step("touch a")
	debugged.Key = "debug"
	debugged.step(`echo "$TOKEN" > a`).Key = "deps"
	b.Expect(debugged.save() + debugged.step("touch b").save()).To(BeEmpty())

	successor := b.newRun("v1")
	b.Expect(os.WriteFile(b.dir+"/left-without-a-key", []byte(secret), 0o600)).To(Succeed())
	b.Expect(successor.step("touch a").save()).To(BeEmpty())
	b.Expect(successor.remarks).To(ContainSubstring("has files already"))
	b.Expect(b.files).To(BeEmpty())
}

func TestHalfOfACacheIsNeverUsed(t *testing.T) {
	b := newBucket(t)
	const fill = "echo a > a; head -c 5000000 /dev/urandom > b"
	b.newRun("v1").step(fill).save()
	failAtLastPart := func(fail func()) {
		reads := 0
		b.onRead = func(string) error {
			if reads++; reads < 3 {
				return nil
			}
			fail()
			return errors.New("the bucket is down")
		}
	}
	failAtLastPart(func() {})
	unlucky := b.newRun("v1").step(isEmpty)
	b.Expect(unlucky.remarks).To(ContainSubstring("the bucket is down"))
	b.Expect(unlucky.step(fill).save()).To(ContainSubstring("was saved"))

	stopped := b.newRun("v1")
	failAtLastPart(func() { panic("killed") })
	b.Expect(func() { stopped.begin("true") }).To(PanicWith("killed"))
	b.Expect(b.dir + "/a").To(BeARegularFile())
	b.onRead = nil
	stopped.step(`test "$(wc -c < b)" -eq 5000000`)
}

func TestACacheWritesNothingOutsideItsFolder(t *testing.T) {
	b, outside := newBucket(t), t.TempDir()
	b.newRun("v1").step("touch a").save()
	key, _, _ := strings.Cut(slices.Collect(maps.Keys(b.files))[0], "/")
	for _, name := range []string{"link/file", "../file"} {
		blob := blobs.NewWriter(func(part []byte) error { return b.WriteCache(t.Context(), key, string(blobs.RefOf(part)), part) })
		out := tar.NewWriter(blob)
		b.Expect(errors.Join(
			out.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: outside}),
			out.WriteHeader(&tar.Header{Name: name, Mode: 0o600}), out.Close(), blob.Flush())).To(Succeed())
		b.files[key+"/"+protocol.CacheIndex], _ = json.Marshal(blob.Blob())

		b.Expect(b.newRun("v1").step(isEmpty + "; test ! -e ../file").remarks).To(ContainSubstring("path escapes"))
		b.Expect(os.ReadDir(outside)).To(BeEmpty())
	}
}

// hanging is a Store that never answers.
type hanging struct{ caches.Store }

func (hanging) ReadCache(ctx context.Context, _, _ string) ([]byte, error) {
	<-ctx.Done()
	return nil, context.Cause(ctx)
}

func TestASlowCacheLeavesAStepHalfOfItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newBucket(t).newRun("v1")
		r.Store = hanging{}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		watch, err := r.Open(ctx, 1, func(format string, args ...any) { r.remarks += fmt.Sprintf(format, args...) })
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(watch.End(holder())).To(Succeed())
		r.Expect(time.Since(began)).To(Equal(30 * time.Second))
		r.Expect(r.remarks).To(ContainSubstring("half of the step's timeout"))
	})
}
