package main

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"
)

const rootAccount = "root:x:0:0::/root:/bin/sh\n"

var amd64, arm64, both = []string{"amd64"}, []string{"arm64"}, []string{"amd64", "arm64"}

func fromFolder(t *testing.T) builder {
	g, dir := NewWithT(t), t.TempDir()
	for machine, arch := range machines {
		shell, err := binary.Append(nil, binary.LittleEndian, elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1,
		})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.CopyFS(filepath.Join(dir, arch), fstest.MapFS{
			"root/etc/passwd":  {Data: []byte(rootAccount)},
			"root/bin/sh":      {Data: shell},
			"manager":          {Data: []byte("a program for " + arch)},
			"licenses/LICENSE": {Data: []byte("a licence")},
		})).To(Succeed())
	}
	return builder{base: dir + "/{arch}/root", binary: dir + "/{arch}/manager", licenses: dir + "/{arch}/licenses"}
}

func serveRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func expectRunnable(g Gomega, image oci.Image, arch string) {
	file, err := image.ConfigFile()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(file.Architecture).To(Equal(arch))
	g.Expect(file.Config.Entrypoint).To(Equal([]string{"/manager"}))
	g.Expect(file.Config.User).To(Equal("65532:65532"))
	g.Expect(readFile(image, accountFile)).To(Equal(rootAccount + account))
	g.Expect(readFile(image, "manager")).To(Equal("a program for " + arch))
	g.Expect(readFile(image, "licenses/LICENSE")).To(Equal("a licence"))
}

func TestTarballIsReproducible(t *testing.T) {
	g, b, dir := NewWithT(t), fromFolder(t), t.TempDir()
	first, second := filepath.Join(dir, "first.tar"), filepath.Join(dir, "second.tar")
	g.Expect(run(b, amd64, "localhost/manager:1", first)).To(Succeed())
	g.Expect(run(b, amd64, "localhost/manager:1", second)).To(Succeed())

	image, err := tarball.ImageFromPath(first, nil)
	g.Expect(err).NotTo(HaveOccurred())
	expectRunnable(g, image, "amd64")
	want, err := os.ReadFile(first)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(second)).To(Equal(want))
}

func TestPushOnABaseFromARegistry(t *testing.T) {
	g, b, host := NewWithT(t), fromFolder(t), serveRegistry(t)
	g.Expect(run(b, both, host+"/base:1", "")).To(Succeed())
	b.base = host + "/base:1"
	g.Expect(run(b, both, host+"/derived:1", "")).To(Succeed())

	for _, arch := range both {
		image, err := crane.Pull(host+"/derived:1", crane.WithPlatform(&oci.Platform{OS: "linux", Architecture: arch}))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(validate.Image(image)).To(Succeed())
		expectRunnable(g, image, arch)
	}
}

func TestNothingIsPushedOnABaseOfAnotherArchitecture(t *testing.T) {
	g, b, host := NewWithT(t), fromFolder(t), serveRegistry(t)
	single, err := b.build("amd64")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(crane.Push(single, host+"/base:1")).To(Succeed())

	for _, b.base = range []string{expand(b.base, "amd64"), host + "/base:1"} {
		g.Expect(run(b, both, host+"/derived:1", "")).To(MatchError(HaveSuffix("for amd64, not for arm64")))
	}
	g.Expect(crane.Catalog(host)).To(ConsistOf("base"))
}

func TestTarballHoldsOneArchitecture(t *testing.T) {
	g, b, file := NewWithT(t), fromFolder(t), filepath.Join(t.TempDir(), "image.tar")
	g.Expect(run(b, both, "localhost/manager:1", file)).To(MatchError(ContainSubstring("one architecture")))
	g.Expect(run(b, arm64, "localhost/manager:1", file)).To(Succeed())
}
