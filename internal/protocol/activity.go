package protocol

import (
	"bufio"
	"encoding/json"
	"io"
)

// ReadActivity passes on each Activity in what an agent prints, and skips all other lines. It
// reads to the end, so that the agent is never held up.
func ReadActivity(output io.Reader, yield func(Activity)) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var activity Activity
		if json.Unmarshal(lines.Bytes(), &activity) == nil && activity.N > 0 {
			yield(activity)
		}
	}
	_, _ = io.Copy(io.Discard, output)
}
