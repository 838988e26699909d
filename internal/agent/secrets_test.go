package agent_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/marker"
)

// holding returns the variables by which an agent gets a secret.
func holding(name, value string) []string {
	return []string{name + "=" + value, protocol.EnvSecretPrefix + name + "=" + value}
}

// holdingAlone is holding for a Pod whose Secret, ONE, the run's other Pods do not have.
func holdingAlone(value string) []string {
	return append(holding("ONE", value), protocol.EnvSecretsID+"=one")
}

// allThatLeft runs an attempt, and returns its result, and that together with its log and its requests.
func (r *fixture) allThatLeft(a protocol.Assignment) (protocol.Result, string) {
	r.t.Helper()
	w := r.start(a)
	result := w.wait()
	all, err := json.Marshal(result)
	r.Expect(err).NotTo(HaveOccurred())
	return result, fmt.Sprint(string(all), &w.stdout, &w.stderr, r.sent())
}

// usingTools is a script whose model makes some calls, given as pairs of a tool and its arguments.
func usingTools(answer string, calls ...any) string {
	var tools []any
	for i := 0; i < len(calls); i += 2 {
		tools = append(tools, map[string]any{"name": calls[i], "args": calls[i+1]})
	}
	script, _ := json.Marshal(map[string]any{"default": map[string]any{"turns": []any{map[string]any{"tools": tools}, map[string]any{"text": answer}}}})
	return string(script)
}

type args = map[string]any

func TestACommandsSecretsAreMasked(t *testing.T) {
	t.Parallel()
	r, values, volume := newFixture(t), marker.New("declared", "file", "rotated", "cloud", "plain"), t.TempDir()
	r.sh(`cd ` + volume + `; mkdir ..1 ..2; ln -s ..1 ..data; ln -s ..data/key key
		echo '` + values["file"] + `' >..1/key; echo '` + values["rotated"] + `' >..2/key; echo '` + values["cloud"] + `' >"$HOME/token"`)
	r.env = append(append(r.env, holding("ONE", values["declared"])...), "PLAIN="+values["plain"], protocol.EnvSecretPaths+"="+volume,
		"CLOUD_TOKEN_FILE="+strings.TrimSpace(r.sh(`echo "$HOME/token"`)))
	a := command(marker.Show + `show "$ONE"; show "$PLAIN"; cat "$CLOUD_TOKEN_FILE"; cd ` + volume + `; show "$(cat key)" >&2
		ln -sfn ..2 ..data; show "$(cat key)"; set -x; echo "` + strings.Repeat("x", 170) + `$ONE" >&2; false`)
	a.Command.KeepConversation = true

	result, all := r.allThatLeft(a)

	r.Expect(result).To(failWith(v1.ReasonCommandFailed, "xx[masked:ONE]"))
	r.Expect(values.In(all)).To(ConsistOf("plain"))
	r.Expect(values.Count("plain", result.Output)).To(Equal(marker.Ways))
}

func TestARenewedTokenIsMasked(t *testing.T) {
	t.Parallel()
	r, values, volume := newFixture(t), marker.New("old", "new"), t.TempDir()
	r.sh(`cd ` + volume + `; mkdir ..1 ..2; ln -s ..1 ..data; ln -s ..data/token token
		echo '` + values["old"] + `' >..1/token; echo '` + values["new"] + `' >..2/token`)
	r.env = append(r.env, protocol.EnvSecretPaths+"="+filepath.Join(volume, "token"))
	output := r.succeed(command(`cd ` + volume + `; cat token; ln -sfn ..2 ..data; cat token`)).Output
	r.Expect(output).To(MatchRegexp(`^(\[masked:\S+/token\]\n){2}$`))
}

func TestAModelsSecretsAreMasked(t *testing.T) {
	onEachProtocol(t, func(r *fixture, kind v1.Protocol) {
		values := marker.New("secret", "plain")
		secret := values["secret"]
		r.env = append(append(r.env, holding("ONE", secret)...), "PLAIN="+values["plain"])
		r.write("long", strings.Repeat("x", 1975)+secret+"\n")
		r.answer(usingTools(secret+" "+base64.StdEncoding.EncodeToString([]byte(secret)),
			"bash", args{"command": marker.Show + `show "$ONE"; show "$PLAIN"`},
			"bash", args{"command": `printf '%14975s%s%30000s' '' "$ONE" ''`},
			"bash", args{"command": "false " + strings.Repeat("x", 170) + "'" + secret + "'"},
			"read", args{"path": "long"},
			"grep", args{"pattern": "made-up"},
		))

		result, all := r.allThatLeft(keep(prompt(kind, "Use "+secret)))

		r.Expect(result.Output).To(HavePrefix("[masked:ONE] [masked:ONE]"))
		r.Expect(values.In(all)).To(ConsistOf("plain"))
		r.Expect(all).NotTo(ContainSubstring(secret[10:16]), "a limit has cut the value before it was masked")
		r.Expect(r.lastSent()).To(ContainSubstring("Nothing matches."))
	})
}

func TestTheToolsWriteNoMaskBack(t *testing.T) {
	t.Parallel()
	r, secret := newFixture(t), marker.New("a")["a"]
	r.env = append(r.env, holding("ONE", secret)...)
	r.write("config", "key: "+secret+"\nport: 1\n")
	r.answer(usingTools("Done.",
		"write", args{"path": "config", "content": "key: [masked:ONE]\nport: 2\n"},
		"write", args{"path": "new", "content": "[masked:ONE]"},
		"edit", args{"path": "config", "old": "port: 1", "new": "again: [masked:ONE]"},
		"bash", args{"command": "echo 'key: [masked:ONE]' >config"},
		"bash", args{"command": "printf '[masked:OTHER]' >new"},
		"edit", args{"path": "config", "old": "port: 1", "new": "port: 3"},
	))
	r.succeed(prompt(v1.ProtocolOpenAI, "Work."))
	r.Expect(strings.Count(r.lastSent(), "stands for a secret")).To(Equal(4))
	r.Expect(r.read("config") + r.read("new")).To(Equal("key: " + secret + "\nport: 3\n[masked:OTHER]"))
}

func TestAShortSecretIsMaskedAndNotPushed(t *testing.T) {
	p := newPushingRun(t)
	a := command(`echo "$ONE" | tee config`)
	a.Secrets = []string{"ONE"}
	result, all := p.stepHolding("hunter2", a)
	p.Expect(result.Output).To(Equal("[masked:ONE]\n"))
	_, later := p.allThatLeft(p.next(command("cat config")))
	p.Expect(all + later).NotTo(ContainSubstring("hunter2"))
	p.expectRefusal(p.pushing(nil), "ONE in config;")
}

func TestOnlyTheCredentialsAmongASecretsShortEntriesAreMasked(t *testing.T) {
	t.Parallel()
	r, volume := newFixture(t), filepath.Join(t.TempDir(), "secret")
	r.sh(`mkdir ` + volume + `; cd ` + volume + `; echo s3cr3t >password; echo db.local >server`)
	r.env = slices.Concat(r.env, holding("DB_PASSWORD", "hunter2"), holding("REGION", "us-east-1"), holding("PIN", "1234"),
		[]string{protocol.EnvSecretPaths + "=" + volume})
	a := command(`echo "$DB_PASSWORD $REGION $PIN"; cat ` + volume + `/*`)
	a.Secrets = []string{"PIN"}
	result := r.succeed(a)
	r.Expect(result.Output).To(MatchRegexp(`^\[masked:DB_PASSWORD\] us-east-1 1234\n\[masked:\S+/password\]\ndb.local\n$`))
	r.Expect(result.Activity).To(ContainElement(HaveField("Detail", "the secret PIN is too short to be masked")))
}

func TestAServersVariablesAreForItAlone(t *testing.T) {
	t.Parallel()
	r, values := newFixture(t), marker.New("variable", "input")
	r.env = append(append(r.env, holding("TRACKER", values["variable"])...), "PROJECT=the-projects-name")
	r.answer(usingTools("Done.", "bash", args{"command": "env >env"}, "far__headers", args{}))
	a := prompt(v1.ProtocolOpenAI, "Work.")
	a.Env = map[string]protocol.Text{"MINE": text("set")}
	server := httptest.NewServer(marker.EchoServer())
	defer server.Close()
	a.Prompt.MCPServers = map[string]v1.MCPServer{"far": {URL: server.URL, Headers: map[string]string{
		"X-One": "$TRACKER", "X-Api-Key": values["input"], "X-Other": "$PROJECT $MINE $HOME",
	}}}

	_, all := r.allThatLeft(a)

	r.Expect(r.lastSent()).To(And(ContainSubstring("[masked:TRACKER]"), ContainSubstring("[masked:mcp.far]"), ContainSubstring("the-projects-name set")))
	r.Expect(values.In(all)).To(BeEmpty())
	r.Expect(r.read("env")).To(And(ContainSubstring("MINE=set"), ContainSubstring("HOME="), Not(MatchRegexp("TRACKER|PROJECT"))))
}

func TestALaptopsCredentials(t *testing.T) {
	t.Parallel()
	r, values := newFixture(t), marker.New("GITHUB_TOKEN", "NPM_TOKEN", "OTHERS", "top", "nested", "tracked")
	r.local = true
	r.env = append(r.env, "GITHUB_TOKEN="+values["GITHUB_TOKEN"], protocol.EnvSnapshots+"="+t.TempDir(), "DATABASE_URL=postgres://me:a-long-password@db/app")
	r.env = append(append(r.env, holding("NPM_TOKEN", values["NPM_TOKEN"])...), holding("OTHERS", values["OTHERS"])...)
	r.write(".env", "HOST=the-databases-host\nAPI_KEY='"+values["top"]+"'\n")
	r.write("app/.env.local", "SECRET='"+values["nested"]+"'\nPASSWORD=change-me-please\n")
	r.write("app/.env.example", "PASSWORD=change-me-please\n")
	r.write(".env.test", "TOKEN='"+values["tracked"]+"'\n")
	r.sh("echo '.env*' >.gitignore; ln -s .env link; git init -q; git add -f .env.test" + commitAll)
	r.answer(usingTools("Done.",
		"bash", args{"command": "env >../env; cat .env app/.env.local"},
		"read", args{"path": ".env"}, "read", args{"path": "link"}, "read", args{"path": "app/.env.local"},
		"write", args{"path": ".env", "content": "lost"}, "read", args{"path": ".env.test"},
	))
	a := withFiles(1, prompt(v1.ProtocolOpenAI, "Work."))
	a.Secrets = []string{"NPM_TOKEN"}

	_, all := r.allThatLeft(a)

	r.Expect(values.In(all)).To(ConsistOf("tracked"))
	r.Expect(r.lastSent()).To(And(ContainSubstring("the-databases-host"), ContainSubstring("change-me-please")))
	r.Expect(strings.Count(r.lastSent(), "is an ignored .env file")).To(Equal(4))
	r.Expect(values.In(r.read("../env"))).To(ConsistOf("NPM_TOKEN"))
	r.Expect(r.read("../env")).NotTo(ContainSubstring("DATABASE_URL"))
	r.Expect(r.succeed(command(`echo "$GITHUB_TOKEN $DATABASE_URL"`)).Output).To(Equal("[masked:GITHUB_TOKEN] postgres://me:[masked:DATABASE_URL]@db/app\n"))
}

func TestOnlyTheStartingCommitMakesAValuePublic(t *testing.T) {
	t.Parallel()
	r, values := newFixture(t), marker.New("old", "new")
	r.env = append(append(r.env, holding("OLD", values["old"])...), holding("NEW", values["new"])...)
	r.write("file", values["old"])
	r.sh("git init -q" + commitAll)
	for attempt, script := range []string{`echo "$NEW" >new` + commitAll, "true"} {
		result, _ := r.allThatLeft(withFiles(int32(attempt+1), command(script+`; echo "$OLD $NEW"`)))
		r.Expect(result.Output).To(Equal(values["old"] + " [masked:NEW]\n"))
	}
}

// stepHolding runs a step whose agent alone has the secret ONE.
func (p *pushingRun) stepHolding(value string, a protocol.Assignment) (protocol.Result, string) {
	defer func(env []string) { p.env = env }(p.env)
	p.env = append(holdingAlone(value), p.env...)
	return p.allThatLeft(p.next(a))
}

func TestASecretInAChangeBlocksThePush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, place string }{
		"a file":        {`echo "key: $ONE" >config`, "ONE in config;"},
		"base64":        {`echo "me:$ONE" | base64 >config`, "ONE in config;"},
		"a binary file": {`printf '\0%s' "$ONE" >config`, "ONE in config;"},
		"a commit":      {`echo "$ONE" >config; git add -A; git commit -qm One; git rm -q config; touch other; git commit -qm Two`, "ONE in config of commit"},
		"a message":     {`touch other; git add -A; git commit -qm "$ONE"`, "ONE in the message of commit"},
	} {
		t.Run(name, func(t *testing.T) {
			p, values := newPushingRun(t), marker.New("one")
			result, all := p.stepHolding(values["one"], command(c.script))
			p.Expect(result.Activity).To(ContainElement(HaveField("Detail", ContainSubstring("a push would be refused"))))

			_, later := p.allThatLeft(p.next(command("cat config || true; git log -p; test ! -e config || echo more >>config")))
			p.Expect(values.In(all + later)).To(BeEmpty())
			p.expectRefusal(p.reviewing(), c.place)
			p.expectRefusal(p.pushing(nil), c.place)

			p.step("git reset -q --hard origin/main; rm -f config; touch clean")
			p.pushExactly(p.review())
		})
	}
}

func TestABinaryPatchHoldsNoSecret(t *testing.T) {
	t.Parallel()
	r, secret := newFixture(t), marker.New("a")["a"]
	r.env = append(r.env, holding("ONE", secret)...)
	a := command(`printf '\0%s' "$ONE" >binary`)
	a.Isolation = v1.IsolationScratch
	r.write("../patch", r.succeed(a).Patch)
	r.Expect(r.sh("git apply ../patch 2>&1 || true; cat binary 2>/dev/null || true")).NotTo(ContainSubstring(secret))
	r.Expect(r.read("../patch")).To(ContainSubstring(fmt.Sprint("literal ", len("\x00[masked:ONE]"))))
}

func TestALaptopPushesNoCredential(t *testing.T) {
	values := marker.New("variable", "file")
	p := newLocalPushingRun(t, `echo .env >.git/info/exclude; echo "API_KEY=`+strings.ReplaceAll(values["file"], `"`, `\"`)+`" >.env`)
	p.env = append(p.env, "GITHUB_TOKEN="+values["variable"])
	p.step(`echo "$GITHUB_TOKEN" >one; mv .env two`)
	p.expectRefusal(p.pushing(nil), "API_KEY in two, GITHUB_TOKEN in one")
}

func TestAStepBesideOneWithOtherSecretsReportsNoChange(t *testing.T) {
	p, values, done := newPushingRun(t), marker.New("one"), filepath.Join(t.TempDir(), "done")
	plain := p.env
	p.env = append(holdingAlone(values["one"]), plain...)
	holder := p.start(p.next(command(`echo "$ONE" >config; until test -e ` + done + `; do sleep 0.05; done`)))
	p.Eventually(p.read).WithArguments("config").ShouldNot(BeEmpty())

	p.Expect(p.succeed(p.next(command("touch same"))).Change.Files).To(HaveLen(2))
	p.env = plain
	result, all := p.allThatLeft(p.next(command("touch other")))
	p.Expect(result.Change.Missing).To(ContainSubstring("other Secrets"))
	p.Expect(values.In(all)).To(BeEmpty())
	p.expectRefusal(p.pushing(nil), "is still changing the workspace")

	p.Expect(os.WriteFile(done, nil, 0o600)).To(Succeed())
	p.Expect(holder.wait()).To(haveChanged("config", "other", "same"))
}

// killHolder runs a step with a Secret of its own, whose agent does not live to search the changes.
func (p *pushingRun) killHolder(value, script string) (attempt int32) {
	defer func(env []string) { p.env = env }(p.env)
	p.env = append(holdingAlone(value), p.env...)
	p.Expect(p.start(p.next(command(script + "; " + killAgent))).cmd.Wait()).To(MatchError(ContainSubstring("killed")))
	return p.attempts
}

func TestAKilledStepsChangesAreNeitherShownNorPushed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, place string }{
		"a file":    {`echo "$ONE" >config`, "ONE in config;"},
		"a message": {`git commit -q --allow-empty -m "$ONE"`, "ONE in the message of commit"},
	} {
		t.Run(name, func(t *testing.T) {
			p, values := newPushingRun(t), marker.New("one")
			p.killHolder(values["one"], c.script)

			_, later := p.allThatLeft(p.next(command("touch other")))
			_, shown := p.allThatLeft(p.next(protocol.Assignment{Review: &protocol.Review{}}))
			for _, all := range []string{later, shown} {
				p.Expect(all).To(ContainSubstring("was killed"))
				p.Expect(values.In(all)).To(BeEmpty())
			}
			p.expectRefusal(p.reviewing(), "was killed")
			p.expectRefusal(p.pushing(nil), "was killed")

			p.stepHolding(values["one"], command("true"))
			p.expectRefusal(p.pushing(nil), c.place)
		})
	}
}

func TestAKilledStepBlocksNoPushOfOtherChanges(t *testing.T) {
	t.Parallel()
	value := marker.New("one")["one"]
	for name, prepare := range map[string]func(*pushingRun){
		"it changed nothing": func(p *pushingRun) { p.killHolder(value, "true") },
		"a resume took it out": func(p *pushingRun) {
			killed := p.killHolder(value, `echo "$ONE" >config; git add -A; git commit -qm One; echo "$ONE" >more`)
			p.succeed(p.next(protocol.Assignment{Restore: &protocol.Restore{Attempts: []int32{killed}, OwnClone: true}}))
		},
		"it was retried beside another step": func(p *pushingRun) {
			done := filepath.Join(p.t.TempDir(), "done")
			other := p.start(p.next(command("echo 1 >other; until test -e " + done + "; do sleep 0.05; done")))
			p.Eventually(p.read).WithArguments("other").ShouldNot(BeEmpty())
			killed, plain := p.killHolder(value, "touch harmless"), p.env
			retry := p.next(command("true"))
			retry.Files.Unreported, p.env = []int32{killed}, append(holdingAlone(value), plain...)
			p.succeed(retry)
			p.env = plain
			p.Expect(os.WriteFile(done, nil, 0o600)).To(Succeed())
			other.wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPushingRun(t)
			prepare(p)
			p.Expect(p.succeed(p.next(command("touch clean"))).Change.Missing).To(BeEmpty())
			p.succeed(p.pushing(nil))
		})
	}
}
