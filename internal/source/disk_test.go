package source

import "testing"

func TestAHiddenDiskHasNothing(t *testing.T) {
	found := func() [3]bool {
		file, _ := Read("disk.go")
		_, err := Stat("disk.go")
		entries, _ := ReadDir(".")
		return [3]bool{file != nil, err == nil, len(entries) > 0}
	}
	if got := found(); got != [3]bool{true, true, true} {
		t.Fatalf("at first, Read, Stat and ReadDir find %v", got)
	}
	HideDisk()
	defer diskHidden.Store(false)
	if got := found(); got != [3]bool{} {
		t.Errorf("Read, Stat and ReadDir find %v", got)
	}
}
