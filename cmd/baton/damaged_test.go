package main

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestADamagedRunIsNamedAndCanBeDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		file func(v1.State) string
		keep int64
		// total counts the damaged run only if its status can be read.
		total string
	}{
		"status":       {func(v1.State) string { return "status.json" }, 20, "total 1 110 $0.12\n"},
		"empty status": {func(v1.State) string { return "status.json" }, 0, "total 1 110 $0.12\n"},
		"header":       {func(v1.State) string { return "run.json" }, 20, "total 1 110 $0.12\n"},
		"program":      {func(s v1.State) string { return "records/" + string(s.Program) }, 20, "total 2 220 $0.24\n"},
		"attempt":      {func(v1.State) string { return "records/1" }, 0, "total 2 220 $0.24\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "flow.yaml", flow("\nsteps: [{name: a, prompt: x}]"))
			f.serveModel()
			f.env = append(f.env, "ACME_KEY=s3cret")
			f.baton(0, "run", "flow.yaml", "--config", "config.yaml")
			damaged := f.run()
			var run v1.WorkflowRun
			f.must(yaml.Unmarshal(f.baton(0, "get", damaged, "-o", "json").stdout.Bytes(), &run))
			whole := f.baton(0, "run", "flow.yaml", "--config", "config.yaml").runName()
			f.must(os.Truncate(filepath.Join(f.state, "baton", "runs", damaged, c.file(run.Status.State)), c.keep))
			f.must(os.Truncate(filepath.Join(f.state, "baton", "runs", damaged, "cost.json"), c.keep))

			f.baton(0, "get").prints(whole)
			f.baton(0, "cost", "--by", "step").says("warning:", damaged).prints(c.total)
			pages := f.servePages()
			f.inOrder(pages.get("spend/local?since=2000-01-01T00:00:00Z"), `"model":"acme:big"`, `"warnings"`, damaged)
			pages.list().await(whole)
			pages.interrupt()

			f.baton(0, "delete", damaged, "--force")
			f.equal(f.run(), whole)
		})
	}
}

func TestARunWhoseStatusIsDamagedSaysHowToRemoveIt(t *testing.T) {
	f := newFixture(t, "flow.yaml", gated)
	f.baton(3, "run", "flow.yaml")
	f.must(os.Truncate(filepath.Join(f.state, "baton", "runs", f.run(), "status.json"), 20))

	advice := "baton delete " + f.run() + " --force"
	f.baton(0, "get").says("status.json", advice)
	for _, command := range []string{"get", "logs", "resume", "approve", "cancel", "delete"} {
		f.baton(1, command, f.run()).says("is damaged", "status.json", advice)
	}
	pages := f.servePages()
	pages.list().await(advice)
	pages.interrupt()
}

func TestARunWhoseProgramIsDamagedIsShownByItsStatus(t *testing.T) {
	f := newFixture(t, "flow.yaml", gated)
	f.baton(3, "run", "flow.yaml")
	var run v1.WorkflowRun
	f.must(yaml.Unmarshal(f.baton(0, "get", f.run(), "-o", "json").stdout.Bytes(), &run))
	f.must(os.Truncate(filepath.Join(f.state, "baton", "runs", f.run(), "records", string(run.Status.State.Program)), 20))

	f.baton(0, "get", f.run()).says("only the status of "+f.run()).prints("✓ build", "◆ ship")
	f.baton(0, "delete", f.run(), "--force")
	f.hasNoRuns()
}

func TestADamagedAttemptIsNamedByAllThatReadsIt(t *testing.T) {
	f := newFixture(t, "flow.yaml", gated)
	f.baton(3, "run", "flow.yaml")
	f.must(os.Truncate(f.record("1"), 0))

	const damage = "reading record 1: it is damaged"
	f.baton(1, "logs", f.run()).says(damage)
	f.baton(1, "logs", f.run(), "--follow").says(damage)
	f.baton(1, "logs", f.run(), "--format", "jsonl").says(damage)
	f.baton(1, "output", f.run(), "build").says(damage)
	f.baton(0, "get", f.run()).prints("✓ build", "◆ ship")
	pages := f.servePages()
	pages.events(f.run()).await(`"notice":"` + damage)
	pages.interrupt()
}
