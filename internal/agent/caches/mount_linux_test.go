package caches_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestClearingAHalfRestoredCacheSparesAStepsVolume(t *testing.T) {
	r, volume := newBucket(t).newRun("v1"), t.TempDir()
	r.Expect(os.WriteFile(filepath.Join(volume, "settings"), nil, 0o600)).To(Succeed())
	r.onRead = func(string) error { panic("killed") }
	r.Expect(func() { r.begin("true") }).To(PanicWith("killed"))
	r.onRead = nil
	mount, half := filepath.Join(r.dir, "conf/mine"), filepath.Join(r.dir, "conf/half")
	r.Expect(os.MkdirAll(mount, 0o700)).To(Succeed())
	r.Expect(os.WriteFile(half, nil, 0o600)).To(Succeed())
	if err := syscall.Mount(volume, mount, "", syscall.MS_BIND, ""); err != nil {
		t.Skip("It needs the right to mount:", err)
	}
	t.Cleanup(func() { r.Expect(syscall.Unmount(mount, 0)).To(Succeed()) })

	r.step("true")
	r.Expect(half).NotTo(BeAnExistingFile())
	r.Expect(filepath.Join(volume, "settings")).To(BeAnExistingFile())
}
