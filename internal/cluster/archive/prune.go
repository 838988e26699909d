package archive

import (
	"context"
	"errors"
	"time"

	"gocloud.dev/blob"
)

// Prune removes the runs that ended before a time, except those that are to be kept, and the caches that were saved before it.
func (a *Archive) Prune(ctx context.Context, before time.Time, keep func(ID) bool) error {
	namespaces, err := a.namespaces(ctx)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		err := a.each(ctx, blob.ListOptions{Prefix: namespace + indexFolder}, maxPage, func(object *blob.ListObject) (bool, error) {
			if e, ok := parseEntry(object.Key); ok && e.ended.Before(before) && !keep(e.ID) {
				return true, a.remove(ctx, e)
			}
			return true, nil
		})
		if err == nil {
			err = errors.Join(a.pruneBegun(ctx, namespace, before, keep), a.pruneSubjects(ctx, namespace, before, keep), a.pruneCaches(ctx, namespace, before))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pruneBegun removes the parts of runs that were deleted before they had been archived.
func (a *Archive) pruneBegun(ctx context.Context, namespace string, before time.Time, keep func(ID) bool) error {
	return a.each(ctx, blob.ListOptions{Prefix: namespace + begunFolder}, maxPage, func(object *blob.ListObject) (bool, error) {
		id, ok := parseBegun(object.Key)
		if !ok || !object.ModTime.Before(before) || keep(id) {
			return true, nil
		}
		_, err := a.read(ctx, id.folder()+runFile)
		if errors.Is(err, ErrNotFound) {
			err = a.removeFolder(ctx, id.folder())
		}
		if err == nil {
			_, err = a.deleteKey(ctx, object.Key)
		}
		return true, err
	})
}

func (a *Archive) removeFolder(ctx context.Context, folder string) error {
	return a.removeWhere(ctx, folder, func(*blob.ListObject) bool { return true })
}

func (a *Archive) removeWhere(ctx context.Context, folder string, unwanted func(*blob.ListObject) bool) error {
	var keys []string
	err := a.each(ctx, blob.ListOptions{Prefix: folder}, maxPage, func(object *blob.ListObject) (bool, error) {
		if unwanted(object) {
			keys = append(keys, object.Key)
		}
		return true, nil
	})
	if err == nil {
		_, err = inParallel(ctx, keys, a.deleteKey)
	}
	return err
}

// remove hides a run first, and leaves its key in the index to the last, so that a removal which was
// cut short is made again.
func (a *Archive) remove(ctx context.Context, e entry) error {
	_, err := inParallel(ctx, []string{e.nameKey(), e.folder() + runFile}, a.deleteKey)
	if err == nil {
		err = a.removeFolder(ctx, e.folder())
	}
	if err == nil {
		_, err = a.deleteKey(ctx, e.indexKey())
	}
	if err == nil {
		a.log.Info("Pruned a run", "run", e.Namespace+"/"+e.Name)
	}
	return err
}

func (a *Archive) deleteKey(ctx context.Context, key string) (struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return struct{}{}, ignoreNotFound(a.explainLookup(a.bucket.Delete(ctx, key)))
}
