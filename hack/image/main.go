// Command image adds a binary to a base, and pushes the image or writes it as a tarball.
// It needs no container engine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	var b builder
	flag.StringVar(&b.base, "base", "", "a registry reference, or a folder that starts with / or . and holds a root file system")
	flag.StringVar(&b.binary, "binary", "", "the program, which is put in / and becomes the entrypoint")
	flag.Func("with", "a further program to put in /; it may be repeated", func(path string) error {
		b.others = append(b.others, path)
		return nil
	})
	flag.StringVar(&b.arch, "arch", "amd64", "the architecture that the program was built for")
	tag := flag.String("tag", "", "the image's name")
	file := flag.String("tarball", "", "write the image to this file instead of pushing it")
	flag.Parse()
	log.SetFlags(0)
	if err := run(b, *tag, *file); err != nil {
		log.Fatalln("image:", err)
	}
}

// run prints the image's name and digest.
func run(b builder, tagText, file string) error {
	if b.base == "" || b.binary == "" || tagText == "" {
		return errors.New("-base, -binary and -tag are required")
	}
	tag, err := name.NewTag(tagText)
	if err != nil {
		return err
	}
	b.compress = file == ""
	image, err := b.build()
	if err != nil {
		return err
	}
	if file == "" {
		err = remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	} else {
		err = tarball.WriteToFile(file, tag, image)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", tag, err)
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(os.Stdout, "%s@%s\n", tag, digest)
	return err
}
