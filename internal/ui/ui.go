// Package ui serves the pages of `baton ui`: static files from web, and the JSON that they ask for.
// Runs come from package client, and a draft lives in the page that edits it.
package ui

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/ui/diskfile"
	"baton.dev/baton/internal/ui/draft"
)

//go:embed web
var web embed.FS

// Client is the part of *client.Client that the pages use.
type Client interface {
	WatchList(ctx context.Context, place client.Place, report func(client.ListChange)) error
	ListArchived(ctx context.Context, ended string) (client.List, error)
	Workflows(ctx context.Context) ([]v1.Workflow, error)
	OpenWorkflow(ctx context.Context, namespace, name string) (workflow *v1.Workflow, mayStart bool, err error)
	SubmitOnce(ctx context.Context, workflow *v1.Workflow, spec v1.WorkflowRunSpec, key string) (client.Run, error)
	CostsIn(ctx context.Context, place client.Place, query client.CostQuery) (client.Costs, error)
	Quotas(ctx context.Context, place client.Place, configFile string) ([]v1.SpendQuota, error)
	Open(ctx context.Context, namespace, name string) (client.Run, error)
	Resume(ctx context.Context, run client.Run, options client.ResumeOptions) (client.Active, diag.List, error)
}

// Config is what one person's requests are answered from. In a cluster each session has its own, so
// a handler takes all it needs from here, and keeps nothing where another person's could find it.
type Config struct {
	// User is who has signed in to the pages in a cluster, and empty in `baton ui`. With a user, there
	// are no local runs, and no handler may touch a file or start a process.
	User string
	// Client acts as that person. In a cluster it covers the namespaces in which they have a role, and
	// each of its requests is authorized as it is made.
	Client Client
	// Background drives the local runs that a page lets go on.
	Background *client.Background
	// ConfigFile has the local quotas. It may be empty.
	ConfigFile string
	Editor     draft.Editor
	// File is the one that the builder edits in place. It and Rehearser may be nil, and are with a User.
	File      *diskfile.File
	Rehearser Rehearser
	// Token must come with every request for data to Handler.
	Token string
	Now   func() time.Time
}

type server struct {
	Config
}

// Handler serves the pages to a browser on this machine.
func Handler(config Config) http.Handler {
	return Guard(loopbackOrigin, Pages(requireToken(config.Token, API(config))))
}

// Pages serves the static files, which hold no data, and leaves /api/ to api.
func Pages(api http.Handler) *http.ServeMux {
	files, _ := fs.Sub(web, "web") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("/api/", api)
	mux.Handle("/", http.FileServerFS(files))
	return mux
}

// API answers one person's requests for data. Its caller has checked who that is.
func API(config Config) http.Handler {
	s := server{Config: config}
	api := http.NewServeMux()
	api.Handle("GET /api/session", reply(s.session))
	api.Handle("GET /api/runs", handler(s.streamList))
	api.Handle("GET /api/archive", reply(s.archive))
	api.Handle("GET /api/workflows", reply(s.listWorkflows))
	api.Handle("GET /api/workflows/{namespace}/{name}", reply(s.form))
	api.Handle("POST /api/workflows/{namespace}/{name}", reply(s.start))
	api.Handle("GET /api/spend/{place}", reply(s.spend))
	api.Handle("GET /api/quotas/{place}", reply(s.quotas))

	const run = "/api/run/{namespace}/{name}"
	api.Handle("GET "+run+"/events", handler(s.streamEvents))
	api.Handle("GET "+run+"/denied", s.onRun(sendDenials))
	api.Handle("GET "+run+"/results/{ref}", s.onRun(sendResult))
	api.Handle("GET "+run+"/results/{ref}/{part}", s.onRun(sendWhole))
	api.Handle("GET "+run+"/transcripts/{attempt}", s.onRun(sendTranscript))
	api.Handle("GET "+run+"/transcripts/{attempt}/all", s.onRun(sendWholeTranscript))
	api.Handle("GET "+run+"/artifacts", s.onRun(listArtifacts))
	api.Handle("GET "+run+"/artifacts/{attempt}", s.onRun(sendArtifact))
	api.Handle("GET "+run+"/diff", s.onRun(sendDiff))
	api.Handle("GET "+run+"/patch", s.onRun(sendPatch))
	api.Handle("POST "+run+"/{action}", s.onRun(s.act))

	s.routeBuilder(api)
	return api
}

type sessionView struct {
	User string `json:"user,omitempty"`
}

func (s server) session(*http.Request) (sessionView, error) { return sessionView{User: s.User}, nil }

// errBadRequest marks what the page should not have sent.
var errBadRequest = errors.New("bad request")

// handler reports its error as plain text, for the page to show.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); errors.Is(err, errBadRequest) {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err != nil {
		http.Error(w, client.Plain(err).Error(), http.StatusUnprocessableEntity)
	}
}

func reply[T any](answer func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(r)
		if err != nil {
			return err
		}
		return writeJSON(w, value)
	}
}

// localNamespace is the namespace in the address of a local run.
const localNamespace = "-"

func (s server) openRun(r *http.Request) (client.Run, error) {
	namespace := r.PathValue("namespace")
	if namespace == localNamespace {
		namespace = ""
	}
	return s.Client.Open(r.Context(), namespace, r.PathValue("name"))
}

func (s server) onRun(serve func(http.ResponseWriter, *http.Request, client.Run) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		run, err := s.openRun(r)
		if err != nil {
			return err
		}
		return serve(w, r, run)
	}
}

// list is what one place has. Warnings name what could not be read.
type list[T any] struct {
	Items    []T      `json:"items"`
	Warnings []string `json:"warnings,omitempty"`
}

func (l *list[T]) warn(warnings ...error) {
	for _, warning := range warnings {
		l.Warnings = append(l.Warnings, warning.Error())
	}
}

func placeOf(r *http.Request) client.Place { return client.Place(r.PathValue("place")) }

func writeJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

func readJSON(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}
