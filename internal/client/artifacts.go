package client

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
)

// Artifact is a file that an attempt was asked to keep.
type Artifact struct {
	// Name is unique in the run: the attempt's folder, and in that the file's Path.
	Name    string  `json:"name"`
	Step    v1.Path `json:"step"`
	Attempt int32   `json:"attempt"`
	// Path is empty for an entry that stands for files which could not be listed.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Missing says why the file cannot be fetched.
	Missing string `json:"missing,omitempty"`

	file protocol.Artifact
	of   *protocol.Artifacts
}

// Artifacts lists those of the attempts that have ended: all of them, or those within a step, whose
// name or path is as for StepDiff.
func Artifacts(ctx context.Context, run Run, step v1.Path) ([]Artifact, error) {
	if run.Object().Status.State.Program == "" {
		return nil, fmt.Errorf("%s has not started", run.Object().Name)
	}
	p, err := migrate.LoadProgram(ctx, run.Records(), &run.Object().Status)
	var wanted []v1.PathSegment
	if err == nil && step != "" {
		wanted, err = parseStepPath(p, step)
	}
	if err != nil {
		return nil, err
	}
	attempts, err := loadAttempts(ctx, run)
	last := map[v1.Path]int32{}
	for _, attempt := range attempts {
		last[attempt.Path] = max(last[attempt.Path], attempt.ID)
	}
	all := []Artifact{}
	for _, attempt := range attempts {
		if isWithin(attempt.Path, wanted) {
			all = append(all, artifactsOf(attempt, last[attempt.Path] == attempt.ID)...)
		}
	}
	return all, err
}

// AttemptArtifacts lists those of one attempt that has ended, without reading the others.
func AttemptArtifacts(ctx context.Context, run Run, id int32) ([]Artifact, error) {
	record, err := records.LoadAttempt(ctx, run.Records(), &run.Object().Status, id)
	if err != nil {
		return nil, err
	}
	return artifactsOf(withoutTexts(record), true), nil
}

// artifactsOf gives the last attempt at a path the folder of that name. Earlier tries and visits have their ids added.
func artifactsOf(attempt endedAttempt, isLast bool) (all []Artifact) {
	kept, folder := &attempt.Artifacts, string(attempt.Path)
	if !isLast {
		folder += fmt.Sprint("@", attempt.ID)
	}
	for _, file := range kept.Files {
		artifact := Artifact{
			Name: folder + "/" + file.Path, Step: attempt.Path, Attempt: attempt.ID, Path: file.Path, Size: file.Size, Missing: file.Missing,
			file: file, of: kept,
		}
		if !isSafeName(artifact.Name) {
			artifact.Missing = "its name is not safe to write"
		}
		all = append(all, artifact)
	}
	slices.SortFunc(all, func(a, b Artifact) int { return strings.Compare(a.Name, b.Name) })
	if kept.Missing != "" {
		all = append(all, Artifact{Name: folder, Step: attempt.Path, Attempt: attempt.ID, Missing: kept.Missing})
	}
	return all
}

// isSafeName does not trust an agent, which runs beside a step's code. Git would run what a .git names.
func isSafeName(name string) bool {
	return fs.ValidPath(name) && !strings.Contains("/"+strings.ToLower(path.Clean(name))+"/", "/.git/")
}
