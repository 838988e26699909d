// Package artifacts stores the files that a step was asked to keep.
package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"unicode/utf8"

	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

var errTooLarge = fmt.Errorf("an attempt may keep only %d GiB of files", protocol.MaxUpload>>30)

// Keep writes the files that match into a blob. What cannot be kept is listed with the cause, and
// does not keep the rest from it. It also returns the patterns that match nothing.
func Keep(ctx context.Context, place *workspace.Place, patterns []string, blob *blobs.Writer) (kept protocol.Artifacts, unmatched []string) {
	matches, err := place.Match(ctx, patterns, protocol.MaxArtifacts)
	if errors.Is(err, workspace.ErrTooManyFiles) {
		kept.Missing = fmt.Sprintf("more than %d files match, and the rest were not kept: pack them with tar", protocol.MaxArtifacts)
	} else if err != nil {
		kept.Missing = "the search for files was cut short: " + explain(place, err)
	}
	for _, path := range matches.Paths {
		kept.Files = append(kept.Files, describe(place, path))
	}
	// Where room runs out, it is the largest that are left.
	slices.SortStableFunc(kept.Files, func(a, b protocol.Artifact) int { return cmp.Compare(a.Size, b.Size) })
	for i := range kept.Files {
		if file := &kept.Files[i]; file.Missing == "" {
			file.Missing = explain(place, store(ctx, place, file, blob))
		}
	}
	err = blob.Flush()
	kept.Blob = blob.Blob()
	stored := kept.Blob.Size()
	for i := range kept.Files {
		if file := &kept.Files[i]; file.Missing == "" && file.Size > 0 && file.Offset+file.Size > stored {
			file.Missing = explain(place, err)
		}
	}
	return kept, matches.Unmatched
}

func describe(place *workspace.Place, path string) protocol.Artifact {
	described := protocol.Artifact{Path: place.Secrets.String(path)}
	switch {
	case described.Path != path:
		described.Missing = "its name holds a secret"
	case !utf8.ValidString(path):
		described.Missing = "its name is not UTF-8"
	default:
		info, err := stat(place, path)
		if described.Missing = explain(place, err); err == nil {
			described.Size, described.Executable = info.Size(), info.Mode()&0o100 != 0
		}
	}
	return described
}

func stat(place *workspace.Place, path string) (fs.FileInfo, error) {
	file, err := place.OpenMatch(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// store searches a file before it sends any of it, and again as it does, since another step may be writing it.
func store(ctx context.Context, place *workspace.Place, artifact *protocol.Artifact, blob *blobs.Writer) error {
	if blob.Offset()+artifact.Size > protocol.MaxUpload {
		return errTooLarge
	}
	// A file that may not fit shares no part with those that do.
	if artifact.Size > int64(blob.Room()) {
		if err := blob.Flush(); err != nil {
			return err
		}
	}
	file, err := place.OpenMatch(artifact.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	contents := func() io.Reader { return workspace.Stoppable(ctx, io.NewSectionReader(file, 0, artifact.Size)) }
	if !place.Secrets.IsEmpty() {
		if _, err := place.Secrets.Copy(io.Discard, contents()); err != nil {
			return err
		}
	}
	artifact.Offset = blob.Offset()
	size, err := place.Secrets.Copy(blob, contents())
	if err == nil {
		artifact.Size = size
	}
	return err
}

// explain is empty without an error.
func explain(place *workspace.Place, err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.Canceled):
		return "the agent was told to stop"
	}
	return place.Secrets.String(err.Error())
}
