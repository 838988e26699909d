package main

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var machines = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func (b builder) loadBase(base, arch string) (oci.Image, error) {
	if !filepath.IsAbs(base) && !strings.HasPrefix(base, ".") {
		return pull(base, arch)
	}
	if found := archOfShell(base); found != "" && found != arch {
		return nil, fmt.Errorf("its programs are for %s, not for %s", found, arch)
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	blank, err := mutate.ConfigFile(blank, &oci.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{Env: []string{defaultPath}},
	})
	if err != nil {
		return nil, err
	}
	return b.addLayer(blank, os.DirFS(base))
}

func pull(reference, arch string) (oci.Image, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(ref,
		remote.WithPlatform(oci.Platform{OS: "linux", Architecture: arch}),
		remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return nil, err
	}
	// A tag that has one image gives that, whichever platform is asked for.
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if config.Architecture != arch {
		return nil, fmt.Errorf("it is for %s, not for %s", config.Architecture, arch)
	}
	return image, nil
}

// archOfShell returns the architecture of a root file system, or "" if its shell does not tell.
func archOfShell(root string) string {
	file, err := os.OpenInRoot(root, "bin/sh")
	if err != nil {
		return ""
	}
	defer file.Close()
	shell, err := elf.NewFile(file)
	if err != nil {
		return ""
	}
	return machines[shell.Machine]
}
