package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheCostOfAnEndedLocalRunTakesNoRecords(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: a, prompt: x}, {name: b, approval: {}, prompt: x}]"))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")
	f.baton(3, "run", "flow.yaml", "--config", "config.yaml")
	f.baton(0, "cost").prints("total 1 110 $0.12\n")
	f.baton(0, "approve", f.run())
	f.must(os.RemoveAll(filepath.Join(f.state, "baton", "runs", f.run(), "records")))

	f.baton(0, "cost", f.run()).prints("a acme:big 1 110 $0.12\n", "b acme:big 1 110 $0.12\n", "total 2 220 $0.24\n")
}

func TestCostOutlivesALocalRun(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: a, prompt: x}]"))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")
	first := f.baton(0, "run", "flow.yaml", "--config", "config.yaml").runName()
	successor := f.baton(0, "resume", first, "--from", "a").runName()
	folder, kept := filepath.Join(f.state, "baton", "runs", first), t.TempDir()
	f.must(os.CopyFS(filepath.Join(kept, "records"), os.DirFS(filepath.Join(folder, "records"))))
	for _, name := range []string{"run.json", "status.json"} {
		f.must(os.Link(filepath.Join(folder, name), filepath.Join(kept, name)))
	}
	const total = "total 2 220 $0.24\n"

	f.baton(0, "delete", first)
	f.baton(0, "cost").prints(total)
	// This is what a crash between counting and removing leaves.
	f.must(os.CopyFS(folder, os.DirFS(kept)))
	f.baton(0, "cost").prints(total)
	f.baton(0, "delete", first, successor)

	recent := f.baton(0, "cost", "--since", "1h")
	recent.prints(total)
	if time.Now().UTC().Hour() > 1 { // Earlier, the hour may hold all of the runs' day.
		recent.says("counting from ", " 00:00 UTC")
	}
	f.baton(0, "cost", "--since", "1ms").prints("total 0 0")
	f.baton(0, "cost", "--month", "2001-01").prints("total 0 0")
	f.baton(0, "cost", "--by", "month,workflow,model", "-o", "csv").prints("month,workflow,model,calls,tokens,usd", time.Now().UTC().Format("2006-"), ",flow,acme:big,2,220,0.24,")
	f.baton(2, "cost", "--month", "May").says("such as 2027-01")
}
