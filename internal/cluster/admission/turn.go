package admission

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/forges/subject"
)

// The runs of a subject take turns by their places in a line. A run's place is its resource version,
// until an annotation fixes it at that. So a place never falls, and a run that joins later has a higher
// one. A run fixes its place, and then starts only if a list from the API server has no lower one. Of
// two runs, the higher therefore always sees the lower, whichever leader admits each.
const (
	// annotationPlace holds a run's UID and its place, with a slash between.
	annotationPlace = "baton.dev/place"
	// aside is the place of a run that needs a correction. It holds up no other, and later joins at the end.
	aside = "aside"
)

// turnRecheck backs up the watch that reports the end of the run before.
const turnRecheck = 30 * time.Second

// Enlist changes the metadata of a new run on an issue or a pull request, so that it gets a status
// comment and keeps its place in the line. It leaves alone a run that has a place.
func Enlist(run *v1.WorkflowRun) {
	if fixedPlace(run) != "" || lineOf(run) == "" {
		return
	}
	if subject.EventOf(run) != nil {
		controllerutil.AddFinalizer(run, subject.Finalizer)
	}
	join(run)
}

// enlistSuccessor is Enlist for a run that learns its subject only from its predecessor.
func enlistSuccessor(run, predecessor *v1.WorkflowRun) {
	known := subject.EventOf(run) != nil
	if subject.Inherit(run, predecessor); !known && subject.EventOf(run) != nil {
		delete(run.Annotations, annotationPlace)
	}
	Enlist(run)
}

// MayPassTurn reports whether a change of a run can let another start.
func MayPassTurn(before, after *v1.WorkflowRun) bool {
	return subject.IsLive(before) != subject.IsLive(after) || fixedPlace(before) != fixedPlace(after) || !maps.Equal(before.Labels, after.Labels)
}

// lineOf is the label of the runs with which one takes turns, or is empty.
func lineOf(run *v1.WorkflowRun) string {
	if event := subject.EventOf(run); event != nil {
		return subject.Label(event)
	} else if subject.IsAuxiliary(run) {
		return ""
	}
	return run.Labels[v1.LabelSubject]
}

// join takes a run one write nearer to a fixed place. Others must be able to see it in the line first.
func join(run *v1.WorkflowRun) {
	if line := lineOf(run); run.Labels[v1.LabelSubject] != line || fixedPlace(run) == aside {
		metav1.SetMetaDataLabel(&run.ObjectMeta, v1.LabelSubject, line)
		delete(run.Annotations, annotationPlace)
	} else {
		fixPlace(run, run.ResourceVersion)
	}
}

func standAside(run *v1.WorkflowRun) {
	if lineOf(run) != "" {
		fixPlace(run, aside)
	}
}

func fixPlace(run *v1.WorkflowRun, place string) {
	metav1.SetMetaDataAnnotation(&run.ObjectMeta, annotationPlace, string(run.UID)+"/"+place)
}

// fixedPlace is empty if a run has none, or has the annotation of a run that it is a copy of.
func fixedPlace(run *v1.WorkflowRun) string {
	if place, own := strings.CutPrefix(run.Annotations[annotationPlace], string(run.UID)+"/"); own {
		return place
	}
	return ""
}

// placeOf is zero for a run that has started, since all others wait for that.
func placeOf(run *v1.WorkflowRun) (place int64, inLine bool) {
	fixed := fixedPlace(run)
	switch {
	case !subject.IsLive(run) || subject.IsAuxiliary(run):
		return 0, false
	case !run.Unstarted():
		return 0, true
	case fixed == "":
		fixed = run.ResourceVersion
	}
	place, err := strconv.ParseInt(fixed, 10, 64)
	return place, err == nil
}

// awaitTurn blocks a run until it is the first of its line. It then lists the runs of its subject.
func (a Admitter) awaitTurn(ctx context.Context, run *v1.WorkflowRun) (runs []*v1.WorkflowRun, err error) {
	line := lineOf(run)
	if line == "" {
		return nil, nil
	}
	for fixedPlace(run) == "" || fixedPlace(run) == aside || run.Labels[v1.LabelSubject] != line {
		if err := backup.Save(ctx, a.Live, run, join); err != nil {
			return nil, err
		}
	}
	// The cache is enough to keep a run waiting, since its next change brings the run back.
	for _, reader := range []client.Reader{a.Cache, a.Live} {
		if runs, err = subject.Runs(ctx, reader, line, client.InNamespace(run.Namespace)); err != nil {
			return nil, err
		}
		if before := runBefore(run, line, runs); before != nil {
			message := fmt.Sprintf("waiting for run %s, which is before it on the same issue or pull request", before.Name)
			return nil, waiting(v1.ReasonEarlierRun, message, turnRecheck)
		}
	}
	return runs, nil
}

// inTurn is awaitTurn, followed by work that can be repeated and may stall the run. A run that stands
// aside tries that first. It would otherwise join and leave the line without end, woken by its own writes.
func (a Admitter) inTurn(ctx context.Context, run *v1.WorkflowRun, work func() error) error {
	if fixedPlace(run) == aside {
		if err := work(); err != nil {
			return err
		}
	}
	if _, err := a.awaitTurn(ctx, run); err != nil {
		return err
	}
	return work()
}

// runBefore is the nearest one, so that a run's message stays the same while the line moves up.
func runBefore(run *v1.WorkflowRun, line string, others []*v1.WorkflowRun) (before *v1.WorkflowRun) {
	own, _ := placeOf(run)
	nearest := int64(-1)
	for _, other := range others {
		// A run that has not started has opened nothing, whatever label it was created with.
		if other.UID == run.UID || (other.Unstarted() && other.Labels[v1.LabelSubject] != line) {
			continue
		}
		if place, inLine := placeOf(other); inLine && (place < own || place == 0) && place > nearest {
			before, nearest = other, place
		}
	}
	return before
}
