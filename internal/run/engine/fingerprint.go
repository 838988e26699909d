package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// A fingerprint is a hash of all that an attempt's result depends on, which is the fields below.
// Limits on time, turns and money are not among them: a result that was reached within them does
// not depend on them.
//
// Records hold fingerprints, so the same work must hash the same in every version. The names, the
// order and the three fields that are always zero stay, and a new field is left out while it is unset.
type (
	hashedWork struct {
		Zero      int                      `json:"attempt"`
		Path      string                   `json:"path"`
		Isolation v1.Isolation             `json:"isolation,omitempty"`
		Workdir   string                   `json:"workdir,omitempty"`
		Env       map[string]protocol.Text `json:"env,omitempty"`
		Prompt    *hashedPrompt            `json:"prompt,omitempty"`
		Command   *hashedCommand           `json:"command,omitempty"`
		Clone     *hashedClone             `json:"clone,omitempty"`
		Push      *hashedPush              `json:"push,omitempty"`
		Comment   *hashedComment           `json:"comment,omitempty"`
		Services  []hashedService          `json:"services,omitempty"`
	}
	hashedService struct {
		Name    string            `json:"name"`
		Image   string            `json:"image"`
		Command []string          `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
	}
	hashedPrompt struct {
		Role             string                  `json:"role,omitempty"`
		System           protocol.Text           `json:"system,omitempty"`
		Text             protocol.Text           `json:"text,omitempty"`
		KeepConversation bool                    `json:"keepConversation,omitempty"`
		Model            hashedModel             `json:"model"`
		Settings         v1.ModelSettings        `json:"settings,omitzero"`
		Tools            []v1.Tool               `json:"tools,omitempty"`
		MCPServers       map[string]v1.MCPServer `json:"mcpServers,omitempty"`
		Skills           map[string]v1.Skill     `json:"skills,omitempty"`
		Zero             int                     `json:"maxTurns"`
		Harness          v1.Harness              `json:"harness,omitempty"`
		OutputSchema     json.RawMessage         `json:"outputSchema,omitempty"`
		Signals          v1.Signals              `json:"signals,omitzero"`

		ProjectInstructions bool `json:"projectInstructions,omitempty"`
	}
	hashedModel struct {
		Provider string `json:"provider"`
		ID       string `json:"id"`
		Zero     string `json:"protocol"`
	}
	hashedCommand struct {
		Script           string                   `json:"script"`
		Values           map[string]protocol.Text `json:"values,omitempty"`
		KeepConversation bool                     `json:"keepConversation,omitempty"`
	}
	hashedClone struct {
		URL     string `json:"url"`
		Ref     string `json:"ref,omitempty"`
		ForPush bool   `json:"forPush,omitempty"`
	}
	hashedComment struct {
		Subject v1.Subject       `json:"subject"`
		Body    string           `json:"body"`
		Lines   []v1.LineComment `json:"lines,omitempty"`
		SHA     string           `json:"sha,omitempty"`
	}
	hashedPush struct {
		URL         string                `json:"url,omitempty"`
		Base        string                `json:"base,omitempty"`
		Branch      protocol.Text         `json:"branch"`
		Message     protocol.Text         `json:"message"`
		PullRequest *protocol.PullRequest `json:"pullRequest,omitempty"`
	}
)

// fingerprint also covers the attempts that came before, the image, the session's name and the services.
func fingerprint(after int64, image, session string, a protocol.Assignment, services ...v1.Service) string {
	work := hashedWork{Path: string(a.Path), Isolation: a.Isolation, Workdir: a.Workdir, Env: a.Env}
	if p := a.Prompt; p != nil {
		work.Prompt = &hashedPrompt{
			Role: p.Role, System: p.System, Text: p.Text, KeepConversation: p.KeepConversation,
			Model: hashedModel{Provider: p.Model.Provider, ID: p.Model.ID}, Settings: p.Settings,
			Tools: p.Tools, MCPServers: p.MCPServers, Skills: p.Skills, Harness: p.Harness,
			OutputSchema: p.OutputSchema, Signals: p.Signals, ProjectInstructions: p.ProjectInstructions,
		}
	}
	if c := a.Command; c != nil {
		work.Command = &hashedCommand{Script: c.Script, Values: c.Values, KeepConversation: c.KeepConversation}
	}
	if c := a.Clone; c != nil {
		work.Clone = &hashedClone{URL: c.URL, Ref: c.Ref, ForPush: c.ForPush}
	}
	if p := a.Push; p != nil {
		work.Push = &hashedPush{URL: p.URL, Base: p.Base, Branch: p.Branch, Message: p.Message, PullRequest: p.PullRequest}
	}
	if c := a.Comment; c != nil {
		work.Comment = &hashedComment{Subject: c.Subject, Body: c.Body, Lines: c.Lines, SHA: c.SHA}
	}
	for _, s := range services {
		work.Services = append(work.Services, hashedService{Name: s.Name, Image: s.Image, Command: s.Command, Args: s.Args, Env: s.Env})
	}
	return digest(after, image, session, work)
}

func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // Plain data.
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:12])
}

// converge adds the hash of a branch's attempts to that of other branches, in a way that does not
// depend on their order. The sum stays exact as a JSON number.
func converge(sum, branch int64) int64 {
	mixed := (uint64(branch) + 1) * 0x9E3779B97F4A7C15
	mixed = (mixed ^ mixed>>31) * 0xBF58476D1CE4E5B9
	return (sum + int64(mixed>>12)) % (1 << 52)
}
