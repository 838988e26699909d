// Package blobs cuts data of any size into parts that are compressed, and named by their hashes.
// Each part travels in a request of its own, so nobody holds more than one in memory, no request
// is long, and a failure costs one part.
package blobs

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// PartSize is the most data that a part holds.
	PartSize = 4 << 20
	// MaxPart is the size of the largest stored part. Data that does not compress grows a little.
	MaxPart = PartSize + 4<<10
)

// Blob lists the parts of some data, in order.
type Blob []Part

// Part is a piece of a Blob. A run's parts are read like its records.
type Part struct {
	Ref v1.Ref `json:"ref"`
	// Size is the length before compression.
	Size int64 `json:"size"`
}

// Size is the length of the data.
func (b Blob) Size() (size int64) {
	for _, part := range b {
		size += part.Size
	}
	return size
}

// RefOf names a stored part.
func RefOf(stored []byte) v1.Ref {
	sum := sha256.Sum256(stored)
	return v1.Ref("b" + hex.EncodeToString(sum[:]))
}

var partName = regexp.MustCompile(`^b[0-9a-f]{64}$`)

// IsPart reports whether a name can be that of a part. One that comes from an agent may be anything.
func IsPart(ref v1.Ref) bool { return partName.MatchString(string(ref)) }
