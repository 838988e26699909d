package protocol

// Paths below the broker's URL, with the Secret as bearer token. Each is followed by a cache's full
// key, which is a SHA-256 in hex, and by CacheIndex or the name of a part.
const (
	// ReadCachePath answers with the file, or with 204 No Content if there is none.
	ReadCachePath = "/cache/read/"
	// WriteCachePath takes the file, from the attempt that saves the caches.
	WriteCachePath = "/cache/write/"
)

// CacheIndex is the file that lists a cache's parts. It is written last.
const CacheIndex = "index"

// EnvCacheState names the folder in which a run's agents keep what they know of its caches.
const EnvCacheState = "BATON_CACHE_STATE"

// PodCacheStateDir is that folder in a Pod. It is on the caches' volume.
const PodCacheStateDir = PodCredentialsDir + "/caches"

// Cache is a folder that lasts across runs.
type Cache struct {
	Dir      string   `json:"dir"`
	Key      string   `json:"key,omitempty"`
	KeyFiles []string `json:"keyFiles,omitempty"`
}

// SaveCaches stores the assignment's Caches.
type SaveCaches struct{}
