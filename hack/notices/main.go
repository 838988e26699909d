// Command notices writes Baton's licence to DIR/LICENSE, and those of all that is linked into some
// programs to DIR/NOTICES.txt. It fails if a module has no licence.
//
//	notices [-tags TAGS] OS/ARCH DIR PACKAGE...
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	tags := flag.String("tags", "", "the build tags of the programs")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() < 3 {
		log.Fatalln("usage: notices [-tags TAGS] OS/ARCH DIR PACKAGE...")
	}
	if err := run(context.Background(), flag.Arg(0), *tags, flag.Arg(1), flag.Args()[2:]); err != nil {
		log.Fatalln("notices:", err)
	}
}

//nolint:gosec // The paths are the caller's, and the files are for everyone to read.
func run(ctx context.Context, platform, tags, dir string, patterns []string) error {
	packages, err := list(ctx, platform, tags, patterns)
	if err != nil {
		return err
	}
	text, err := notices(packages)
	if err != nil {
		return err
	}
	own, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "LICENSE"), own, 0o644),
		os.WriteFile(filepath.Join(dir, "NOTICES.txt"), []byte(text), 0o644))
}

// list returns the packages and all that they import.
func list(ctx context.Context, platform, tags string, patterns []string) ([]goPackage, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.CommandContext(ctx, "go", append([]string{"list", "-deps", "-tags", tags, "-json=Dir,Module,EmbedFiles"}, patterns...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}
