package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// uid is numeric, so that the kubelet can tell that it is not root.
	uid = "65532"
	// account is needed by ssh, which refuses a user that has no name.
	account     = "baton:x:" + uid + ":" + uid + "::/tmp:/bin/sh\n"
	accountFile = "etc/passwd"
	defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// builder makes an image. The same inputs give the same digest.
type builder struct {
	base, binary, arch string
	// others are further programs, which are put beside the binary.
	others []string
	// compress is worth its time for a registry, but not for a tarball.
	compress bool
}

func (b builder) build() (oci.Image, error) {
	base, err := b.loadBase()
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", b.base, err)
	}
	accounts, err := readAccounts(base)
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", b.base, err)
	}
	if !strings.Contains(accounts, ":x:"+uid+":") {
		accounts += account
	}
	files := fstest.MapFS{
		path.Dir(accountFile): {Mode: fs.ModeDir | 0o755},
		accountFile:           {Data: []byte(accounts), Mode: 0o644},
	}
	for _, binary := range append([]string{b.binary}, b.others...) {
		program, err := os.ReadFile(binary)
		if err != nil {
			return nil, err
		}
		files[filepath.Base(binary)] = &fstest.MapFile{Data: program, Mode: 0o755}
	}
	image, err := b.addLayer(base, files)
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := file.Config
	config.Entrypoint, config.Cmd, config.User = []string{"/" + filepath.Base(b.binary)}, nil, uid+":"+uid
	return mutate.Config(image, config)
}

func (b builder) loadBase() (oci.Image, error) {
	if !filepath.IsAbs(b.base) && !strings.HasPrefix(b.base, ".") {
		ref, err := name.ParseReference(b.base)
		if err != nil {
			return nil, err
		}
		return remote.Image(ref,
			remote.WithPlatform(oci.Platform{OS: "linux", Architecture: b.arch}),
			remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	blank, err := mutate.ConfigFile(blank, &oci.ConfigFile{
		OS: "linux", Architecture: b.arch, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{Env: []string{defaultPath}},
	})
	if err != nil {
		return nil, err
	}
	return b.addLayer(blank, os.DirFS(b.base))
}

func (b builder) addLayer(image oci.Image, files fs.FS) (oci.Image, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := errors.Join(w.AddFS(files), w.Close()); err != nil {
		return nil, err
	}
	if !b.compress {
		return mutate.AppendLayers(image, static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer))
	}
	// Some registries refuse an image that mixes Docker's media types with those of OCI.
	manifestType, err := image.MediaType()
	if err != nil {
		return nil, err
	}
	layerType := types.OCILayer
	if manifestType == types.DockerManifestSchema2 {
		layerType = types.DockerLayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(layerType), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// readAccounts returns the image's account file, which is empty if it has none.
func readAccounts(image oci.Image) (string, error) {
	flat := mutate.Extract(image)
	defer flat.Close()
	archive := tar.NewReader(flat)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		if path.Clean("/"+header.Name) == "/"+accountFile {
			data, err := io.ReadAll(archive)
			return string(data), err
		}
	}
}
