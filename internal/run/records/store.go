package records

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/klauspost/compress/zstd"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Store keeps the encoded records of one run.
type Store interface {
	// Put stores a record whole or not at all, and returns ErrExists if the name is taken.
	Put(ctx context.Context, ref v1.Ref, data []byte) error
	// Get returns ErrNotFound if nothing has the name.
	Get(ctx context.Context, ref v1.Ref) ([]byte, error)
}

// The errors of a Store that callers act on.
var (
	ErrExists   = errors.New("the record exists")
	ErrNotFound = errors.New("no such record")
)

// Version is the layout of the records that this build writes. Earlier ones go through package migrate.
const Version = 2

// Neither constructor fails with these fixed options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil)
		return d
	})
)

// Encoded is a record that is ready to be stored.
type Encoded struct {
	Ref  v1.Ref
	Data []byte
	// Size is the length before compression.
	Size int

	plain []byte
}

// Compress makes a record of any bytes, which LoadBytes gives back. They must not start with a zero byte.
func Compress(ref v1.Ref, plain []byte) Encoded {
	return Encoded{Ref: ref, Data: encoder().EncodeAll(plain, nil), Size: len(plain), plain: plain}
}

// Encode compresses a record and names it. Anything but an attempt is named by its contents,
// since it is stored before the status that refers to it, by a transition that may be repeated.
func Encode(record *Record) (Encoded, error) {
	stored := *record
	stored.Version = cmp.Or(record.Version, Version)
	plain, err := json.Marshal(stored)
	if err != nil {
		return Encoded{}, fmt.Errorf("encoding a record: %w", err)
	}
	if record.Attempt != nil {
		return Compress(AttemptRef(record.Attempt.ID), plain), nil
	}
	return Compress(valueRef(plain), plain), nil
}

func valueRef(plain []byte) v1.Ref {
	sum := sha256.Sum256(plain)
	return v1.Ref("v" + hex.EncodeToString(sum[:12]))
}

var valueName = regexp.MustCompile(`^v[0-9a-f]{24}$`)

// Put is Store.Put with an *Error that names the record.
func Put(ctx context.Context, store Store, ref v1.Ref, data []byte) error {
	if err := store.Put(ctx, ref, data); err != nil {
		return &Error{Op: "storing", Ref: ref, Err: err}
	}
	return nil
}

// PutOnce is Put for a record that may have been stored before.
func PutOnce(ctx context.Context, store Store, ref v1.Ref, data []byte) error {
	if err := Put(ctx, store, ref, data); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// Load fetches and decodes a record, and gives its length before compression. It checks that the
// record is the one that its name stands for. Its errors are *Error.
func Load(ctx context.Context, store Store, ref v1.Ref) (record *Record, size int, err error) {
	plain, err := LoadBytes(ctx, store, ref)
	if err != nil {
		return nil, 0, err
	}
	stored := &Record{}
	err = json.Unmarshal(plain, stored)
	id, isAttempt := AttemptID(ref)
	switch {
	case stored.Version > Version:
		return nil, 0, readError(ref, v1.ErrNewer)
	case err != nil:
		return nil, 0, corrupt(ref, err.Error())
	case isAttempt && (stored.Attempt == nil || stored.Attempt.ID != id):
		return nil, 0, corrupt(ref, "it does not hold that attempt")
	case valueName.MatchString(string(ref)) && valueRef(plain) != ref:
		return nil, 0, corrupt(ref, "its contents do not match its name")
	}
	return stored, len(plain), nil
}

// LoadBytes fetches a record as it was before compression, with the text that it shares. Its errors are *Error.
func LoadBytes(ctx context.Context, store Store, ref v1.Ref) ([]byte, error) {
	data, err := store.Get(ctx, ref)
	if err != nil {
		return nil, readError(ref, err)
	}
	return expand(ctx, store, ref, data)
}

// ReaderOf reads straight from a store.
func ReaderOf(ctx context.Context, store Store) Reader {
	return func(ref v1.Ref) (*Record, error) {
		record, _, err := Load(ctx, store, ref)
		return record, err
	}
}
