package diskfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"baton.dev/baton/internal/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// linked opens a file through a link in another folder, and returns its version too.
func linked(t *testing.T) (file *File, target, version string) {
	t.Helper()
	target, link := filepath.Join(t.TempDir(), "real.yaml"), filepath.Join(t.TempDir(), "link.yaml")
	must(t, errors.Join(os.WriteFile(target, []byte("old"), 0o600), os.Chmod(target, 0o754), os.Symlink(target, link)))
	file, err := Open(link)
	must(t, err)
	content, err := file.Read()
	must(t, err)
	return file, target, content.Version
}

func TestSaveKeepsTheLinkAndTheMode(t *testing.T) {
	file, target, version := linked(t)
	version, err := file.Save([]byte("new"), version)
	must(t, err)
	if content, _ := file.Read(); string(content.Data) != "new" || content.Version != version {
		t.Errorf("read %+v after saving version %s", content, version)
	}
	if to, _ := os.Readlink(file.Path()); to != target {
		t.Errorf("the link leads to %q", to)
	}
	info, err := os.Stat(target)
	must(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(target)); info.Mode() != 0o754 || len(entries) != 1 {
		t.Errorf("the mode is %v, and the folder has %v", info.Mode(), entries)
	}
}

func TestSaveReachesEveryNameOfAFile(t *testing.T) {
	file, target, version := linked(t)
	other := filepath.Join(filepath.Dir(target), "other.yaml")
	must(t, os.Link(target, other))
	for _, text := range []string{"a longer text", "short"} {
		var err error
		version, err = file.Save([]byte(text), version)
		must(t, err)
		if data, _ := os.ReadFile(other); string(data) != text {
			t.Errorf("the other name has %q, want %q", data, text)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(target)); len(entries) != 2 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestSaveKeepsTheOwner(t *testing.T) {
	file, target, version := linked(t)
	if err := os.Chown(target, 1234, 5678); err != nil {
		t.Skip("only root can give a file away")
	}
	_, err := file.Save([]byte("new"), version)
	must(t, err)
	if stat := statOf(target); stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("the owner is %d:%d", stat.Uid, stat.Gid)
	}
}

func TestSaveGoesOverNoChangeThatWasNotSeen(t *testing.T) {
	for name, change := range map[string]func(string) error{
		"edited":  func(path string) error { return os.WriteFile(path, []byte("theirs"), 0o600) },
		"deleted": os.Remove,
	} {
		file, target, version := linked(t)
		must(t, change(target))
		if _, err := file.Save([]byte("mine"), version); !errors.Is(err, ErrChanged) {
			t.Errorf("%s: saving gave %v", name, err)
		}
		seen, err := file.Read()
		must(t, err)
		if string(seen.Data) == "mine" {
			t.Errorf("%s: the change was overwritten", name)
		}
		_, err = file.Save([]byte("mine"), seen.Version)
		if data, _ := os.ReadFile(target); err != nil || string(data) != "mine" {
			t.Errorf("%s: saving over what was seen gave %q, %v", name, data, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	file, target, version := linked(t)
	if _, err := file.Save(make([]byte, source.MaxSize+1), version); !errors.Is(err, errTooLarge) {
		t.Errorf("saving too much gave %v", err)
	}
	must(t, os.Chmod(target, 0o400))
	if _, err := file.Save([]byte("new"), version); err == nil {
		t.Error("a read-only file was replaced")
	}
	for _, path := range []string{filepath.Dir(target), target + ".missing"} {
		if _, err := Open(path); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}
