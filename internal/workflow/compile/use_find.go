package compile

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

// ErrUnchecked is what Options.Workflows says of a name that a cluster may know. It is an error only
// in a local run.
var ErrUnchecked = errors.New("no such workflow is found here")

// fileExtensions end what was meant as a path, although it could be the name of a Workflow.
var fileExtensions = []string{".yaml", ".yml", ".json", ".toml", ".md"}

// IsFile tells a relative path in uses from a name.
func IsFile(uses string) bool { return strings.HasPrefix(uses, "./") || strings.HasPrefix(uses, "../") }

// FileKey is the key in spec.workflows of a file that is named in the one with the key from. That
// is empty for the workflow which holds them.
func FileKey(from, file string) string {
	key := path.Join(path.Dir(from), file)
	if IsFile(key) {
		return key
	}
	return "./" + key
}

// NamedField starts the fields of the problems in a workflow that Options.Workflows has found.
func NamedField(name string) string { return "Workflow/" + name }

// usedWorkflow is what a uses stands for.
type usedWorkflow struct {
	// name is its key in the table, or else the name by which it was found.
	name string
	spec v1.WorkflowSpec
	size int
	// top tells it from all others.
	top diag.Site
	// table is the workflow that holds it in spec.workflows, if one does.
	table *compiler
}

// findWorkflow looks in this workflow's spec.workflows, then in those that hold this workflow, and
// then for a Workflow.
func (c *compiler) findWorkflow(at diag.Site, uses string) (usedWorkflow, bool) {
	key := uses
	if IsFile(uses) {
		key = FileKey("", uses)
	} else if len(validation.IsDNS1123Subdomain(uses)) > 0 {
		at.Errorf("is %q, which is neither a relative path nor the name of a Workflow", diag.Brief(uses)).
			Hint("start a path with ./ or ../; a name has lower-case letters, digits, \"-\" and \".\"")
		return usedWorkflow{}, false
	}
	for table := c; table != nil; table = table.call.used.table {
		if spec, held := table.spec.Workflows[key]; held {
			return decodeWorkflow(table, key, spec)
		}
		if table.call == nil {
			break
		}
		if IsFile(key) {
			key = FileKey(table.call.used.name, key)
		}
	}
	if !IsFile(uses) && slices.Contains(fileExtensions, path.Ext(uses)) {
		at.Errorf("is %q, and the path of a file must start with ./ or ../", diag.Brief(uses)).Hint("write ./" + diag.Brief(uses))
		return usedWorkflow{}, false
	}
	return c.lookUpWorkflow(at, uses, key)
}

func decodeWorkflow(table *compiler, key string, spec apiextensionsv1.JSON) (usedWorkflow, bool) {
	used := usedWorkflow{name: key, size: len(spec.Raw), top: table.top.Top(table.top.In("workflows").In(key).Field()), table: table}
	unknown, err := strictjson.UnmarshalStrict(spec.Raw, &used.spec)
	if err = errors.Join(append(unknown, err)...); err != nil {
		table.top.In("workflows").In(key).Errorf("is not the spec of a workflow: %s", diag.Brief(err.Error()))
	}
	return used, err == nil
}

func (c *compiler) lookUpWorkflow(at diag.Site, uses, key string) (usedWorkflow, bool) {
	used, err := usedWorkflow{name: uses, top: at.Top(NamedField(uses))}, ErrUnchecked
	if c.opts.Workflows != nil {
		used.spec, err = c.opts.Workflows(key)
	}
	switch unchecked := errors.Is(err, ErrUnchecked); {
	case unchecked && c.opts.Cluster: // The operator will check it.
	case unchecked && !c.opts.Local:
		at.Warnf("names %q, but %v", diag.Brief(uses), err).Hint("it must be there when the workflow runs")
	case err != nil:
		at.Errorf("names %q, but %v", diag.Brief(uses), err)
	default:
		encoded, _ := json.Marshal(used.spec) // It was decoded from JSON.
		used.size = len(encoded)
	}
	return used, err == nil
}
