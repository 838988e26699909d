// Package scaffold writes a workflow to start from into a project.
package scaffold

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/examples"
)

// Starter is the template for someone who names none.
const Starter = "changelog"

//go:embed changelog
var starter embed.FS

// Template is a folder with the workflow NAME.yaml, and the files that go with it.
type Template struct {
	Name string
	from fs.FS
}

// Templates lists the starter, and then the examples by name.
func Templates() []Template {
	list := []Template{{Starter, starter}}
	folders, _ := examples.Templates.ReadDir(".") // Embedded files cannot fail to be read.
	for _, folder := range folders {
		list = append(list, Template{folder.Name(), examples.Templates})
	}
	return list
}

// Workflow is the name of the workflow's file.
func (t Template) Workflow() string { return t.Name + ".yaml" }

// Test is the name of the file of its test.
func (t Template) Test() string { return t.Name + ".test.yaml" }

// Description is that of the workflow.
func (t Template) Description() (string, error) {
	var workflow v1.Workflow
	err := yaml.Unmarshal([]byte(t.read(t.Workflow())), &workflow)
	return workflow.Spec.Description, err
}

func (t Template) read(name string) string {
	text, _ := fs.ReadFile(t.from, path.Join(t.Name, name))
	return string(text)
}

// siblingWorkflow matches the path from one example to the workflow of another.
var siblingWorkflow = regexp.MustCompile(`\.\./([\w-]+)/([\w-]+\.yaml)`)

// files are those of the template and the workflows that it uses, edited to lie in one directory.
func (t Template) files() (files []file) {
	files = append(files, t.file(t.Workflow()))
	entries, _ := fs.ReadDir(t.from, t.Name)
	for _, entry := range entries {
		if entry.Name() != t.Workflow() {
			files = append(files, t.file(entry.Name()))
		}
	}
	for _, match := range siblingWorkflow.FindAllStringSubmatch(t.read(t.Workflow()), -1) {
		used := Template{match[1], t.from}.file(match[2])
		if !slices.ContainsFunc(files, func(f file) bool { return f.name == used.name }) {
			files = append(files, used)
		}
	}
	return files
}

func (t Template) file(name string) file {
	text := siblingWorkflow.ReplaceAllString(t.read(name), "./$2")
	text = strings.ReplaceAll(text, "baton test examples/"+t.Name, "baton test "+t.Test())
	switch name {
	case t.Workflow():
		text = fmt.Sprintf("# yaml-language-server: $schema=./%s\n%s", SchemaFile, text)
	case "template.test.yaml":
		name = t.Test()
	}
	return file{name: name, text: text}
}
