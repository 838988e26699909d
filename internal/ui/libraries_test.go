package ui

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The bundler drops only what is not exported, so each unused export is code that every browser loads.
func TestThePagesUseAllThatTheLibrariesExport(t *testing.T) {
	imported := map[string]bool{}
	modules, _ := fs.Glob(web, "web/*/*.js")
	for _, module := range append(modules, "web/main.js") {
		text, _ := web.ReadFile(module)
		for _, statement := range regexp.MustCompile(`(?m)^import \{([^}]*)\} from "\.+/third_party/(\w+\.js)"`).FindAllStringSubmatch(string(text), -1) {
			for name := range strings.FieldsSeq(strings.ReplaceAll(statement[1], ",", " ")) {
				imported[statement[2]+" "+name] = true
			}
		}
	}
	libraries, _ := filepath.Glob("../../hack/web/libraries/*.js")
	if len(libraries) == 0 {
		t.Fatal("there are no libraries")
	}
	for _, library := range libraries {
		text, err := os.ReadFile(library)
		if err != nil {
			t.Fatal(err)
		}
		for _, export := range regexp.MustCompile(`(\w+)(,| \} from)`).FindAllStringSubmatch(regexp.MustCompile(`//.*`).ReplaceAllString(string(text), ""), -1) {
			if !imported[filepath.Base(library)+" "+export[1]] {
				t.Errorf("no page uses %s of %s", export[1], library)
			}
		}
	}
}
