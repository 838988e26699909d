package octomind

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// roles finds the roles that a workflow names, and puts them inline.
type roles struct {
	*foreign.Report
	workflow *foreign.Workflow
	opts     foreign.Options
	config   userConfig
	// nearDirs are the directories that come before Baton's configuration, and taps those after it.
	nearDirs, taps []string
	found          map[string]v1.AgentRoleSpec
	// untrusted has the directory of each role that only came with the workflow.
	untrusted map[string]string
	// stored is the user's store of inputs, which is read when one is first asked for.
	stored func() *source.Node
	// entries has the text that each key of the workflow's Secret stands for, and secrets has those of each role.
	entries map[string]string
	secrets map[string]map[string]v1.SecretSource
	// lacking gathers the tools that roles run without, at the first use of such a role.
	lacking struct {
		roles, tools []string
		at           *source.Node
	}
}

func newRoles(w *foreign.Workflow, path string, opts foreign.Options, report *foreign.Report) *roles {
	return &roles{
		Report: report, workflow: w, opts: opts, config: readUserConfig(opts, report),
		nearDirs: foreign.Distinct(foreign.Beside(path, "agents"), opts.InRoleDirs("agents")),
		taps:     inTaps(opts, "agents"),
		found:    map[string]v1.AgentRoleSpec{}, untrusted: map[string]string{},
		entries: map[string]string{}, secrets: map[string]map[string]v1.SecretSource{},
		stored: sync.OnceValue(func() *source.Node { return readStoredInputs(opts, report) }),
	}
}

// find looks a role up once. A built-in role stays a name, so that an AgentRole can replace it.
func (r *roles) find(name string, at *source.Node) {
	if _, done := r.found[name]; done || strings.TrimSpace(name) == "" {
		return
	}
	role, origin, inline := r.lookUp(name)
	if r.lacking.at == nil && len(r.lacking.roles) > 0 {
		r.lacking.at = at
	}
	if inline {
		role.Model = cmp.Or(role.Model, r.config.tapModels[name])
		r.workflow.AddRole(name, role, cmp.Or(origin, at))
	} else if builtIn, exists := compile.BuiltinRole(name); exists {
		role = builtIn
	} else if !r.opts.KeepMissingRoles {
		places := slices.Concat(r.nearDirs, r.config.dirs, r.taps)
		r.Add(foreign.MissingRole(at, name, places, slices.Sorted(maps.Keys(r.found))))
	}
	r.found[name] = role
}

func (r *roles) isInline(name string) bool {
	_, inline := r.workflow.Spec.Roles[name]
	return inline
}

// stepModel is the [taps] model of a role that is not inline, which its steps must carry.
func (r *roles) stepModel(name string) string {
	if r.isInline(name) {
		return ""
	}
	return r.config.tapModels[name]
}

func (r *roles) lookUp(name string) (role v1.AgentRoleSpec, origin *source.Node, found bool) {
	manifest := strings.Replace(name, ":", "/", 1) + ".toml"
	path := foreign.FindFile(r.nearDirs, manifest)
	if path == "" {
		if configured, ok := r.opts.ConfiguredRole(name); ok {
			return configured, nil, true
		}
		if table := r.config.roles[name]; table != nil {
			return r.role(name, table, nil), table, true
		}
		path = foreign.FindFile(r.taps, manifest)
		if path == "" {
			return role, nil, false
		}
	} else if r.isUntrusted(path, manifest) {
		r.untrusted[name] = filepath.Clean(strings.TrimSuffix(path, manifest))
	}
	root := readTOML(path, r.Report)
	tables := root.Get("roles").Members()
	if len(tables) > 0 {
		return r.role(name, tables[0], root), tables[0], true
	}
	if root != nil {
		r.Errorf(root, "the manifest of role %s has no [[roles]] table", source.Quote(name))
	}
	return role, nil, true
}

// roleTable is a [[roles]] entry of a manifest or of the user's configuration.
type roleTable struct {
	System      string   `json:"system"`
	Temperature *float64 `json:"temperature"`
	TopP        *float64 `json:"top_p"`
	TopK        int64    `json:"top_k"`
	MCP         access   `json:"mcp"`
}

// role converts a [[roles]] table. The manifest is nil for one of the user's configuration.
func (r *roles) role(name string, n, manifest *source.Node) v1.AgentRoleSpec {
	var table roleTable
	r.Decode(n, &table)
	role := v1.AgentRoleSpec{System: r.fillSystem(name, table.System, n), Model: modelName(n.Get("model")), Tools: []v1.Tool{}}
	settings := v1.ModelSettings{Temperature: table.Temperature, TopP: table.TopP}
	if table.TopK > 0 {
		settings.TopK = &table.TopK
	}
	if settings != (v1.ModelSettings{}) {
		role.Settings = &settings
	}
	if userValuePattern.MatchString(role.Model) {
		r.Add(n.Get("model").Warning("a placeholder in a model's name is not filled in", "give the step a model, or pass --model"))
	}
	var wanted []string
	role.MCPServers, wanted = r.servers(name, table.MCP, manifest)
	role.Secrets = r.secrets[name]
	for _, capability := range manifest.Get("capabilities").Members() {
		wanted = append(wanted, capability.Value())
	}
	if tools := r.opts.Grant(&role, wanted, toolsByName()); len(tools) > 0 {
		r.lacking.roles, r.lacking.tools = append(r.lacking.roles, name), foreign.Distinct(r.lacking.tools, tools)
	}
	return role
}

// forStep names a step's role. A step with capabilities of its own gets a copy that has them.
func (r *roles) forStep(nativeName string, s *step) string {
	name := s.leaf.Role
	role, at := r.found[name], s.node.Get("capabilities")
	r.Add(foreign.Lacking(at, "step "+source.Quote(s.name), r.opts.Grant(&role, s.leaf.Capabilities, toolsByName()))...)
	if reflect.DeepEqual(role, r.found[name]) {
		return name
	}
	if !r.isInline(name) {
		r.workflow.ClusterWarnings = source.Add(r.workflow.ClusterWarnings, at.Warning(
			"for its capabilities, step "+source.Quote(s.name)+" gets a copy of the built-in role "+source.Quote(name)+
				", which no AgentRole on the cluster replaces",
			"to start from an AgentRole, give it with --config"))
	}
	copyName := name + ":" + nativeName
	r.workflow.AddRole(copyName, role, at)
	return copyName
}
