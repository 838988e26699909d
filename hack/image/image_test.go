package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"
)

const rootAccount = "root:x:0:0::/root:/bin/sh\n"

func fromFolder(t *testing.T) builder {
	dir := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(dir, fstest.MapFS{
		"root/etc/passwd": {Data: []byte(rootAccount)},
		"manager":         {Data: []byte("a program")},
	})).To(Succeed())
	return builder{base: filepath.Join(dir, "root"), binary: filepath.Join(dir, "manager"), arch: "amd64"}
}

func expectRunnable(g Gomega, image oci.Image) {
	file, err := image.ConfigFile()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(file.Config.Entrypoint).To(Equal([]string{"/manager"}))
	g.Expect(file.Config.User).To(Equal("65532:65532"))
	g.Expect(readAccounts(image)).To(Equal(rootAccount + account))
}

func TestTarballIsReproducible(t *testing.T) {
	g, b, dir := NewWithT(t), fromFolder(t), t.TempDir()
	first, second := filepath.Join(dir, "first.tar"), filepath.Join(dir, "second.tar")
	g.Expect(run(b, "localhost/manager:1", first)).To(Succeed())
	g.Expect(run(b, "localhost/manager:1", second)).To(Succeed())

	image, err := tarball.ImageFromPath(first, nil)
	g.Expect(err).NotTo(HaveOccurred())
	expectRunnable(g, image)
	want, err := os.ReadFile(first)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(second)).To(Equal(want))
}

func TestPushOnABaseFromARegistry(t *testing.T) {
	g, b := NewWithT(t), fromFolder(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	base, derived := server.Listener.Addr().String()+"/base:1", server.Listener.Addr().String()+"/derived:1"

	g.Expect(run(b, base, "")).To(Succeed())
	b.base = base
	g.Expect(run(b, derived, "")).To(Succeed())

	ref, err := name.ParseReference(derived)
	g.Expect(err).NotTo(HaveOccurred())
	image, err := remote.Image(ref)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(validate.Image(image)).To(Succeed())
	expectRunnable(g, image)
}
