package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestFaultsOfCaches(t *testing.T) {
	for workspace, problem := range map[string]string{
		"caches: [{path: ~/.cache}, {path: /go/pkg}]":                           "",
		"caches: [{path: ~/.npm}], claimName: mine, size: 5Gi":                  "",
		"caches: [{path: ~/.npm}], type: None":                                  "needs a workspace of type Volume",
		"caches: [{path: ~/.npm, key: 'a-{{input}}', keyFiles: ['**/*.lock']}]": "",
		"caches: [{path: ~/.npm, key: '{{a}}'}]":                                "which no path runs earlier",
		"caches: [{path: ~/.npm, key: '{{DATE}}'}]":                             "caches[0].key cannot use {{DATE}}",
		"caches: [{path: ~/.npm, keyFiles: [../a.lock]}]":                       "caches[0].keyFiles[0] is",
		"caches: [{path: ~/.npm, key: '${{ prev }}'}]":                          "differs from step to step",
		"caches: [{path: node_modules}]":                                        "must be outside the workspace",
		"caches: [{path: $HOME/.npm}]":                                          "starting with ~/ or /",
		"caches: [{path: ~/../../workspace/target}]":                            "must be outside the workspace",
		"caches: [{path: '~'}]":                                                 "Baton's own mount at /home/baton",
		"caches: [{path: /baton/cache}]":                                        "Baton's own mount at /baton",
		"caches: [{path: '~/.m2/*'}]":                                           "must name one folder",
		"caches: [{path: /root/.npm}]":                                          "write ~/.npm",
		"caches: [{path: ~/.cache/pip}, {path: /home/baton/.cache}]":            "caches[1].path is \"/home/baton/.cache\", which overlaps",
	} {
		t.Run(workspace, func(t *testing.T) {
			wantProblem(t, problemsOf(t, "workspace: {"+workspace+"}"+oneStep, compile.Options{Cluster: true}), problem)
		})
	}
}
