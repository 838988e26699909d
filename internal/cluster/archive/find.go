package archive

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"baton.dev/baton/internal/cluster/archiveapi"
)

// maxPage is the most keys that S3 lists at once.
const maxPage = 1000

// Run reads a run. Without an origin, it is the one of that name which ended last.
func (a *Archive) Run(ctx context.Context, id ID) (*archiveapi.Run, error) {
	id, err := a.Resolve(ctx, id)
	if err != nil {
		return nil, err
	}
	return a.readRun(ctx, id)
}

func (a *Archive) readRun(ctx context.Context, id ID) (*archiveapi.Run, error) {
	run := &archiveapi.Run{}
	if err := a.readJSON(ctx, id.folder()+runFile, run); err != nil {
		return nil, err
	}
	return run, nil
}

// Resolve gives an ID without an origin that of the run which ended last. It does not find a run that
// an earlier namespace has left.
func (a *Archive) Resolve(ctx context.Context, id ID) (ID, error) {
	since, err := a.since(ctx, id.Namespace)
	if err != nil || id.Origin != "" && (since.IsZero() || a.InCluster(ctx, id)) {
		return id, err
	}
	found, err := a.entryNamed(ctx, id)
	switch {
	case errors.Is(err, ErrNotFound) && id.Origin != "":
		return id, nil // It has no whole copy, and nothing lists its origin.
	case err == nil && found.ended.Before(since) && !a.InCluster(ctx, found.ID):
		return id, ErrNotFound
	}
	return found.ID, err
}

// entryNamed finds the latest run of a name, or the one with the origin if that is set.
func (a *Archive) entryNamed(ctx context.Context, id ID) (found entry, err error) {
	if known, ok := a.ends.Get(id); ok {
		return known.(entry), nil
	}
	pageSize := maxPage
	if id.Origin == "" {
		pageSize = 1
	}
	err = a.each(ctx, blob.ListOptions{Prefix: id.namesFolder()}, pageSize, func(object *blob.ListObject) (bool, error) {
		if e, ok := parseEntry(object.Key); ok && (id.Origin == "" || e.Origin == id.Origin) {
			found = e
		}
		return found.Origin == "", nil
	})
	if found.Origin == "" {
		return found, cmp.Or(err, ErrNotFound)
	}
	a.ends.Add(found.ID, found, keptFor)
	return found, nil
}

// Query chooses a page of runs.
type Query struct {
	// Namespace is empty for all.
	Namespace string
	// Ended is a year, a month or a day in UTC, such as 2027-01, or empty.
	Ended string
	// After is the Continue of the page before.
	After string
	Limit int
	Skip  func(ID) bool
}

// List gives the summaries of runs, the latest first. A first page takes no longer for the runs after it.
func (a *Archive) List(ctx context.Context, query Query) (list archiveapi.RunList, err error) {
	namespaces := []string{query.Namespace}
	if query.Namespace == "" {
		if namespaces, err = a.namespaces(ctx); err != nil {
			return list, err
		}
	}
	found, err := inParallel(ctx, namespaces, func(ctx context.Context, namespace string) ([]entry, error) { return a.latest(ctx, namespace, query) })
	if err != nil {
		return list, err
	}
	entries := slices.SortedFunc(slices.Values(slices.Concat(found...)), func(a, b entry) int { return cmp.Compare(a.base(), b.base()) })
	if len(entries) > query.Limit {
		entries = entries[:query.Limit]
		list.Continue = entries[query.Limit-1].base()
	}
	list.Items, err = inParallel(ctx, entries, a.summary)
	list.Items = slices.DeleteFunc(list.Items, func(run archiveapi.Run) bool { return run.Name == "" })
	return list, err
}

// summary is empty for a run that has been pruned just now.
func (a *Archive) summary(ctx context.Context, e entry) (summary archiveapi.Run, err error) {
	if known, ok := a.summaries.Get(e.indexKey()); ok {
		return known.(archiveapi.Run), nil
	}
	if err = a.readJSON(ctx, e.indexKey(), &summary); err == nil {
		a.summaries.Add(e.indexKey(), summary, keptFor)
	}
	return summary, ignoreNotFound(err)
}

// latest gives one entry more than the limit, if there is one.
func (a *Archive) latest(ctx context.Context, namespace string, query Query) (entries []entry, err error) {
	since, err := a.since(ctx, namespace)
	if err != nil {
		return nil, err
	}
	period := invert(strings.ReplaceAll(query.Ended, "-", ""))
	which := blob.ListOptions{Prefix: namespace + indexFolder + period, BeforeList: startAfter(period, query.After)}
	err = a.each(ctx, which, min(4*query.Limit, maxPage), func(object *blob.ListObject) (bool, error) {
		e, ok := parseEntry(object.Key)
		if ok && e.ended.Before(since) {
			return false, nil
		}
		if ok && object.Size > 0 && path.Base(object.Key) > query.After && !query.Skip(e.ID) {
			entries = append(entries, e)
		}
		return len(entries) <= query.Limit, nil
	})
	return entries, err
}

// startAfter spares S3 from listing the keys of all earlier pages again. The request's prefix ends with period.
func startAfter(period, base string) func(func(any) bool) error {
	return func(as func(any) bool) error {
		if request := new(s3.ListObjectsV2Input); base != "" && as(&request) && request.ContinuationToken == nil {
			request.StartAfter = new(strings.TrimSuffix(*request.Prefix, period) + base)
		}
		return nil
	}
}

func (a *Archive) namespaces(ctx context.Context) (names []string, err error) {
	err = a.each(ctx, blob.ListOptions{Delimiter: "/"}, maxPage, func(object *blob.ListObject) (bool, error) {
		if object.IsDir {
			names = append(names, strings.TrimSuffix(object.Key, "/"))
		}
		return true, nil
	})
	return names, err
}

func inParallel[From, To any](ctx context.Context, all []From, get func(context.Context, From) (To, error)) ([]To, error) {
	results := make([]To, len(all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRequests)
	for i, from := range all {
		group.Go(func() (err error) {
			results[i], err = get(ctx, from)
			return err
		})
	}
	return results, group.Wait()
}
