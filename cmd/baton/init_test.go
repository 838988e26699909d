package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"baton.dev/baton/internal/cli/scaffold"
)

func TestInitWritesAWorkflowThatWorks(t *testing.T) {
	f := newFixture(t)
	f.baton(0, "init").says("baton test changelog.test.yaml")
	f.baton(0, "test", "changelog.test.yaml").prints("2 passed")
	f.baton(2, "run", "changelog.yaml", "Logins may have dots").says("set ANTHROPIC_API_KEY")

	f.baton(3, "run", "changelog.yaml", "--script", "changelog.replies.yaml", "Logins may have dots")
	f.baton(0, "approve", f.run())
	f.equal(f.read("CHANGELOG.md"), "- Allow dots in login names.\n")
	f.baton(0, "get").prints("Succeeded", "(scripted)")
	f.baton(0, "get", f.run(), "-o", "yaml").prints("/$0.50 (scripted)", "scripted: true")
}

func TestInitOverwritesNothing(t *testing.T) {
	f := newFixture(t, "changelog.yaml", "mine")
	f.baton(2, "init").says("changelog.yaml exists already")
	f.equal(f.read("changelog.yaml"), "mine")
	if _, err := os.Stat(filepath.Join(f.dir, "changelog.test.yaml")); err == nil {
		t.Error("a part of the files was written")
	}
}

func TestEveryTemplateWorksWhereItIsWritten(t *testing.T) {
	for _, template := range scaffold.Templates() {
		t.Run(template.Name, func(t *testing.T) {
			f := newFixture(t)
			f.shareGoCache()
			f.baton(0, "init", template.Name).says(template.Workflow(), "baton test "+template.Test())
			f.baton(0, "test", template.Test())
		})
	}
}

func TestInitListsItsTemplates(t *testing.T) {
	f := newFixture(t)
	f.baton(0, "init", "--list").prints("changelog Draft a line", "fix-bug Take an issue", "review Review a diff")
	f.baton(2, "init", "reviex").says(`did you mean "review"?`)
	f.baton(2, "init", "../review").says("there is no template")
	f.equal(f.sh("ls -A"), "")
}

func TestTheSchemaLineLeadsToASchemaThatJudgesTheWorkflow(t *testing.T) {
	f := newFixture(t)
	f.baton(0, "init")
	text := f.read("changelog.yaml")
	first, _, _ := strings.Cut(text, "\n")
	path := strings.TrimPrefix(first, "# yaml-language-server: $schema=")
	f.baton(0, "schema").printsExactly(f.read(path))
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(f.dir, path))
	f.must(err)
	validate := func(text string) error {
		var value any
		f.must(yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	f.must(validate(text))
	if validate(strings.Replace(text, "followUp:", "folowUp:", 1)) == nil {
		t.Error("a mistyped field is accepted")
	}
}

func TestTemplatesShareADirectory(t *testing.T) {
	f := newFixture(t, scaffold.SchemaFile, "mine")
	f.baton(0, "init", "fix-bug").says("Wrote fix-bug.yaml, fix-bug.test.yaml, review.yaml.")
	f.baton(0, "init", "review").says("Wrote review.test.yaml.")
	f.baton(2, "init", "review").says("review.yaml exists already")
	f.equal(f.read(scaffold.SchemaFile), "mine")

	f.write("review.yaml", "edited")
	f.baton(2, "init", "review-pr").says("review.yaml exists already")
	f.equal(f.sh("ls"), "fix-bug.test.yaml\nfix-bug.yaml\nreview.test.yaml\nreview.yaml\n")
}

func TestInitTakesBackWhatItWroteBeforeAFailure(t *testing.T) {
	f := newFixture(t, ".baton", "a file")
	f.baton(1, "init").says(".baton")
	f.equal(f.sh("ls -A"), ".baton\n")
}
