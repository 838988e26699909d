package caches

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
)

// Open gets the folder ready for an attempt, and the first time fills it. The Watch is nil if the cache
// is not going to be saved. A cache that cannot be had is no error, and only remarked on.
func (c Cache) Open(ctx context.Context, attempt int32, remarkf func(format string, args ...any)) (*Watch, error) {
	stored, unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	s := stored
	if s.Restoring { // That agent was killed.
		if err := c.clear(); err != nil {
			return nil, err
		}
	}
	if s.Restoring || s.For != c.declaration() {
		s = state{For: c.declaration(), Save: c.isEmpty()}
		if !s.Save {
			remarkf("the cache %s is neither restored nor saved, since it has files already", c.Dir)
		}
	}
	if s.Save && s.Key == "" && c.isEmpty() {
		if s, err = c.fill(ctx, s, remarkf); err != nil {
			return nil, err
		}
	}
	if s != stored {
		err = c.store(s)
	}
	if err != nil || !s.Save {
		return nil, err
	}
	return c.watch(attempt)
}

// fill returns the new state. After an error, the stored one still has the next attempt begin again.
func (c Cache) fill(ctx context.Context, s state, remarkf func(string, ...any)) (_ state, err error) {
	if s.Key, err = c.fullKey(ctx); s.Key == "" {
		if err != nil {
			remarkf("the cache %s starts empty, since its keyFiles cannot be read: %v", c.Dir, err)
		}
		return s, ctx.Err()
	}
	if err := c.store(state{Restoring: true}); err != nil {
		return s, err
	}
	restoring, cancel := withHalfTheTime(ctx)
	defer cancel()
	switch size, err := c.restore(restoring, s.Key); {
	case err != nil:
		remarkf("the cache %s starts empty, since it cannot be restored: %v", c.Dir, err)
		return s, errors.Join(ctx.Err(), c.clear())
	case size == 0:
		remarkf("the cache %s starts empty, since none has been saved under its key", c.Dir)
	default:
		remarkf("the cache %s was restored (%s)", c.Dir, describeSize(size))
		s.Save = false
	}
	return s, nil
}

var errSlow = errors.New("that would take more than half of the step's timeout")

// withHalfTheTime keeps a large cache from making a short step time out in every later run.
func withHalfTheTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, limited := ctx.Deadline(); limited {
		return context.WithTimeoutCause(ctx, time.Until(deadline)/2, errSlow)
	}
	return context.WithCancel(ctx)
}

// restore returns zero if nothing has been saved.
func (c Cache) restore(ctx context.Context, key string) (size int64, err error) {
	index, err := c.Store.ReadCache(ctx, key, protocol.CacheIndex)
	if err != nil || len(index) == 0 {
		return 0, err
	}
	var blob blobs.Blob
	if err := json.Unmarshal(index, &blob); err != nil {
		return 0, fmt.Errorf("its index is damaged: %w", err)
	}
	get := func(ref v1.Ref) ([]byte, error) { return c.Store.ReadCache(ctx, key, string(ref)) }
	return blob.Size(), unpack(blobs.NewReader(blob, get).All(), c.Dir)
}

// clear leaves the folder itself, which is a mount, and any volume that the step has mounted in it.
func (c Cache) clear() error {
	dir, err := filepath.EvalSymlinks(c.Dir)
	if err != nil {
		return err
	}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		return err
	}
	return clearAround(dir, mounts)
}

func clearAround(dir string, mounts []*mountinfo.Info) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == path }):
		case slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return strings.HasPrefix(m.Mountpoint, path+"/") }):
			err = errors.Join(err, clearAround(path, mounts))
		default:
			err = errors.Join(err, mirror.Remove(path))
		}
	}
	return err
}

func describeSize(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
