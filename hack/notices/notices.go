package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Some distributions of Go move its licence out of GOROOT, so the preface points to a copy.
const preface = `Baton includes the software below. The source of each Go module is at its path and version,
and "go mod download PATH@VERSION" fetches it. Go's runtime and standard library have the same
LICENSE and PATENTS as golang.org/x/sys.
`

var (
	licenseName = regexp.MustCompile(`(?i)^((un)?licen[cs]es?|copying)([-._].*)?$`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents)([-._].*)?$`)
)

// goPackage is a package as "go list" describes it. One of the standard library has no Module.
type goPackage struct {
	Dir        string
	Module     *goModule
	EmbedFiles []string
}

type goModule struct {
	Path, Version, Dir string
	Main               bool
}

// notices returns the text of each licence and notice that covers one of the packages.
func notices(packages []goPackage) (string, error) {
	paths := map[string]string{} // by title
	for _, p := range packages {
		if err := p.addFiles(paths); err != nil {
			return "", err
		}
	}
	var text strings.Builder
	text.WriteString(preface)
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		data, err := os.ReadFile(paths[title])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "\n======== %s\n\n%s\n", title, strings.Trim(string(data), "\r\n"))
	}
	return text.String(), nil
}

func (p goPackage) addFiles(paths map[string]string) error {
	if p.Module == nil {
		return nil
	}
	if p.Module.Main {
		// The libraries of the web pages are embedded, and so are their licences.
		for _, file := range p.EmbedFiles {
			if licenseName.MatchString(filepath.Base(file)) {
				paths["The web pages: "+file] = filepath.Join(p.Dir, file)
			}
		}
		return nil
	}
	// Code that a module has copied has its own licence, in a folder below the module's.
	name, root := p.Module.Path+" "+p.Module.Version, p.Module.Dir
	licensed := false
	for dir := p.Dir; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			isLicense := licenseName.MatchString(entry.Name())
			if entry.IsDir() || filepath.Ext(entry.Name()) == ".go" || !isLicense && !noticeName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			paths[name+": "+strings.TrimPrefix(path, root+"/")] = path
			licensed = licensed || isLicense
		}
	}
	if !licensed {
		return fmt.Errorf("%s has no licence in %s", name, root)
	}
	return nil
}
