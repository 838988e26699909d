package engine

import (
	"encoding/json"
	"reflect"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/protocol"
)

// A new field of an assignment must be put into the fingerprint, or be named here.
func TestEveryFieldOfAnAssignmentIsHashedOrNot(t *testing.T) {
	for _, tc := range []struct {
		whole, hashed any
		unhashed      []string
	}{
		{protocol.Assignment{}, hashedWork{}, []string{
			"Attempt", "Timeout", "Elapsed", "Secrets", "Artifacts", "Caches", "SaveCaches", "AskToMerge", "CABundle", "Traced", "Files", "Checkpoint",
			"Review", "Restore", "Repository", "Fork", "LeftOut",
		}},
		{protocol.Prompt{}, hashedPrompt{}, []string{"Shared", "History", "Continue", "Fallback", "MaxTurns", "MaxIdleTurns"}},
		{protocol.Model{}, hashedModel{}, []string{"Protocol", "ContextWindow", "MaxOutputTokens", "Traits", "Unpriced", "Scripted"}},
		{protocol.Command{}, hashedCommand{}, nil},
		// Checkout, Open, Site and Job come from the event, which a successor keeps.
		{protocol.Clone{}, hashedClone{}, []string{"Checkout"}},
		{protocol.Comment{}, hashedComment{}, []string{"Forge", "Site", "Key"}},
		{protocol.Push{}, hashedPush{}, []string{"Open", "Site", "Job", "Approved"}},
	} {
		var left []string
		for field := range reflect.TypeOf(tc.whole).Fields() {
			if _, hashed := reflect.TypeOf(tc.hashed).FieldByName(field.Name); !hashed {
				left = append(left, field.Name)
			}
		}
		NewWithT(t).Expect(left).To(ConsistOf(tc.unhashed), "%T", tc.whole)
	}
}

// Stored runs hold these fingerprints. A change here would make their resumes pay again.
func TestFingerprintsStayTheSame(t *testing.T) {
	const text = `[{"literal": "<a>"}, {"fact": "DATE", "atRoot": true}, {"files": [{"path": "f", "start": 1, "end": 2}]}]`
	for assignment, want := range map[string]string{
		`{"path": "a[1]", "isolation": "Merge", "workdir": "w", "env": {"E": ` + text + `}, "prompt": {
			"role": "r", "system": ` + text + `, "text": ` + text + `, "keepConversation": true, "maxTurns": 9, "maxIdleTurns": 3,
			"model": {"provider": "p", "id": "m", "protocol": "OpenAI", "contextWindow": 9},
			"settings": {"temperature": 0.5, "topP": 1, "topK": 2, "maxOutputTokens": 99, "thinking": "low"}, "tools": ["read"],
			"mcpServers": {"s": {"command": ["c"], "env": {"A": "b"}, "url": "u", "headers": {"H": "v"}, "tools": ["t"]}},
			"skills": {"k": {"description": "d", "instructions": "i", "files": {"f": "t"}}}, "harness": "codex",
			"outputSchema": {"type": "object"}, "signals": {"ask": "A", "halt": "H", "patch": "P", "mask": "M"}}}`: "FRv-UElXFm4aG5cZ",
		`{"path": "a", "command": {"script": "s", "values": {"v": ` + text + `}, "keepConversation": true}}`: "SRZk7_zFcK_Isq3R",
		`{"path": "$clone", "clone": {"url": "u", "ref": "r", "forPush": true}}`:                             "FrPGZr2wFl7QmYF6",
		`{"path": "a", "push": {"url": "u", "base": "b", "branch": ` + text + `, "message": ` + text + `,
			"pullRequest": {"title": ` + text + `, "body": ` + text + `, "forge": "GitHub"}}}`: "VQQ01ofmnUQE7Mt5",
	} {
		var a protocol.Assignment
		g := NewWithT(t)
		g.Expect(json.Unmarshal([]byte(assignment), &a)).To(Succeed())
		g.Expect(fingerprint(7, "image", "session", a)).To(Equal(want))
	}
}
