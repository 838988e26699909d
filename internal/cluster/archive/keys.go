package archive

import (
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	runFile     = "run.json"
	timeLayout  = "20060102150405.000000"
	indexFolder = "/index/"
	begunFolder = "/begun/"
)

// ID names a run in the archive. It is the same after a restore.
type ID struct {
	Namespace, Name string
	Origin          types.UID
}

// IDOf names the copy of a run.
func IDOf(run *v1.WorkflowRun) ID { return ID{run.Namespace, run.Name, run.OriginUID()} }

func (id ID) folder() string {
	return id.Namespace + "/runs/" + id.Name + "/" + string(id.Origin) + "/"
}

func (id ID) namesFolder() string { return id.Namespace + "/names/" + id.Name + "/" }

func (id ID) begunKey() string { return id.Namespace + begunFolder + id.Name + "/" + string(id.Origin) }

// parseBegun reads such a key.
func parseBegun(key string) (ID, bool) {
	parts := strings.Split(key, "/")
	if len(parts) != 4 {
		return ID{}, false
	}
	return ID{parts[0], parts[2], types.UID(parts[3])}, true
}

// RecordFile is the name of a record in its run's folder.
func RecordFile(ref v1.Ref) string { return "records/" + string(ref) }

// entry is what the key of a run in the index says.
type entry struct {
	ID
	ended time.Time
}

func entryOf(run *v1.WorkflowRun) entry { return entry{IDOf(run), run.Status.FinishedAt.Time} }

func (e entry) base() string {
	return invert(e.ended.UTC().Format(timeLayout)) + "_" + string(e.Origin) + "_" + e.Name
}

func (e entry) indexKey() string { return e.Namespace + indexFolder + e.base() }
func (e entry) nameKey() string  { return e.namesFolder() + e.base() }

// parseEntry reads any key of an entry. It fails on one that Baton did not write.
func parseEntry(key string) (entry, bool) {
	namespace, _, _ := strings.Cut(key, "/")
	parts := strings.Split(path.Base(key), "_")
	ended, err := time.Parse(timeLayout, invert(parts[0]))
	if err != nil || len(parts) != 3 {
		return entry{}, false
	}
	return entry{ID{namespace, parts[2], types.UID(parts[1])}, ended}, true
}

// invert turns the order of times around, since a bucket lists keys in ascending order only.
func invert(digits string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return r
		}
		return '9' - r + '0'
	}, digits)
}
