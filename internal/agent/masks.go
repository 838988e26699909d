package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/secrets"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/snapshot/object"
)

// The built-in tools refuse to write what a model was shown in the place of a secret. The tools of a
// harness or an MCP server do not, so what they have written is searched afterwards.

// writtenMask is a mask that a file has gained.
type writtenMask struct{ mask, path string }

type writtenMasks []writtenMask

func (w writtenMasks) String() string {
	var described []string
	for _, written := range w {
		described = append(described, written.mask+" in "+written.path)
	}
	return clip.List(described)
}

// findMasks lists the masks that changed files have more often than before.
func findMasks(objects *object.Database, changes []object.Change, masks []string) (found writtenMasks, err error) {
	for _, change := range changes {
		now, err := textOf(objects, change.New)
		if err != nil {
			return nil, err
		}
		if !protocol.MaskPattern.Match(now) {
			continue
		}
		before, err := textOf(objects, change.Old)
		if err != nil {
			return nil, err
		}
		for _, mask := range masks {
			if bytes.Count(now, []byte(mask)) > bytes.Count(before, []byte(mask)) {
				found = append(found, writtenMask{mask, change.Path})
			}
		}
	}
	return found, nil
}

// textOf reads no more of a file than a model could have written.
func textOf(objects *object.Database, entry object.Entry) ([]byte, error) {
	if !entry.Mode.IsRegular() {
		return nil, nil
	}
	contents, err := objects.Open(entry.ID)
	if errors.Is(err, object.ErrNotFound) {
		return nil, nil // A partial clone lacks it, so no step has written it.
	} else if err != nil {
		return nil, err
	}
	defer contents.Close()
	return io.ReadAll(io.LimitReader(contents, protocol.MaxOutput))
}

func findMasksBetween(objects *object.Database, from, to object.ID, masks []string) (writtenMasks, error) {
	if len(masks) == 0 {
		return nil, nil
	}
	changes, err := objects.Diff(from, to)
	if err != nil {
		return nil, err
	}
	return findMasks(objects, changes, masks)
}

// unguardedMasks are those that the attempt's model may have been shown, and that no tool has kept it from writing.
func (a *attempt) unguardedMasks() []string {
	if a.Prompt == nil || a.Prompt.Harness == "" && len(a.Prompt.MCPServers) == 0 {
		return nil
	}
	return a.secrets.Masks()
}

// checkCopyForMasks is called before a merge, which its error prevents.
func (a *attempt) checkCopyForMasks() error {
	masks := a.unguardedMasks()
	if len(masks) == 0 {
		return nil
	}
	objects, changes := a.copy.Changes()
	found, err := findMasks(objects, changes, masks)
	if len(found) == 0 {
		return err
	}
	return maskFailure(found, "nothing was merged")
}

// noteMasks searches what the attempt has changed in the workspace itself, and tells the push of what it finds.
func (a *attempt) noteMasks(store string, change history.Unreported) (err error) {
	if a.hasCopy() {
		return nil
	}
	a.writtenMasks, err = findMasksBetween(change.Objects, change.From, change.To, a.unguardedMasks())
	for _, written := range a.writtenMasks {
		err = errors.Join(err, secrets.NoteMask(store, written.mask))
	}
	return err
}

func maskFailure(found writtenMasks, outcome string) error {
	return failure.Newf(v1.ReasonMaskWritten, "the model wrote what it was shown in the place of a secret (%s), and %s", found, outcome)
}

// refuseMasks fails a push of files that still have a mask which an attempt was found to have written.
func (a *attempt) refuseMasks(objects *object.Database, plan *git.Plan) error {
	if a.secrets.store == "" {
		return nil
	}
	found, err := findMasksBetween(objects, plan.From, plan.Tree, secrets.NotedMasks(a.secrets.store))
	if len(found) == 0 {
		return err
	}
	return fmt.Errorf("nothing was pushed, since a model wrote what it was shown in the place of a secret (%s): "+
		"run its step again with baton resume --from STEP", found)
}
