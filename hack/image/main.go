// Command image adds programs to a base. It pushes an image for each architecture under one tag, or
// writes one as a tarball. It needs no container engine.
//
// In each path, {arch} stands for the architecture.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	var b builder
	flag.StringVar(&b.base, "base", "", "a registry reference, or a folder that starts with / or . and holds a root file system")
	flag.StringVar(&b.binary, "binary", "", "the program, which is put in / and becomes the entrypoint")
	flag.Func("with", "a further program to put in /; it may be repeated", func(path string) error {
		b.others = append(b.others, path)
		return nil
	})
	flag.StringVar(&b.licenses, "licenses", "", "a folder whose files are put in /licenses")
	arches := flag.String("arch", "amd64", "the architectures that the programs were built for, with spaces between them")
	tag := flag.String("tag", "", "the image's name")
	file := flag.String("tarball", "", "write the image to this file instead of pushing it")
	flag.Parse()
	log.SetFlags(0)
	if err := run(b, strings.Fields(*arches), *tag, *file); err != nil {
		log.Fatalln("image:", err)
	}
}

// run prints the image's name and digest.
func run(b builder, arches []string, tagText, file string) error {
	if b.base == "" || b.binary == "" || b.licenses == "" || len(arches) == 0 || tagText == "" {
		return errors.New("-base, -binary, -licenses, -arch and -tag are required")
	}
	tag, err := name.NewTag(tagText)
	if err != nil {
		return err
	}
	var digest oci.Hash
	switch {
	case file == "":
		digest, err = push(b, arches, tag)
	case len(arches) == 1:
		digest, err = save(b, arches[0], tag, file)
	default:
		err = errors.New("a tarball holds one architecture; push the image to have several")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", tag, err)
	}
	_, err = fmt.Fprintf(os.Stdout, "%s@%s\n", tag, digest)
	return err
}

func save(b builder, arch string, tag name.Tag, file string) (oci.Hash, error) {
	image, err := b.build(arch)
	if err != nil {
		return oci.Hash{}, err
	}
	if err := tarball.WriteToFile(file, tag, image); err != nil {
		return oci.Hash{}, err
	}
	return image.Digest()
}

// push writes the tag last, so it never names an index that lacks an architecture.
func push(b builder, arches []string, tag name.Tag) (oci.Hash, error) {
	b.compress = true
	var index oci.ImageIndex = empty.Index
	for _, arch := range arches {
		image, err := b.build(arch)
		if err != nil {
			return oci.Hash{}, err
		}
		if index, err = addToIndex(index, image); err != nil {
			return oci.Hash{}, err
		}
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return oci.Hash{}, err
	}
	return index.Digest()
}

func addToIndex(index oci.ImageIndex, image oci.Image) (oci.ImageIndex, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	manifestType, err := image.MediaType()
	if err != nil {
		return nil, err
	}
	if manifestType == types.DockerManifestSchema2 {
		index = mutate.IndexMediaType(index, types.DockerManifestList)
	}
	return mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: oci.Descriptor{Platform: config.Platform()}}), nil
}
