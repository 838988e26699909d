package main

import (
	"encoding/hex"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFanOutStoresItsSharedInputOnce(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: each, forEach: {items: "[1, 22, 333, 4444, 55555, 666666]"}, prompt: "{{item}}: {{input}}"}
- {name: check, run: test -e fixed}`), "script.yaml", "default: {text: done}")
	noise := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	run := f.command("run", "flow.yaml", "--script", "script.yaml")
	input := hex.EncodeToString(noise)
	run.Stdin = strings.NewReader(input)
	run.exits(1)
	f.write("fixed", "")
	f.baton(0, "resume", f.run())

	for _, name := range f.runs() {
		files, err := filepath.Glob(filepath.Join(f.state, "baton", "runs", name, "records", "*"))
		f.must(err)
		var size int64
		for _, file := range files {
			info, err := os.Stat(file)
			f.must(err)
			size += info.Size()
		}
		// A successor has the text in its program, and in its copies of the results.
		if size < int64(len(noise)) || size > int64(len(input))*5/2 {
			t.Errorf("the records of %s take %d bytes, for an input of %d", name, size, len(input))
		}
	}
}
