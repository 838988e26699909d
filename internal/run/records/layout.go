package records

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"

	v1 "baton.dev/baton/api/v1alpha1"
)

// A record that shares text is stored as sharedMark, a line with its layout, and the bytes that are
// its own. All the bytes of any other record are its own.
const sharedMark = "\x00"

// layout says how to put a record together.
type layout struct {
	Pieces []piece `json:"pieces"`
	// Checksum is the CRC-32 of the whole.
	Checksum uint32 `json:"checksum"`
}

// piece is a range of a record's own bytes, so following it never leads to a further record.
type piece struct {
	// From is empty for the record itself.
	From   v1.Ref `json:"from,omitempty"`
	Start  int    `json:"start"`
	Length int    `json:"length"`
}

func (l *layout) add(next piece) {
	if n := len(l.Pieces); n > 0 {
		if last := &l.Pieces[n-1]; last.From == next.From && last.Start+last.Length == next.Start {
			last.Length += next.Length
			return
		}
	}
	l.Pieces = append(l.Pieces, next)
}

func (l *layout) pack(own []byte) []byte {
	line, _ := json.Marshal(l) // It holds only strings and numbers.
	return encoder().EncodeAll(bytes.Join([][]byte{[]byte(sharedMark), line, []byte("\n"), own}, nil), nil)
}

// unpack gives a nil layout for a record that shares nothing.
func unpack(data []byte) (l *layout, own []byte, err error) {
	plain, err := decoder().DecodeAll(data, nil)
	rest, shares := bytes.CutPrefix(plain, []byte(sharedMark))
	if err != nil || !shares {
		return nil, plain, err
	}
	line, own, _ := bytes.Cut(rest, []byte("\n"))
	l = &layout{}
	return l, own, json.Unmarshal(line, l)
}

// expand gives all the bytes of a stored record, with those that other records of the store hold for it.
func expand(ctx context.Context, store Store, ref v1.Ref, data []byte) ([]byte, error) {
	l, own, err := unpack(data)
	if err != nil {
		return nil, corrupt(ref, err.Error())
	}
	if l == nil {
		return own, nil
	}
	held, parts := map[v1.Ref][]byte{"": own}, make([][]byte, len(l.Pieces))
	for i, p := range l.Pieces {
		if _, fetched := held[p.From]; !fetched {
			if held[p.From], err = ownBytes(ctx, store, p.From); IsLost(err) {
				return nil, corrupt(ref, fmt.Sprintf("it shares text with record %s, which is missing or damaged", p.From))
			} else if err != nil {
				return nil, readError(ref, err)
			}
		}
		from := held[p.From]
		if p.Start < 0 || p.Length < 0 || p.Length > len(from)-p.Start {
			return nil, corrupt(ref, mismatch)
		}
		parts[i] = from[p.Start : p.Start+p.Length]
	}
	whole := bytes.Join(parts, nil)
	if crc32.ChecksumIEEE(whole) != l.Checksum {
		return nil, corrupt(ref, mismatch)
	}
	return whole, nil
}

const mismatch = "the text that it shares with other records has changed"

func ownBytes(ctx context.Context, store Store, ref v1.Ref) ([]byte, error) {
	data, err := store.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	_, own, err := unpack(data)
	if err != nil {
		return nil, ErrCorrupt
	}
	return own, nil
}
