package mirror_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mirror"
)

func TestOnlyPathsThatBeginWithTheFolderAreReplaced(t *testing.T) {
	for text, want := range map[string]string{
		"/ws":                          "/copy/ws",
		"/ws\r\n/ws/src\n":             "/copy/ws\r\n/copy/ws/src\n",
		"#!/ws/.venv/bin/python":       "#!/copy/ws/.venv/bin/python",
		"{'a': '/ws', 'b': '/ws/ws'}":  "{'a': '/copy/ws', 'b': '/copy/ws/ws'}",
		"/ws2 /ws 2/a /old/ws /é/ws/a": "/ws2 /ws 2/a /old/ws /é/ws/a",
	} {
		NewWithT(t).Expect(mirror.ReplacePath(text, "/ws", "/copy/ws")).To(Equal(want))
	}
}
