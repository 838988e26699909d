package cli

import (
	"context"
	"encoding/json"
	"errors"

	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
)

func printTranscript(ctx context.Context, out term.Output, run client.Run, step, format string) error {
	if format == formatJSONL {
		encoder := json.NewEncoder(out.Data())
		encoder.SetEscapeHTML(false)
		return client.ReadTranscript(ctx, run, step, func(entry client.TranscriptEntry) error { return encoder.Encode(entry) })
	}
	shown := display.NewTranscript(out)
	return errors.Join(client.ReadTranscript(ctx, run, step, shown.Add), shown.Flush())
}
