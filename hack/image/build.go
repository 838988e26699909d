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

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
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
	licensesDir = "licenses"
)

// builder makes an image. The same inputs give the same digest.
type builder struct {
	base, binary, licenses string
	// others are further programs, which are put beside the binary.
	others []string
	// compress is worth its time for a registry, but not for a tarball.
	compress bool
}

func (b builder) build(arch string) (oci.Image, error) {
	name := expand(b.base, arch)
	base, err := b.loadBase(name, arch)
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", name, err)
	}
	accounts, err := readFile(base, accountFile)
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", name, err)
	}
	if !strings.Contains(accounts, ":x:"+uid+":") {
		accounts += account
	}
	files, err := b.files(arch, accounts)
	if err != nil {
		return nil, err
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

func expand(path, arch string) string { return strings.ReplaceAll(path, "{arch}", arch) }

// files returns what is added to the base.
func (b builder) files(arch, accounts string) (fs.FS, error) {
	files := fstest.MapFS{
		path.Dir(accountFile): {Mode: fs.ModeDir | 0o755},
		accountFile:           {Data: []byte(accounts), Mode: 0o644},
		licensesDir:           {Mode: fs.ModeDir | 0o755},
	}
	add := func(dir, source string, mode fs.FileMode) error {
		data, err := os.ReadFile(expand(source, arch))
		files[path.Join(dir, filepath.Base(source))] = &fstest.MapFile{Data: data, Mode: mode}
		return err
	}
	for _, binary := range append([]string{b.binary}, b.others...) {
		if err := add(".", binary, 0o755); err != nil {
			return nil, err
		}
	}
	licenses, err := os.ReadDir(expand(b.licenses, arch))
	if err != nil {
		return nil, err
	}
	for _, license := range licenses {
		if err := add(licensesDir, filepath.Join(b.licenses, license.Name()), 0o644); err != nil {
			return nil, err
		}
	}
	return files, nil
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

// readFile returns a file of the image, which is empty if it has none.
func readFile(image oci.Image, name string) (string, error) {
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
		if path.Clean("/"+header.Name) == "/"+name {
			data, err := io.ReadAll(archive)
			return string(data), err
		}
	}
}
