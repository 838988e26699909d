package main

import (
	"fmt"
	"log"
	"os"
	"slices"
)

// fixtureT lets a part use the fixtures of tests. A failure unwinds to end, which must be deferred.
type fixtureT struct{ cleanups []func() }

type fixtureError struct{ error }

func (t *fixtureT) Helper()                          {}
func (t *fixtureT) Cleanup(cleanup func())           { t.cleanups = append(t.cleanups, cleanup) }
func (t *fixtureT) Logf(format string, args ...any)  { log.Printf(format, args...) }
func (t *fixtureT) Skipf(format string, args ...any) { t.Fatalf(format, args...) }
func (t *fixtureT) Fatalf(format string, args ...any) {
	panic(fixtureError{fmt.Errorf(format, args...)})
}

func (t *fixtureT) TempDir() string {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (t *fixtureT) end(err *error) {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	switch failure := recover().(type) {
	case nil:
	case fixtureError:
		*err = failure.error
	default:
		panic(failure)
	}
}
