package object

import (
	"encoding/binary"
	"io"
	"sync"

	"baton.dev/baton/internal/snapshot/regular"
)

const (
	// looseStart is enough of a loose object for its header, but for an unusual compressor's.
	looseStart = 256
	maxSizes   = 1 << 16
)

// Size returns the size that an object's header states. Only a read proves it.
func (db *Database) Size(id ID) (int64, error) {
	if size, known := db.sizes.get(id); known {
		return size, nil
	}
	if size, err := db.peekSize(id); err == nil {
		db.sizes.put(id, size)
		return size, nil
	}
	r, err := db.Open(id)
	if err != nil {
		return 0, err
	}
	return r.Size, r.Close()
}

// peekSize does less than Open, which inflates 32 KiB of a loose object, and applies all the deltas of a packed one.
func (db *Database) peekSize(id ID) (int64, error) {
	at, err := db.find(id)
	if err != nil {
		return 0, err
	}
	if at.pack != nil {
		return at.pack.size(at.offset)
	}
	file, _, err := regular.Open(at.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	r, err := readLooseHeader(io.LimitReader(file, looseStart))
	if err != nil {
		return 0, err
	}
	return r.Size, r.Close()
}

func (p *pack) size(offset int64) (int64, error) {
	entry, err := p.entryAt(offset)
	if err != nil || entry.kind != "" {
		return entry.size, err
	}
	entry.size = min(entry.size, 2*binary.MaxVarintLen64)
	start, err := p.inflate(entry)
	if err != nil {
		return 0, err
	}
	_, size, _, err := deltaSizes(start)
	return int64(size), err
}

// sizeCache starts anew when it is full.
type sizeCache struct {
	mu    sync.Mutex
	sizes map[ID]int64
}

func (c *sizeCache) get(id ID) (int64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size, known := c.sizes[id]
	return size, known
}

func (c *sizeCache) put(id ID, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sizes == nil || len(c.sizes) == maxSizes {
		c.sizes = map[ID]int64{}
	}
	c.sizes[id] = size
}
