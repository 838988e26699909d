package runners

import "baton.dev/baton/internal/cluster/runstatus"

// roomForTranscript is that of runner.Config.
func (r *Registry) roomForTranscript(store *runstatus.Store) func(size int, apart bool) bool {
	return func(size int, apart bool) bool {
		fits := r.config.TranscriptRoom.Reserve(store.Run, store.Bytes(), runstatus.StoredSize(size))
		if fits && apart {
			store.Count(size)
		}
		return fits
	}
}
