package object

import (
	"encoding/binary"
	"errors"
)

var errDelta = errors.New("a delta does not fit its base")

// applyDelta follows a delta: the sizes of the base and of the result, and then instructions
// that copy from the base or insert bytes.
func applyDelta(base, delta []byte) ([]byte, error) {
	baseSize, size, rest, err := deltaSizes(delta)
	switch {
	case err != nil:
		return nil, err
	case baseSize != uint64(len(base)):
		return nil, errDelta
	}
	result := make([]byte, 0, min(size, uint64(len(base)+len(delta))))
	for len(rest) > 0 {
		var part []byte
		part, rest = nextPart(base, rest)
		if len(part) == 0 || uint64(len(result)+len(part)) > size {
			return nil, errDelta
		}
		result = append(result, part...)
	}
	if uint64(len(result)) != size {
		return nil, errDelta
	}
	return result, nil
}

func deltaSizes(delta []byte) (base, result uint64, rest []byte, err error) {
	base, n := binary.Uvarint(delta)
	if n <= 0 {
		return 0, 0, nil, errDelta
	}
	result, m := binary.Uvarint(delta[n:])
	switch {
	case m <= 0:
		return 0, 0, nil, errDelta
	case result > MaxSize:
		return 0, 0, nil, ErrTooLarge
	}
	return base, result, delta[n+m:], nil
}

// nextPart returns the bytes that the first instruction adds, or none if it is not valid.
func nextPart(base, delta []byte) (part, rest []byte) {
	code, rest := delta[0], delta[1:]
	if code&0x80 == 0 {
		if int(code) > len(rest) {
			return nil, nil
		}
		return rest[:code], rest[code:]
	}
	// Each low bit says whether a byte follows: four of the offset, then three of the size.
	var fields uint64
	for bit := range 7 {
		if code&(1<<bit) == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		fields, rest = fields|uint64(rest[0])<<(8*bit), rest[1:]
	}
	offset, size := fields&0xffffffff, fields>>32
	if size == 0 {
		size = 0x10000
	}
	if offset+size > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+size], rest
}
