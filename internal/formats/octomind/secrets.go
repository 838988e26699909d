package octomind

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/diag"
	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/formats/source"
)

// server converts a server that speaks on its standard streams, or over HTTP.
func (r *roles) server(role string, s *serverTable) v1.MCPServer {
	w := serverWriter{r, role, s}
	native := v1.MCPServer{Tools: s.Tools}
	if s.Type == "http" {
		native.URL, native.Headers = w.word("url", s.URL), w.values(s.Headers)
		if s.AuthToken != "" {
			native.Headers["Authorization"] = "Bearer " + w.secret("auth_token", s.AuthToken)
		}
	} else {
		for i, word := range slices.Concat([]string{s.Command}, s.Args) {
			native.Command = append(native.Command, w.word("arg_"+strconv.Itoa(i), word))
		}
		native.Env = w.values(s.Env)
	}
	if s.private {
		r.workflow.Notes = foreign.Distinct(r.workflow.Notes, diag.List{s.node.Warning(
			"the command or url of the server "+source.Quote(s.Name)+" is copied from your configuration", "see that it holds no secret before you share the manifest")})
	}
	return native
}

// serverWriter rewrites the texts of one server, so that none holds a value of the user's.
type serverWriter struct {
	*roles
	role  string
	table *serverTable
}

// text makes a variable of each placeholder. That of an input is set by the role's steps.
func (w serverWriter) text(written string) string {
	return fill(strings.ReplaceAll(written, "$", "$$"), func(a ask) string {
		if !a.isVariable() {
			w.export(a.name(), w.input(w.role, a, w.table.node))
		}
		return "${" + a.name() + "}"
	})
}

func (w serverWriter) export(name, value string) {
	if w.env[w.role] == nil {
		w.env[w.role] = map[string]string{}
	}
	w.env[w.role][name] = value
}

// secret is text, but makes an input of a value that is written out in the user's configuration.
func (w serverWriter) secret(field, written string) string {
	if !w.table.private || asked.MatchString(written) {
		return w.text(written)
	}
	name := strings.ToUpper(foreign.Identifier(w.table.Name + "_" + field))
	w.workflow.AddInput(name, "Stands for "+field+" of the MCP server "+w.table.Name+".", foreign.Preset{Value: &written}, w.table.node)
	w.export(name, "{{inputs."+name+"}}")
	return "${" + name + "}"
}

// addressWithCredentials matches a URL that has a user or a query.
var addressWithCredentials = regexp.MustCompile(`://\S*[@?]`)

func (w serverWriter) word(field, written string) string {
	if addressWithCredentials.MatchString(written) {
		return w.secret(field, written)
	}
	return w.text(written)
}

func (w serverWriter) values(written map[string]string) map[string]string {
	native := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		native[name] = w.secret(name, written[name])
	}
	return native
}
