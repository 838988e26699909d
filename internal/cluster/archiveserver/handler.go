package archiveserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/archiveapi"
)

const (
	maxLimit = 500
	// lookupTimeout keeps a bucket that hangs from holding up a command that lists runs.
	lookupTimeout = 10 * time.Second
)

var period = regexp.MustCompile(`^(\d{4}(-\d\d){0,2})?$`)

// discovery has neither delete nor watch, so the namespace controller and the garbage collector ask for nothing more.
var discovery = metav1.APIResourceList{
	TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: archiveapi.GroupVersion,
	APIResources: []metav1.APIResource{
		{Name: archiveapi.Resource, SingularName: "archivedrun", Kind: archiveapi.Kind, Namespaced: true, Verbs: []string{"get", "list"}},
		{Name: archiveapi.Resource + "/" + archiveapi.Records, Kind: archiveapi.Kind, Namespaced: true, Verbs: []string{"get"}},
	},
}

func (s *Server) handler() http.Handler {
	const runs = "GET " + archiveapi.Path + "/namespaces/{namespace}/" + archiveapi.Resource
	mux := http.NewServeMux()
	// No namespace can be deleted while discovery fails, so it needs neither the bucket nor a caller's name.
	mux.HandleFunc("GET "+archiveapi.Path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, discovery) })
	mux.Handle("GET "+archiveapi.Path+"/"+archiveapi.Resource, withStatus(s.list))
	mux.Handle(runs, withStatus(s.list))
	mux.Handle(runs+"/{name}", withStatus(s.get))
	mux.Handle(runs+"/{name}/"+archiveapi.Records+"/{ref}", withStatus(s.record))
	return mux
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) error {
	if err := s.Access.require(r, "list", "workflowruns", ""); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), lookupTimeout)
	defer cancel()
	params := r.URL.Query()
	query := archive.Query{
		Namespace: r.PathValue("namespace"), Ended: params.Get(archiveapi.ParamEnded), After: params.Get("continue"), Limit: maxLimit,
		Skip: func(id archive.ID) bool { return s.Archive.InCluster(ctx, id) },
	}
	if limit, _ := strconv.Atoi(params.Get("limit")); limit > 0 {
		query.Limit = min(limit, maxLimit)
	}
	switch {
	case !period.MatchString(query.Ended):
		return apierrors.NewBadRequest(archiveapi.ParamEnded + " must be a month or a day, such as 2027-01 or 2027-01-04")
	case params.Get("watch") != "" || params.Get("labelSelector") != "" || params.Get("fieldSelector") != "":
		return apierrors.NewBadRequest("the archive has no watches and no selectors")
	case query.Namespace != "" && len(validation.IsDNS1123Label(query.Namespace)) > 0:
		return archive.ErrNotFound
	}
	list, err := s.Archive.List(ctx, query)
	if err == nil {
		list.TypeMeta = metav1.TypeMeta{APIVersion: archiveapi.GroupVersion, Kind: archiveapi.Kind + "List"}
		reply(w, http.StatusOK, list)
	}
	return err
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) error {
	id, valid := idOf(r)
	if err := s.Access.require(r, "get", "workflowruns", id.Name); err != nil {
		return err
	}
	if !valid {
		return archive.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(r.Context(), lookupTimeout)
	defer cancel()
	run, err := s.Archive.Run(ctx, id)
	if err != nil {
		return err
	}
	if err := s.Access.require(r, "list", "decisions", ""); apierrors.IsForbidden(err) {
		run.Decisions = nil
	} else if err != nil {
		return err
	}
	reply(w, http.StatusOK, run)
	return nil
}

func (s *Server) record(w http.ResponseWriter, r *http.Request) error {
	if err := s.Access.require(r, "get", "runrecords", ""); err != nil {
		return err
	}
	ref := r.PathValue("ref")
	if len(validation.IsDNS1123Subdomain(ref)) > 0 {
		return archive.ErrNotFound
	}
	return s.stream(w, r, archive.RecordFile(v1.Ref(ref)))
}

// stream sends a file of a run's folder, or a range of it, and holds none of it in memory.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, file string) error {
	id, valid := idOf(r)
	if !valid {
		return archive.ErrNotFound
	}
	id, err := s.Archive.Resolve(r.Context(), id)
	if err != nil {
		return err
	}
	content, err := s.Archive.Open(r.Context(), id, file)
	if err != nil {
		return err
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// idOf reads the path. Only valid names may become a part of a key.
func idOf(r *http.Request) (id archive.ID, valid bool) {
	id.Namespace = r.PathValue("namespace")
	id.Name, id.Origin = archiveapi.SplitName(r.PathValue("name"))
	return id, len(validation.IsDNS1123Label(id.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(id.Name)) == 0 &&
		(id.Origin == "" || len(validation.IsDNS1123Label(string(id.Origin))) == 0)
}

// withStatus sends an error as the API server would.
func withStatus(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handle(w, r)
		failure, isStatus := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			return
		case errors.Is(err, archive.ErrNotFound):
			failure = apierrors.NewNotFound(schema.GroupResource{Group: archiveapi.Group, Resource: archiveapi.Resource}, r.PathValue("name"))
		case !isStatus:
			failure = apierrors.NewServiceUnavailable(err.Error())
		}
		status := failure.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		reply(w, int(status.Code), status)
	}
}

func reply(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // The caller has gone.
}
