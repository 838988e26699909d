package agent

import (
	"context"
	"fmt"
	"strings"

	"baton.dev/baton/internal/agent/caches"
)

// eachCache visits those that last across runs.
func (a *attempt) eachCache(visit func(caches.Cache) error) error {
	if len(a.Caches) == 0 || a.host.cacheState == "" {
		return nil
	}
	top, err := a.open(a.host.workspace, "")
	for i := 0; err == nil && i < len(a.Caches); i++ {
		err = visit(caches.Cache{Cache: a.Caches[i], States: a.host.cacheState, Store: a.broker, Workspace: top})
	}
	return err
}

// openCaches has what the step writes to them searched once its result is posted, so that the next step need not wait.
func (a *attempt) openCaches(ctx context.Context) error {
	return a.eachCache(func(cache caches.Cache) error {
		watch, err := cache.Open(ctx, a.Attempt, a.log.Remarkf)
		if err != nil {
			return fmt.Errorf("opening the cache %s: %w", cache.Dir, err)
		}
		if watch != nil {
			a.cleanups = append(a.cleanups, func() error { return watch.End(a.secrets.Masker) })
		}
		return nil
	})
}

// saveCaches has a line of output for each cache that was, or should have been, saved.
func (a *attempt) saveCaches(ctx context.Context) error {
	return a.eachCache(func(cache caches.Cache) error {
		a.result.Output = strings.TrimSpace(a.result.Output + "\n" + cache.Save(ctx))
		return ctx.Err()
	})
}
