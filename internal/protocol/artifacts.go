package protocol

import "baton.dev/baton/internal/protocol/blobs"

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
