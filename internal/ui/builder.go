package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"baton.dev/baton/config/schema"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/ui/diskfile"
	"baton.dev/baton/internal/ui/draft"
)

// Rehearsal is a run of a draft, in which a script answers for every model.
type Rehearsal struct {
	// Path is that of the draft's file, or only a name if it has none.
	Path   string                          `json:"-"`
	Text   string                          `json:"text"`
	Script string                          `json:"script"`
	Input  string                          `json:"input"`
	Inputs map[string]apiextensionsv1.JSON `json:"inputs"`
}

// Rehearser starts rehearsals. The Config's Client must find their runs.
type Rehearser interface {
	Rehearse(ctx context.Context, rehearsal Rehearsal) (client.Active, error)
}

func (s server) routeBuilder(api *http.ServeMux) {
	api.Handle("GET /api/builder/examples", reply(examples))
	api.Handle("GET /api/builder/schema", handler(sendSchema))
	api.Handle("POST /api/builder/edit", reply(s.edit))
	api.Handle("GET /api/builder/file", reply(s.readFile))
	api.Handle("POST /api/builder/file", reply(s.saveFile))
	api.Handle("POST /api/builder/rehearse", handler(s.rehearse))
}

func examples(*http.Request) ([]draft.Example, error) { return draft.Examples(), nil }

func sendSchema(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := w.Write(schema.JSON)
	return err
}

// isOpened checks the path that a page has for its draft, which may be from an earlier start of the
// server. A path from a page is only ever compared, so no other file can be reached.
func (s server) isOpened(path string) bool { return s.File != nil && path == s.File.Path() }

// dirOf is the folder of a draft's file, or "".
func (s server) dirOf(path string) string {
	if !s.isOpened(path) {
		return ""
	}
	return filepath.Dir(s.File.Path())
}

func (s server) edit(r *http.Request) (*draft.Result, error) {
	var request struct {
		draft.Request
		File string `json:"file"`
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	request.Dir = s.dirOf(request.File)
	return s.Editor.Edit(request.Request), nil
}

type fileView struct {
	Path string `json:"path"`
	Name string `json:"name"`
	diskfile.Content
}

// readFile gives nil if no file was opened.
func (s server) readFile(*http.Request) (view *fileView, err error) {
	if s.File != nil {
		view = &fileView{Path: s.File.Path(), Name: filepath.Base(s.File.Path())}
		view.Content, err = s.File.Read()
	}
	return view, err
}

type savedView struct {
	// Version is missing if the file has changed on disk, and was left as it is.
	Version string `json:"version,omitempty"`
}

// saveFile takes the new data, and the version that it replaces.
func (s server) saveFile(r *http.Request) (savedView, error) {
	var request fileView
	if err := readJSON(r, &request); err != nil {
		return savedView{}, err
	}
	if !s.isOpened(request.Path) {
		return savedView{}, fmt.Errorf("this server has not opened %s: download the draft instead", request.Path)
	}
	version, err := s.File.Save(request.Data, request.Version)
	if errors.Is(err, diskfile.ErrChanged) {
		return savedView{}, nil
	}
	return savedView{Version: version}, err
}

func (s server) rehearse(w http.ResponseWriter, r *http.Request) error {
	if s.Rehearser == nil {
		return errors.New("a rehearsal runs commands, so it needs `baton ui` on your own machine")
	}
	var request struct {
		Rehearsal
		Name string `json:"name"`
		File string `json:"file"`
	}
	if err := readJSON(r, &request); err != nil {
		return err
	}
	request.Path = filepath.Join(s.dirOf(request.File), filepath.Base(request.Name))
	run, err := s.Background.Drive(func() (client.Active, error) { return s.Rehearser.Rehearse(r.Context(), request.Rehearsal) })
	if err != nil {
		return err
	}
	return writeJSON(w, viewOf(run))
}
