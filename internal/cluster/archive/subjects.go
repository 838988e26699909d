package archive

import (
	"context"
	"path"
	"time"

	"gocloud.dev/blob"

	v1 "baton.dev/baton/api/v1alpha1"
)

// subjectsFolder is an index of runs by the labels that tie them to an issue or a pull request.
const subjectsFolder = "/subjects/"

func subjectFolder(namespace, key, value string) string {
	return namespace + subjectsFolder + path.Base(key) + "/" + value + "/"
}

func (e entry) subjectKeys(labels map[string]string) (keys []string) {
	for _, key := range []string{v1.LabelSubject, v1.LabelOpened} {
		if value := labels[key]; value != "" {
			keys = append(keys, subjectFolder(e.Namespace, key, value)+e.base())
		}
	}
	return keys
}

// Ended says when each run ended that has a value of v1.LabelSubject or v1.LabelOpened.
func (a *Archive) Ended(ctx context.Context, namespace, key, value string) (map[ID]time.Time, error) {
	ended := map[ID]time.Time{}
	return ended, a.each(ctx, blob.ListOptions{Prefix: subjectFolder(namespace, key, value)}, maxPage, func(object *blob.ListObject) (bool, error) {
		if e, ok := parseEntry(object.Key); ok {
			ended[e.ID] = e.ended
		}
		return true, nil
	})
}

func (a *Archive) pruneSubjects(ctx context.Context, namespace string, before time.Time, keep func(ID) bool) error {
	return a.removeWhere(ctx, namespace+subjectsFolder, func(object *blob.ListObject) bool {
		e, ok := parseEntry(object.Key)
		return ok && e.ended.Before(before) && !keep(e.ID)
	})
}
