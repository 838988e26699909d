package records

import (
	"crypto/sha256"
	"math/rand/v2"
	"sync"
)

// A chunk ends where the 64 bytes before say so. The same text is therefore cut in the same places
// wherever it stands in a record, into chunks of about 3 KiB.
const (
	minChunk, maxChunk = 1 << 10, 32 << 10
	// cutBits of a rolling hash are zero at the end of a chunk.
	cutBits = 11
)

// chunk is a range of a record's bytes, and a hash of them.
type chunk struct {
	start, length int
	sum           digest
}

type digest [16]byte

// byteHashes has a fixed random number for each byte.
var byteHashes = sync.OnceValue(func() (table [256]uint64) {
	random := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
})

func chunksOf(data []byte) (chunks []chunk) {
	table := byteHashes()
	for start := 0; start < len(data); {
		length := chunkLength(data[start:min(start+maxChunk, len(data))], &table)
		sum := sha256.Sum256(data[start : start+length])
		chunks = append(chunks, chunk{start, length, digest(sum[:len(digest{})])})
		start += length
	}
	return chunks
}

func chunkLength(data []byte, table *[256]uint64) int {
	var hash uint64
	for i := minChunk - 64; i < len(data); i++ {
		if hash = hash<<1 + table[data[i]]; hash>>(64-cutBits) == 0 && i >= minChunk {
			return i + 1
		}
	}
	return len(data)
}
