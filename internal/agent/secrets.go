package agent

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/credential"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/mcp"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/agent/secrets"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
)

// heldSecrets are the values that an attempt keeps to itself.
type heldSecrets struct {
	*mask.Masker
	// declared are the variables that the workflow, or the Pod, says are secret.
	declared []mask.Secret
	// privateFiles are the .env files that a harness is told not to read.
	privateFiles []string
	// store is the folder of the workspace's snapshots, or empty.
	store string
	// own is false while every agent of the run holds the same, as with a laptop's variables.
	own bool
}

// newHeldSecrets takes those of the agent's own environment.
func newHeldSecrets(env proc.Env, h *host) *heldSecrets {
	s := &heldSecrets{Masker: &mask.Masker{}, declared: secrets.Declared(env), own: h.inPod}
	s.Add(slices.Concat(s.declared, secrets.InVariables(h.env))...)
	if h.inPod {
		s.Refresh = secrets.NewMounts(env).Changed
	}
	return s
}

func (s *heldSecrets) addOwn(found []mask.Secret) {
	s.own = s.own || len(found) > 0
	s.Add(found...)
}

// learnSecrets finds out, before the step can change anything, which values earlier steps have left
// in the workspace, and which are public.
func (a *attempt) learnSecrets() error {
	a.learnListedSecrets()
	h, err := a.history()
	if err != nil {
		return err
	}
	if h != nil {
		a.secrets.store = h.Dir
		a.secrets.Add(secrets.Found(h.Dir)...)
	}
	a.secrets.Public = a.publicSecrets(h)
	// Baton's own Pods read no file that a step could have linked to their credentials.
	if !a.host.inPod && (a.Push != nil || a.Review != nil || a.Comment != nil) {
		a.learnEnvFiles(a.host.workspace, a.host.workspace)
	}
	return nil
}

// learnListedSecrets masks what a workflow lists under secrets, whatever its name. A laptop declares no others.
func (a *attempt) learnListedSecrets() {
	for _, secret := range a.secrets.declared {
		own := slices.Contains(a.Secrets, secret.Name)
		if own || !a.host.inPod {
			secret.Certain = true
			a.secrets.Add(secret)
		}
		if own && secret.Value != "" && !secret.IsMasked() {
			a.log.Remarkf("the secret %s is too short to be masked", secret.Name)
		}
	}
}

// usersCredentials names the variables of a laptop that look like credentials, or that any step has as a secret.
func (a *attempt) usersCredentials(env proc.Env) (names []string) {
	if a.host.inPod {
		return nil
	}
	for _, secret := range a.secrets.declared {
		names = append(names, secret.Name)
	}
	return append(names, secrets.CredentialNames(env)...)
}

// learnEnvFiles reads the private .env files of the workspace, or of the step's copy.
func (a *attempt) learnEnvFiles(dir, workdir string) {
	root, store := snapshot.FindRoot(dir, a.host.snapshotOptions()), a.secrets.store
	if a.copy != nil {
		store = a.copy.StoreDir()
	}
	folders := []string{root, dir, workdir}
	if store != "" {
		// The first snapshot has seen every folder, so no attempt needs a walk of its own.
		for _, name := range snapshot.IgnoredAtStart(store) {
			if credential.IsEnvFile(name) && filepath.IsLocal(name) {
				folders = append(folders, filepath.Dir(filepath.Join(root, name)))
			}
		}
	}
	private, found := a.host.envFiles(dir).In(folders)
	if a.secrets.addOwn(found); !a.host.inPod {
		a.secrets.privateFiles = private
	}
}

func (h *host) snapshotOptions() snapshot.Options { return snapshot.Options{Getenv: h.env.Get} }

func (h *host) envFiles(dir string) secrets.EnvFiles {
	return secrets.EnvFiles{Workspace: dir, Options: h.snapshotOptions()}
}

// guard has a place mask what is read from it, and on a laptop refuse the user's .env files.
// There, a fork's code also does without the user's credentials, as it does without Secrets in a Pod.
func (a *attempt) guard(place *workspace.Place) {
	place.Secrets = a.secrets.Masker
	if !a.host.inPod {
		place.IsPrivate = a.host.envFiles(place.Root.Name()).IsPrivate
	}
	if a.Fork {
		for _, name := range a.usersCredentials(place.Env) {
			place.Env = place.Env.Without(name + "=")
		}
	}
}

// handOutVariables fills in the settings of the MCP servers, and leaves in the place's environment
// only what a model's tools may have.
func (a *attempt) handOutVariables(place *workspace.Place) error {
	if a.Fork {
		a.leaveOutServers(place.Env)
	}
	servers, named, err := mcp.Fill(a.Prompt.MCPServers, place.Env)
	if err != nil {
		return err
	}
	a.Prompt.MCPServers = servers
	a.secrets.addOwn(secrets.InServers(servers))

	withheld := slices.DeleteFunc(named, func(name string) bool {
		_, setByStep := a.Env[name]
		return proc.IsBasic(name) || setByStep && !secrets.IsCredential(name, place.Env.Get(name))
	})
	for _, name := range a.usersCredentials(place.Env) {
		if _, setByStep := a.Env[name]; !setByStep && !slices.Contains(a.Secrets, name) {
			withheld = append(withheld, name)
		}
	}
	for _, name := range withheld {
		if value := place.Env.Get(name); secrets.IsCredential(name, value) {
			a.secrets.Add(secrets.InVariables([]string{name + "=" + value})...)
		}
		place.Env = place.Env.Without(name + "=")
	}
	return nil
}

// leaveOutServers lets a fork's run go on without the MCP servers whose secrets it does not get.
func (a *attempt) leaveOutServers(env proc.Env) {
	for _, name := range slices.Sorted(maps.Keys(a.Prompt.MCPServers)) {
		if _, _, err := mcp.Fill(map[string]v1.MCPServer{name: a.Prompt.MCPServers[name]}, env); err != nil {
			a.log.Remarkf("the MCP server %s is left out, since it needs a variable that a fork's run does not have", name)
			delete(a.Prompt.MCPServers, name)
		}
	}
}

// maskResult is the last look at what goes to the broker. Text that is clipped, or encoded, has been
// masked before. The ids of git's objects are left as they are, since the run depends on them.
func (s *heldSecrets) maskResult(r *protocol.Result) {
	if s.IsEmpty() {
		return
	}
	texts := []*string{&r.Output, &r.Patch, &r.Prompt}
	if r.Failure != nil {
		texts = append(texts, &r.Failure.Message)
	}
	for _, change := range append(slices.Clip(r.EarlierChanges), r.Change) {
		if change == nil {
			continue
		}
		texts = append(texts, &change.Missing)
		for i := range change.Files {
			file := &change.Files[i]
			texts = append(texts, &file.Path, &file.Group.Text, &cmp.Or(file.Run, &protocol.Diff{}).Text)
		}
	}
	if review := r.Review; review != nil {
		texts = append(texts, &review.Missing)
		for i := range review.Files {
			texts = append(texts, &review.Files[i].Path, &review.Files[i].Diff.Text)
		}
	}
	for _, text := range texts {
		*text = s.String(*text)
	}
	r.JSON = s.JSON(r.JSON)
	if r.Conversation != nil {
		r.Conversation.Data = s.JSON(r.Conversation.Data)
	}
}
