package snapshot_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"baton.dev/baton/internal/snapshot/object"
)

func TestWatchedChangesAddUpToASnapshot(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f, r := newFolder(t), rand.New(rand.NewPCG(seed, 1))
			for range r.IntN(60) {
				edit(f, r)
			}
			f.sh("git init -q; git add -A; git commit -q --allow-empty -m first")
			store := f.open()
			tree, watcher, err := store.Watch(t.Context())
			f.must(err)
			defer watcher.Close()
			db := store.Objects()
			known := entriesOf(f, db, tree)
			for round := range 60 {
				for range r.IntN(3) {
					edit(f, r)
				}
				changes, err := watcher.Changes(t.Context())
				f.must(err)
				for _, change := range changes {
					_, held := watcher.Held(change.New.ID)
					f.equal("the content of "+change.Path+" is at hand", held || !change.New.Exists() || db.Has(change.New.ID), true)
					f.equal("the old version of "+change.Path, change.Old, known[change.Path])
					known[change.Path] = change.New
				}
				maps.DeleteFunc(known, func(_ string, entry object.Entry) bool { return !entry.Exists() })
				f.equal(fmt.Sprint("the files in round ", round), known, entriesOf(f, db, f.take()))
			}
		})
	}
}

func entriesOf(f *fixture, db *object.Database, tree object.ID) map[string]object.Entry {
	all, err := db.Diff("", tree)
	f.must(err)
	entries := map[string]object.Entry{}
	for _, file := range all {
		entries[file.Path] = file.New
	}
	return entries
}

func TestAWatcherScansOnlyWhenItMust(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("Other systems scan each time.")
	}
	for _, tc := range []struct {
		script  string
		changed []string
		scans   bool
	}{
		{script: "cat dir/a; touch dir/a; git status"},
		{script: "echo 2 >x.log; mkdir out; echo 2 >out/a"},
		{script: "echo 2 >dir/a; echo 2 >new; echo 2 >kept.log", changed: []string{"dir/a", "kept.log", "new"}},
		{script: "sed -i s/1/2/ dir/a; chmod +x kept.log", changed: []string{"dir/a", "kept.log"}},
		{script: "mv dir/a b", changed: []string{"b", "dir/a"}},
		{script: "ln dir/a b; echo 2 >>b", changed: []string{"b", "dir/a"}, scans: true},
		{script: "mv dir other", changed: []string{"dir/a", "other/a"}, scans: true},
		{script: "echo new >>.gitignore; echo 2 >new", changed: []string{".gitignore"}, scans: true},
		{script: "for i in $(seq 20000); do : >$i.log; done; echo 2 >dir/a", changed: []string{"dir/a"}, scans: true},
	} {
		t.Run(tc.script, func(t *testing.T) {
			t.Parallel()
			f := newRepository(t, "mkdir dir; echo 1 >dir/a; echo 1 >kept.log; git add -A; printf '*.log\\nout/\\n' >.gitignore")
			_, watcher, err := f.open().Watch(t.Context())
			f.must(err)
			defer watcher.Close()
			cache := filepath.Join(f.store, "snapshot-cache")
			f.must(os.Remove(cache))

			f.sh(tc.script)
			changes, err := watcher.Changes(t.Context())
			f.must(err)
			var changed []string
			for _, change := range changes {
				changed = append(changed, change.Path)
			}
			f.equal("the changed files", changed, tc.changed)
			_, err = os.Stat(cache)
			f.equal("whether it scanned", err == nil, tc.scans)
		})
	}
}
