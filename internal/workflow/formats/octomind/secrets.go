package octomind

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// server converts a server that speaks on its standard streams, or over HTTP.
func (r *roles) server(role string, s *serverTable) v1.MCPServer {
	w := serverWriter{r, role, s}
	native := v1.MCPServer{Tools: s.Tools}
	if s.Type == "http" {
		native.URL, native.Headers = w.text("url", s.URL), w.values(s.Headers)
		if s.AuthToken != "" {
			native.Headers["Authorization"] = "Bearer " + w.text("auth_token", s.AuthToken)
		}
	} else {
		native.Command, native.Env = []string{fill(s.Command, escapeDollars, w.placeholder)}, w.values(s.Env)
		for i, word := range s.Args {
			native.Command = append(native.Command, w.text("arg_"+strconv.Itoa(i+1), word))
		}
	}
	switch {
	case s.private:
		r.warnIfUntrusted(role, s.node, "uses your server "+source.Quote(s.Name))
	case s.Type == "http":
		r.warnIfUntrusted(role, s.node, "connects to "+source.Quote(s.URL))
	default:
		r.warnIfUntrusted(role, s.node, "starts "+source.Quote(strings.Join(slices.Concat([]string{s.Command}, s.Args), " ")))
	}
	return native
}

// serverWriter rewrites the texts of one server, so that none holds a value of the user's.
type serverWriter struct {
	*roles
	role  string
	table *serverTable
}

// public matches the texts of a user's server that are plainly no secret. Any other might be one.
var public = regexp.MustCompile(`^(` + strings.Join([]string{
	`[ :/=@?&,.]?|Bearer `,
	`-[A-Za-z]|--[a-z][a-z-]*=?`,                       // an option, without its value
	`(@[a-z-]+/[a-z-]+|[a-z-]*mcp[a-z-]*)(@latest)?`,   // a package
	`[\w./~-]+\.(py|js|mjs|ts|sh)`,                     // a script
	`https?://[a-z0-9.-]+(:\d+)?(/v\d)?(/mcp|/sse)?/?`, // an address that says only where the server is
}, "|") + `)$`)

// text makes an input or a secret of whatever the user's configuration writes out, unless it is public.
func (w serverWriter) text(field, written string) string {
	return fill(written, func(literal string) string {
		if !w.table.private || public.MatchString(literal) {
			return escapeDollars(literal)
		}
		return w.secret(field, literal)
	}, w.placeholder)
}

func escapeDollars(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (w serverWriter) placeholder(a userValue) string {
	if !a.isVariable() && !w.opts.ForCluster {
		return w.input(w.role, a, w.table.node)
	}
	w.warnOfRead(w.role, a, w.table.node)
	if a.isVariable() {
		return "${" + a.name() + "}"
	}
	return w.fromSecret(a.name(), a.String())
}

// secret declares an input for a value, under a name that no other value has.
func (w serverWriter) secret(field, value string) string {
	base := strings.ToUpper(foreign.Identifier(w.table.Name + "_" + field))
	if w.opts.ForCluster {
		return w.fromSecret(base, value)
	}
	for name, n := base, 2; ; name, n = base+"_"+strconv.Itoa(n), n+1 {
		w.workflow.AddInput(name, "Stands for "+field+" of the MCP server "+w.table.Name+".", foreign.Preset{Value: &value}, w.table.node)
		if held := w.workflow.Presets[name].Value; held != nil && *held == value {
			return "{{inputs." + name + "}}"
		}
	}
}

// fromSecret gives a text an entry of the workflow's Secret, under a key that no other text has.
func (w serverWriter) fromSecret(base, text string) string {
	key := base
	for n := 2; w.entries[key] != "" && w.entries[key] != text; n++ {
		key = base + "_" + strconv.Itoa(n)
	}
	w.entries[key] = text
	// The prefix keeps it apart from Baton's variables, the providers' keys and those that a server names.
	variable := "MCP_" + key
	if w.secrets[w.role] == nil {
		w.secrets[w.role] = map[string]v1.SecretSource{}
	}
	w.secrets[w.role][variable] = v1.SecretSource{SecretRef: &v1.SecretKeyRef{Name: w.secretName(), Key: key}}
	return "${" + variable + "}"
}

func (r *roles) secretName() string { return r.workflow.Name + "-mcp" }

// askForSecret says what the user must put into the workflow's Secret.
func (r *roles) askForSecret() {
	if len(r.entries) == 0 {
		return
	}
	command := []string{"kubectl create secret generic", r.secretName()}
	for _, key := range slices.Sorted(maps.Keys(r.entries)) {
		command = append(command, "--from-literal="+key+"=VALUE")
	}
	r.Add(r.workflow.Origin.Warning("on a cluster, the MCP servers take your settings from the Secret "+r.secretName(), "create it with: "+strings.Join(command, " ")))
}

func (w serverWriter) values(written map[string]string) map[string]string {
	native := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		native[name] = w.text(name, written[name])
	}
	return native
}
