package main

import (
	"os"
	"path/filepath"
	"testing"
)

func (d *desk) hasNoRuns() {
	d.Helper()
	entries, err := os.ReadDir(filepath.Join(d.state, "baton", "runs"))
	if d.must(err); len(entries) > 0 {
		d.Fatalf("%s is still there", entries[0].Name())
	}
}

func TestDeleteRemovesARunThatHasEnded(t *testing.T) {
	d := newDesk(t, "flow.yaml", flow("\nsteps: [{name: a, run: echo hi}]"))
	d.baton(0, "run", "flow.yaml")
	name := d.run()
	d.baton(1, "delete", "missing", name).says(name+": deleted", "there is no local run missing")
	d.hasNoRuns()
}

func TestDeleteStopsALiveRunOnlyByForce(t *testing.T) {
	d := newDesk(t, "flow.yaml", flow("\nsteps: [{name: a, run: exec sleep 600 >held}]"))
	held := d.pipe("held")
	running := d.start("run", "flow.yaml")
	ended := held.opened()

	d.baton(1, "delete", d.run()).says("has not ended", "--force")
	d.baton(0, "delete", d.run(), "--force")
	ended()
	running.exits(1)
	d.hasNoRuns()
}
