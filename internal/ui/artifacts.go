package ui

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
)

const artifactsShown = 1000

type artifactsView struct {
	Files    []client.Artifact `json:"files"`
	Unlisted int               `json:"unlisted,omitempty"`
}

// listArtifacts sends those of the attempt or the step that the query names, or else the run's.
func listArtifacts(w http.ResponseWriter, r *http.Request, run client.Run) (err error) {
	var all []client.Artifact
	if query := r.URL.Query(); query.Has("attempt") {
		all, err = attemptArtifacts(r, run, query.Get("attempt"))
	} else {
		all, err = client.Artifacts(r.Context(), run, v1.Path(query.Get("step")))
	}
	if err != nil {
		return err
	}
	shown := append([]client.Artifact{}, all[:min(len(all), artifactsShown)]...)
	return writeJSON(w, artifactsView{Files: shown, Unlisted: len(all) - len(shown)})
}

func attemptArtifacts(r *http.Request, run client.Run, attempt string) ([]client.Artifact, error) {
	id, err := parseAttempt(attempt)
	if err != nil {
		return nil, err
	}
	return client.AttemptArtifacts(r.Context(), run, id)
}

// sendArtifact sends a file only as a download, since a step chose its contents.
func sendArtifact(w http.ResponseWriter, r *http.Request, run client.Run) error {
	all, err := attemptArtifacts(r, run, r.PathValue("attempt"))
	if err != nil {
		return err
	}
	wanted := r.URL.Query().Get("path")
	at := slices.IndexFunc(all, func(artifact client.Artifact) bool { return artifact.Path == wanted })
	if at < 0 {
		return fmt.Errorf("attempt %s has no artifact %q", r.PathValue("attempt"), wanted)
	} else if why := all[at].Missing; why != "" {
		return fmt.Errorf("%q was not kept: %s", wanted, why)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(wanted)}))
	w.Header().Set("Content-Length", strconv.FormatInt(all[at].Size, 10))
	sent, err := io.Copy(w, client.ReadArtifact(r.Context(), run, all[at]))
	if err != nil && sent > 0 {
		panic(http.ErrAbortHandler) // A download that is cut short must not look whole.
	}
	return err
}
