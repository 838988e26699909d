package access

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archiveapi"
)

// right is what one review asks about.
type right struct {
	verb, group, resource, subresource string
	namespace, name                    string
}

func (r right) attributes() *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{
		Verb: r.verb, Group: r.group, Resource: r.resource, Subresource: r.subresource, Namespace: r.namespace, Name: r.name,
	}
}

func (r right) reads() bool { return r.verb == "get" || r.verb == "list" || r.verb == "watch" }

func (r right) streams() bool { return r.verb == "watch" || r.subresource == "log" }

// spansNamespaces is true for a list of a namespaced kind that names no namespace.
func (r right) spansNamespaces() bool {
	return r.namespace == "" && r.verb == "list" && r.resource != "spendquotas"
}

func (r right) in(namespace string) right {
	r.namespace = namespace
	return r
}

// withImplied adds what the archive asks of its own callers. It sees only the server's name, and so
// cannot ask that of the person.
func (r right) withImplied() []right {
	own := func(verb, resource, name string) right {
		return right{verb: verb, group: v1.GroupVersion.Group, resource: resource, namespace: r.namespace, name: name}
	}
	switch name, _ := archiveapi.SplitName(r.name); {
	case r.group != archiveapi.Group:
		return []right{r}
	case r.subresource == archiveapi.Records:
		return []right{r, own("get", "runrecords", "")}
	case r.verb == "get":
		return []right{r, own("get", "workflowruns", name), own("list", "decisions", "")}
	}
	return []right{r, own("list", "workflowruns", "")}
}

// passed lists the verbs that are ever passed on, by group and resource. The server's other rights,
// such as that to its sessions, are thus out of reach of every handler.
var passed = map[string][]string{
	"baton.dev/workflowruns":                 {"get", "list", "watch", "create", "patch"},
	"baton.dev/decisions":                    {"get", "list", "watch", "create"},
	"baton.dev/workflows":                    {"get", "list"},
	"baton.dev/runrecords":                   {"get"},
	"baton.dev/costreports":                  {"list"},
	"baton.dev/spendquotas":                  {"list"},
	"archive.baton.dev/archivedruns":         {"get", "list"},
	"archive.baton.dev/archivedruns/records": {"get"},
	"/pods":                                  {"list"},
	"/pods/log":                              {"get"},
}

// rightFor reads a request as the API server will. It refuses whatever the two might read differently.
func rightFor(request *http.Request) (right, error) {
	r, known := parsePath(request.URL.EscapedPath())
	query := request.URL.Query()
	switch watch := query["watch"]; {
	case request.Method == http.MethodPost && r.name == "":
		r.verb = "create"
	case request.Method == http.MethodPatch && r.name != "":
		r.verb = "patch"
	case request.Method != http.MethodGet:
	case watch == nil && r.name != "":
		r.verb = "get"
	case watch == nil:
		r.verb, r.name = "list", selectedName(query.Get("fieldSelector"))
	case slices.Equal(watch, []string{"true"}) && r.name == "":
		r.verb, r.name = "watch", selectedName(query.Get("fieldSelector"))
	}
	if !known || !slices.Contains(passed[strings.TrimSuffix(r.group+"/"+r.resource+"/"+r.subresource, "/")], r.verb) {
		return right{}, fmt.Errorf("the pages make no request such as %s %s", request.Method, request.URL.EscapedPath())
	}
	return r, nil
}

// parsePath reads /apis/GROUP/VERSION or /api/VERSION, and then [/namespaces/NAME]/RESOURCE[/NAME[/SUBRESOURCE]].
func parsePath(path string) (r right, known bool) {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	if slices.ContainsFunc(parts, func(part string) bool { return strings.Trim(part, ".") == "" || strings.Contains(part, "%") }) {
		return r, false
	}
	switch {
	case len(parts) > 2 && parts[0] == "api":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		r.group, parts = parts[1], parts[3:]
	default:
		return r, false
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		r.namespace, parts = parts[1], parts[2:]
	}
	padded := slices.Concat(parts, []string{"", ""})
	r.resource, r.name, r.subresource = padded[0], padded[1], padded[2]
	return r, len(parts) <= 3 || (len(parts) == 4 && r.subresource == archiveapi.Records)
}

// selectedName is the one name that a list is limited to, which a role with resourceNames allows.
func selectedName(selector string) string {
	parsed, err := fields.ParseSelector(selector)
	if err != nil {
		return ""
	}
	name, _ := parsed.RequiresExactMatch(metav1.ObjectNameField)
	return name
}
