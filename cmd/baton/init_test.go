package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestInitWritesAWorkflowThatWorks(t *testing.T) {
	d := newDesk(t)
	d.baton(0, "init").says("baton test changelog.test.yaml")
	d.baton(0, "test", "changelog.test.yaml").prints("2 passed")
	d.baton(2, "run", "changelog.yaml", "Logins may have dots").says("set ANTHROPIC_API_KEY")

	d.baton(3, "run", "changelog.yaml", "--script", "changelog.replies.yaml", "Logins may have dots")
	d.baton(0, "approve", d.run())
	d.equal(d.read("CHANGELOG.md"), "- Allow dots in login names.\n")
	d.baton(0, "get").prints("Succeeded", "(scripted)")
	d.baton(0, "get", d.run(), "-o", "yaml").prints("/$0.50 (scripted)", "scripted: true")
}

func TestInitOverwritesNothing(t *testing.T) {
	d := newDesk(t, "changelog.yaml", "mine")
	d.baton(2, "init").says("changelog.yaml exists already")
	d.equal(d.read("changelog.yaml"), "mine")
	if _, err := os.Stat(filepath.Join(d.dir, "changelog.test.yaml")); err == nil {
		t.Error("a part of the files was written")
	}
}
