package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/patch"
)

// ErrPatchTooLarge is the error for a patch of more than protocol.MaxOutput bytes.
var ErrPatchTooLarge = errors.New("the patch is too large")

// Changed reports whether the copy has changed so far.
func (c *Copy) Changed(ctx context.Context) (bool, error) {
	changes, err := c.findChanges(ctx)
	return len(changes) > 0, err
}

// Patch returns what has changed in the copy, for "git apply", and in how many files. It leaves out
// the new files whose absolute paths are in omitNew.
func (c *Copy) Patch(ctx context.Context, secrets *mask.Masker, omitNew map[string]bool) (text string, files int, err error) {
	changes, err := c.findChanges(ctx)
	if err != nil {
		return "", 0, err
	}
	changes = slices.DeleteFunc(changes, func(change object.Change) bool {
		return !change.Old.Exists() && omitNew[filepath.Join(c.top, change.Path)]
	})
	var out strings.Builder
	for _, change := range changes {
		file, err := patch.Of(c.store.Objects(), change, protocol.MaxOutput-out.Len(), secrets.Bytes)
		if err != nil {
			return "", 0, err
		}
		if file.TooLarge {
			return "", 0, ErrPatchTooLarge
		}
		out.WriteString(file.Text)
	}
	c.changes = changes
	return secrets.String(out.String()), len(changes), nil
}

// Changes returns those that Patch has found, and the objects that they name.
func (c *Copy) Changes() (*object.Database, []object.Change) { return c.store.Objects(), c.changes }

// findChanges returns the changes as they would be in the workspace.
func (c *Copy) findChanges(ctx context.Context) ([]object.Change, error) {
	now, err := c.store.Take(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := c.store.Objects().Diff(c.before, now)
	if err != nil {
		return nil, err
	}
	for i := range changes {
		change := &changes[i]
		if err := errors.Join(c.leadBack(change.Path, &change.Old), c.leadBack(change.Path, &change.New)); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(changes, func(change object.Change) bool {
		return change.Old == change.New || !strings.HasPrefix(change.Path, c.prefix())
	}), nil
}

// leadBack turns a link or a redirected file that leads into the copy into one that leads into the workspace.
func (c *Copy) leadBack(path string, entry *object.Entry) error {
	name := strings.TrimPrefix(path, c.prefix())
	if entry.Mode != object.ModeSymlink && (!c.redirection.Files[name] || !entry.Exists()) {
		return nil
	}
	blob, err := c.store.Objects().ReadBlob(entry.ID)
	if err != nil {
		return err
	}
	target := string(blob)
	switch link := c.redirection.Links[name]; {
	case entry.Mode != object.ModeSymlink:
		target = mirror.ReplacePath(target, c.Dir, c.source)
	case link.Copy == target:
		target = link.Original
	case strings.HasPrefix(target+"/", c.Dir+"/"):
		target = c.source + target[len(c.Dir):]
	}
	entry.ID, err = c.store.Objects().Write(object.TypeBlob, []byte(target))
	return err
}
