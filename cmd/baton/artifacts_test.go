package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fetched lists the files below a folder, each with its contents if they are short.
func (f *fixture) fetched(dir string) string {
	f.Helper()
	var all strings.Builder
	f.must(filepath.Walk(filepath.Join(f.dir, dir), func(path string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			name := strings.TrimPrefix(path, filepath.Join(f.dir, dir)+"/")
			all.WriteString(name + "=" + strings.TrimSpace(f.read(filepath.Join(dir, name))) + "\n")
		}
		return err
	}))
	return all.String()
}

func TestEachAttemptKeepsItsOwnArtifacts(t *testing.T) {
	f := newFixture(t, ".gitignore", "out\n", "app/go.mod", "module", "flow.yaml", flow(`
steps:
- {name: copies, forEach: {items: "['a', 'b']"}, isolation: Scratch, run: "echo {{item}} > r", artifacts: [r]}
- {name: passes, loop: {max: 2}, isolation: Merge, run: "echo {{iteration}} > r", artifacts: [r]}
- {name: look, isolation: ReadOnly, prompt: Look., artifacts: ["**/go.mod", none]}
- name: build
  workdir: app
  retries: 1
  run: mkdir -p out/日本; echo x > out/日本/big.tmp; echo try >> out/日本/log; chmod +x out/日本/log; exit 1
  artifacts: [out, "!**/*.tmp"]`))
	f.serveModel()
	f.env = append(f.env, "ACME_KEY=s3cret")
	f.baton(1, "run", "flow.yaml", "--config", "config.yaml").says("no file matches these artifacts: none")
	run := f.run()
	f.baton(0, "artifacts", run, "passes#2").printsExactly("NAME        BYTES\npasses#2/r  2\n")
	f.baton(1, "artifacts", run, "pases").says(`no step "pases"`)
	for range 2 {
		f.baton(0, "artifacts", run, "--to", "got")
	}
	f.equal(f.fetched("got"), "build/out/日本/log=try\ntry\nbuild@6/out/日本/log=try\ncopies[0]/r=a\ncopies[1]/r=b\nlook/app/go.mod=module\npasses#1/r=1\npasses#2/r=2\n")
	f.sh("test -x got/build/out/日本/log && test ! -x got/look/app/go.mod")

	f.write("got/passes#1/r", "9\n")
	f.baton(1, "artifacts", run, "--to", "got").says("passes#1/r is missing: another file has that name")
	f.equal(f.read("got/passes#1/r"), "9\n")
}

func TestNoSecretAndNoFileFromOutsideBecomesAnArtifact(t *testing.T) {
	const secret = "made-up-value-4f9a1c77e2"
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: leak
  secrets: {DEPLOY: {}}
  artifacts: ["**", "home/*"]
  run: |
    rm flow.yaml; mkdir .git; echo x > .git/config; echo mine > "$HOME/mine"; echo fine > fine
    ln -s fine link; ln -s "$HOME/mine" outside; ln -s "$HOME" home; mkfifo pipe
    echo "$DEPLOY" | base64 > encoded; touch "$DEPLOY"; { head -c 5000000 /dev/zero; echo "$DEPLOY"; } > late`))
	f.env = append(f.env, "DEPLOY="+secret)
	f.baton(0, "run", "flow.yaml").says("⚠ leak: 6 artifacts were not kept")
	f.baton(1, "artifacts", f.run(), "--to", "got").says(
		"leak/[masked:DEPLOY] is missing: its name holds a secret", "leak/encoded is missing: it holds a secret, [masked:DEPLOY]",
		"leak/home is missing: path escapes", "leak/late is missing: it holds a secret", "leak/outside is missing: path escapes", "pipe is not a regular file")
	f.equal(f.fetched("got"), "leak/fine=fine\nleak/link=fine\n")
}

func TestASuccessorHasTheArtifactsOfWhatItUsesAgain(t *testing.T) {
	f := newFixture(t, ".gitignore", "app\n", "flow.yaml", flow(`
steps:
- {name: build, isolation: Scratch, run: 'head -c 9000000 /dev/urandom | tee "$HOME/built" > app', artifacts: [app]}
- {name: check, run: 'test -e "$HOME/fixed" && echo passed > log || { echo failed > log; false; }', artifacts: [log]}`))
	first := f.baton(1, "run", "flow.yaml").runName()
	f.sh(`touch "$HOME/fixed"`)
	second := f.baton(0, "resume", first).says("build reused").runName()
	f.baton(0, "delete", first)
	f.baton(0, "artifacts", second, "--to", "got").printsExactly("NAME       BYTES\nbuild/app  9000000\ncheck/log  7\n")
	f.sh(`cmp got/build/app "$HOME/built" && grep -q passed got/check/log`)

	parts, err := filepath.Glob(filepath.Join(f.state, "baton/runs", second, "records/b*"))
	f.must(err)
	for _, part := range parts {
		f.must(os.WriteFile(part, []byte("changed"), 0o600))
	}
	f.baton(1, "artifacts", second, "--to", "damaged").says("build/app is missing", "has another hash")
	f.equal(f.fetched("damaged"), "")
}

func TestAStepThatIsStoppedKeepsItsArtifacts(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: test, run: "echo so far > log; sleep 600 > held", artifacts: [log]}]`))
	held := f.pipe("held")
	run := f.start("run", "flow.yaml")
	ended := held.opened()
	f.baton(0, "cancel", f.run())
	run.exits(1).says("⊘ test")
	ended()
	f.baton(0, "artifacts", f.run(), "--to", "got")
	f.equal(f.fetched("got"), "test/log=so far\n")
}

func TestALargeArtifactIsLeftOutOfAScratchStepsPatch(t *testing.T) {
	f := newFixture(t, "app/notes", "old\n", "flow.yaml", flow(`
steps:
- name: build
  isolation: Scratch
  workdir: app
  run: head -c 9000000 /dev/urandom > bin; echo changed > notes; echo added > other
  artifacts: [bin, notes]`))
	f.baton(0, "run", "flow.yaml").says("patch leaves out", "2 files changed")
	f.baton(0, "output", f.run(), "build", "--patch").prints("+changed", "+added")
	f.baton(0, "artifacts", f.run()).prints("build/bin", "9000000")
}

func TestAnArtifactsNameStaysText(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: odd
  run: mkdir out; touch "out/$(printf 'a\033[2J\302\233\177')"; ln -s nowhere "out/$(printf 'b\nc')"
  artifacts: [out]`))
	f.baton(0, "run", "flow.yaml")
	f.baton(1, "artifacts", f.run()).prints(`odd/out/a\u001b[2J\u009b\u007f`).says(`odd/out/b\nc is missing`)
	f.baton(1, "artifacts", f.run(), "-o", "yaml").prints(`"out/a\e[2J\x9B\x7F"`)
}
