package protocol

import (
	"fmt"
	"slices"

	"baton.dev/baton/internal/protocol/blobs"
)

// MaxArtifacts is the number of files that one attempt may keep.
const MaxArtifacts = 10_000

// Artifacts are the files that an attempt was asked to keep.
type Artifacts struct {
	// Blob has their contents.
	Blob  blobs.Blob `json:"blob,omitempty"`
	Files []Artifact `json:"files,omitempty"`
	// Missing says why files that are not listed were not kept.
	Missing string `json:"missing,omitempty"`
}

// Artifact is one file.
type Artifact struct {
	// Path is relative to the step's working directory.
	Path       string `json:"path"`
	Offset     int64  `json:"offset,omitempty"`
	Size       int64  `json:"size,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	// Missing says why the file was not kept.
	Missing string `json:"missing,omitempty"`
}

// Shortfall says what was not kept, or is empty.
func (a Artifacts) Shortfall() string {
	missing := slices.DeleteFunc(slices.Clone(a.Files), func(file Artifact) bool { return file.Missing == "" })
	switch len(missing) {
	case 0:
		return a.Missing
	case 1:
		return fmt.Sprintf("the artifact %s was not kept: %s", missing[0].Path, missing[0].Missing)
	}
	return fmt.Sprintf("%d artifacts were not kept, such as %s: %s", len(missing), missing[0].Path, missing[0].Missing)
}
