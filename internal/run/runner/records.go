package runner

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
)

// cachedRecords reads and writes one run's records through a Cache. Its errors are *records.Error.
type cachedRecords struct {
	store  records.Store
	writer *records.Writer
	cache  *Cache
	run    string
}

func newCachedRecords(config Config) cachedRecords {
	return cachedRecords{store: config.Store, writer: records.NewWriter(config.Store), cache: config.Cache, run: config.ID}
}

// value is a record with its encoding.
type value struct {
	records.Encoded
	record *records.Record
}

// isCached is true only of records that are stored.
func (c cachedRecords) isCached(ref v1.Ref) bool { return c.cache.get(c.run, ref) != nil }

func (c cachedRecords) read(ctx context.Context, ref v1.Ref) (*records.Record, error) {
	if record := c.cache.get(c.run, ref); record != nil {
		return record, nil
	}
	record, size, err := records.Load(ctx, c.store, ref)
	if err == nil {
		migrate.Record(record)
		c.cache.add(c.run, ref, record, size)
	}
	return record, err
}

// putValue stores a record that is named by its contents, so one that exists is this one.
func (c cachedRecords) putValue(ctx context.Context, v value) error {
	if err := c.writer.PutOnce(ctx, v.Encoded); err != nil {
		return err
	}
	if v.record.Program == nil { // The runner never reads its program back.
		c.cache.add(c.run, v.Ref, v.record, v.Size)
	}
	return nil
}

// putFirst stores a record unless its name is taken, and returns the one that has the name.
func (c cachedRecords) putFirst(ctx context.Context, v value) (*records.Record, error) {
	err := c.writer.Put(ctx, v.Encoded)
	if errors.Is(err, records.ErrExists) {
		return c.read(ctx, v.Ref)
	} else if err != nil {
		return nil, err
	}
	c.cache.add(c.run, v.Ref, v.record, v.Size)
	return v.record, nil
}
