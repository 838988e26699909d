package ui

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"baton.dev/baton/internal/ui/diskfile"
)

func TestTheBuilderReachesOnlyTheOpenedFile(t *testing.T) {
	dir := t.TempDir()
	opened, other := filepath.Join(dir, "flow.yaml"), filepath.Join(dir, "other.yaml")
	err := errors.Join(os.WriteFile(opened, []byte("same"), 0o600), os.WriteFile(other, []byte("same"), 0o600))
	file, openErr := diskfile.Open(opened)
	content, readErr := file.Read()
	if err := errors.Join(err, openErr, readErr); err != nil {
		t.Fatal(err)
	}
	save := func(path string) string {
		return fmt.Sprintf(`{"path": %q, "data": "bmV3", "version": %q}`, path, content.Version)
	}
	for name, c := range map[string]struct {
		config           Config
		path, body, want string
	}{
		"saving another file":     {Config{File: file}, "file", save(other), "has not opened"},
		"saving in a cluster":     {Config{User: "ann"}, "file", save(opened), "has not opened"},
		"rehearsing in a cluster": {Config{User: "ann"}, "rehearse", "{}", "your own machine"},
	} {
		reply := httptest.NewRecorder()
		API(c.config).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/builder/"+c.path, strings.NewReader(c.body)))
		if reply.Code != http.StatusUnprocessableEntity || !strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%s: got %d %s", name, reply.Code, reply.Body)
		}
	}
	for _, path := range []string{opened, other} {
		if data, _ := os.ReadFile(path); string(data) != "same" {
			t.Errorf("%s now has %q", path, data)
		}
	}
}
