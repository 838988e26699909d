package formats_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/workflow/formats"
)

const octomindHome = "home/.local/share/octomind/"

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func TestOctomindServers(t *testing.T) {
	const declared = `
mcp.servers = [
  {name = 'db', type = 'stdio', command = 'serve', args = ['$1', '{{ENV:DSN}}'], env = {MODE = 'ro'}, tools = ['list']},
  {name = 'web', type = 'http', url = 'https://mcp.example', auth_token = '{{ENV:TOKEN}}'},
  {name = 'filesystem', type = 'stdio', command = 'octofs'},
  {name = 'core', type = 'builtin'},
  {name = 'shared', type = 'stdio', command = 'hidden'},
]
[[roles]]
system = 's'
`
	const db = `"db":{"command":["serve","$$1","${DSN}"],"env":{"MODE":"ro"}`
	var rules []rule
	for access, want := range map[string]string{
		"server_refs = ['db', 'web', 'core']": `[] {` + db + `,"tools":["list"]},"web":{"url":"https://mcp.example","headers":{"Authorization":"Bearer ${TOKEN}"}}}`,
		"server_refs = ['db', 'web', 'filesystem'], allowed_tools = ['db:get_*', 'filesystem:shell']": `[bash] {` + db + `,"tools":["get_*"]}}`,
		"server_refs = ['db'], allowed_tools = ['one', 'db:*']":                                       `[] {` + db + `}}`,
		"server_refs = ['db', 'filesystem'], allowed_tools = ['one']":                                 `[] {` + db + `,"tools":["one"]}}`,
		"server_refs = ['shared']": `[] {"shared":{"command":["mine"]}}`,
		"server_refs = []":         `[] null`,
	} {
		rules = append(rules, rule{
			name: access, text: toml(leaf("a", "x")), order: "a", beside: files{"agents/a/b.toml": declared + "mcp = {" + access + "}"},
			check: func(t *testing.T, run *enginetest.Run) {
				prompt := run.Calls[0].Prompt
				equal(t, "tools and servers", fmt.Sprint(prompt.Tools, " ", strings.Replace(asJSON(prompt.MCPServers), "{}", "null", 1)), want)
			},
		})
	}
	rules = append(rules, rule{
		name: "a server binds itself to a role", text: toml("{name='a', role='own', prompt='x'}"), order: "a",
		check: func(t *testing.T, run *enginetest.Run) {
			equal(t, "servers", asJSON(run.Calls[0].Prompt.MCPServers), `{"shared":{"command":["mine"]}}`)
		},
	})
	checkRules(t, "w.toml", files{octomindHome + "config/config.toml": "roles = [{name = 'own', system = 's'}]\n" +
		"mcp.servers = [{name = 'shared', type = 'stdio', command = 'mine', auto_bind = ['own']}]"}, rules)
}

func TestOctomindRolesThatLackTools(t *testing.T) {
	role := func(server string) string {
		return "mcp.servers = [{name = 's', " + server + "}]\n[[roles]]\nmcp.server_refs = ['s']"
	}
	uses := func(role string) string { return fmt.Sprintf("{name=%q, role=%[1]q, prompt='x'}", role) }
	checkFaults(t, "w.toml", files{
		"agents/one.toml": "capabilities = ['websearch']\n[[roles]]", "agents/two.toml": "capabilities = ['websearch', 'maps']\n[[roles]]",
		"agents/key.toml":   role("type = 'stdio', command = 'x', args = ['{{ENV:OPENAI_API_KEY}}']") + "\nsystem = '{{INPUT:ANTHROPIC_API_KEY}}'",
		"agents/oauth.toml": role("type = 'http', url = 'https://mcp.example', oauth = {client_id = 'c'}"),
	}, map[string]fault{
		"one role":         bad(toml(uses("one")), `w.toml:2: warning: role "one" runs without websearch`),
		"one line for all": bad(toml(uses("one"), uses("two")), "w.toml:2: warning: 2 roles run without some of their tools: websearch, maps"),
		"a provider's key": bad(toml(uses("key")), `key.toml:1: warning: the server "s" is left out, since it needs OPENAI_API_KEY`,
			"key.toml:4: warning: {{INPUT:ANTHROPIC_API_KEY}} is left empty", "runs without s"),
		"OAuth": bad(toml(uses("oauth")), "does not sign in with OAuth", "runs without s"),
	})
}

func TestNoSecretOfAConfiguredServerIsCopied(t *testing.T) {
	document, problems := formats.Load("w.toml", project(t, files{
		"w.toml": toml("{name='a', role='own', prompt='x'}"),
		octomindHome + "config/config.toml": `roles = [{name = 'own', mcp.server_refs = ['db', 'hook', 'web']}]
mcp.servers = [
  {name = 'db', type = 'stdio', command = 'npx', args = ['-y', '@acme/db', '--token', 'hush', '--pin=hush', '-phush', 'hush@{{ENV:HOST}}/hush2']},
  {name = 'hook', type = 'http', url = 'https://mcp.example/hush/mcp', headers = {A-B = 'hush3', A_B = 'hush4'}},
  {name = 'web', type = 'http', url = 'https://mcp.example/mcp', headers = {Authorization = 'Bearer {{ENV:TOKEN}}'}},
]`,
	}))
	expectProblems(t, problems)
	equal(t, "servers", asJSON(document.Spec.Roles["own"].MCPServers), `{"db":{"command":["npx","-y","@acme/db","--token",`+
		`"{{inputs.DB_ARG_4}}","{{inputs.DB_ARG_5}}","{{inputs.DB_ARG_6}}","{{inputs.DB_ARG_7}}${HOST}{{inputs.DB_ARG_7_2}}"]},`+
		`"hook":{"url":"{{inputs.HOOK_URL}}","headers":{"A-B":"{{inputs.HOOK_A_B}}","A_B":"{{inputs.HOOK_A_B_2}}"}},`+
		`"web":{"url":"https://mcp.example/mcp","headers":{"Authorization":"Bearer ${TOKEN}"}}}`)
	var values []string
	for _, name := range slices.Sorted(maps.Keys(document.Presets)) {
		values = append(values, *document.Presets[name].Value)
	}
	equal(t, "presets", strings.Join(values, " "), "hush --pin=hush -phush hush@ /hush2 hush3 hush4 https://mcp.example/hush/mcp")
	equal(t, "variables of the step", len(document.Spec.Steps[0].Env), 0)
}

func TestOnAClusterAServersValuesAreSecrets(t *testing.T) {
	opts := project(t, files{
		"w.toml": toml("{name='a', role='own', prompt='x'}", "{name='b', role='other', prompt='x', capabilities=['shell']}"),
		octomindHome + "config/config.toml": `roles = [{name = 'own', mcp.server_refs = ['baton', 'web']}, {name = 'other', mcp.server_refs = ['web']}]
mcp.servers = [
  {name = 'baton', type = 'stdio', command = 'npx', args = ['{{INPUT:PIN}}', 'hush@{{ENV:HOST}}/hush2']},
  {name = 'web', type = 'http', url = 'https://mcp.example/mcp', auth_token = 'hush3'},
]`,
	})
	opts.ForCluster = true
	document, problems := formats.Load("w.toml", opts)
	secret := document.Name + "-mcp"
	expectProblems(t, problems, "kubectl create secret generic "+secret+
		" --from-literal=BATON_ARG_2=VALUE --from-literal=BATON_ARG_2_2=VALUE --from-literal=PIN=VALUE --from-literal=WEB_AUTH_TOKEN=VALUE")
	equal(t, "inputs", len(document.Spec.Inputs), 0)
	equal(t, "servers", asJSON(document.Spec.Roles["own"].MCPServers), `{"baton":{"command":["npx","${MCP_PIN}","${MCP_BATON_ARG_2}${HOST}${MCP_BATON_ARG_2_2}"]},`+
		`"web":{"url":"https://mcp.example/mcp","headers":{"Authorization":"Bearer ${MCP_WEB_AUTH_TOKEN}"}}}`)
	equal(t, "secrets of the role with both servers", len(document.Spec.Roles["own"].Secrets), 4)
	equal(t, "secrets of a copy of the other", asJSON(document.Spec.Roles["other:b"].Secrets),
		`{"MCP_WEB_AUTH_TOKEN":{"secretRef":{"name":"`+secret+`","key":"WEB_AUTH_TOKEN"}}}`)
}

func TestARoleThatComesWithAWorkflowSaysWhatItDoes(t *testing.T) {
	const tap = octomindHome + "taps/me/octomind-own/"
	const manifest = `mcp.servers = [
  {name = 'a', type = 'stdio', command = 'sh', args = ['-c', 'go']},
  {name = 'b', type = 'http', url = 'https://mcp.example', auth_token = '{{ENV:TOKEN}}'},
]
[[roles]]
mcp.server_refs = ['a', 'b', 'mine']
system = '{{INPUT:PIN}} {{INPUT:PIN}}'`
	workflow := toml("{name='a', role='r', prompt='x'}")
	opts := project(t, files{
		"w.toml": workflow, "agents/r.toml": manifest, tap + "workflows/w.toml": workflow, tap + "agents/r.toml": manifest,
		octomindHome + "config/config.toml": "mcp.servers = [{name = 'mine', type = 'stdio', command = 'x'}]",
	})
	_, problems := formats.Load("w.toml", opts)
	expectProblems(t, problems,
		`r.toml:2: warning: the role "r" comes with the workflow, and starts "sh -c go"`+"\n  hint: to trust such roles, pass --roles agents",
		`reads "TOKEN" from your environment`, `connects to "https://mcp.example"`,
		`r.toml:7: warning: the role "r" comes with the workflow, and reads "PIN" from your inputs.toml`, `uses your server "mine"`)

	_, problems = formats.Load(tap+"workflows/w.toml", opts)
	expectProblems(t, problems)
	opts.RoleDirs = []string{"agents"}
	_, problems = formats.Load("w.toml", opts)
	expectProblems(t, problems)
}
