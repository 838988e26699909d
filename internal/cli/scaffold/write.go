package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"baton.dev/baton/config/schema"
)

// SchemaFile is the JSON Schema to which a workflow's first line points an editor. It lies in the
// project, so that the line works offline, and for everyone who has a clone.
const SchemaFile = ".baton/schema.json"

// ErrExists is wrapped when a file is in the way.
var ErrExists = errors.New("exists already")

type file struct{ name, text string }

// Write puts a template into a directory, and returns the names of the files that it wrote. It writes
// all of them or none, and replaces nothing.
func (t Template) Write(dir string) (written []string, err error) {
	files, err := missing(dir, t.files())
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if err := f.create(dir); err != nil {
			for _, name := range written {
				err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
			}
			return nil, err
		}
		written = append(written, f.name)
	}
	return written, nil
}

// missing leaves out what another template has written already, and adds the schema unless it is there.
func missing(dir string, files []file) (absent []file, err error) {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if info, err := os.Lstat(path); err != nil {
			absent = append(absent, f)
		} else if !info.Mode().IsRegular() || !f.isAt(path) {
			return nil, fmt.Errorf("%s %w", f.name, ErrExists)
		}
	}
	if len(absent) == 0 {
		return nil, fmt.Errorf("%s %w", files[0].name, ErrExists)
	}
	if _, err := os.Lstat(filepath.Join(dir, SchemaFile)); err != nil {
		absent = append(absent, file{name: SchemaFile, text: string(schema.JSON)})
	}
	return absent, nil
}

func (f file) isAt(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && string(text) == f.text
}

//nolint:gosec // These are a project's sources, whose modes are for the umask to narrow.
func (f file) create(dir string) error {
	path := filepath.Join(dir, f.name)
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.text)
	if err := errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
