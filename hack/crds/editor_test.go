package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func TestEditorSchema(t *testing.T) {
	g := NewWithT(t)
	editor, err := jsonschema.NewCompiler().Compile("../../config/schema/baton.json")
	g.Expect(err).NotTo(HaveOccurred())
	check := func(manifest string) error {
		data, err := yaml.YAMLToJSON([]byte(manifest))
		g.Expect(err).NotTo(HaveOccurred())
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		g.Expect(err).NotTo(HaveOccurred())
		return editor.Validate(value)
	}

	samples, err := filepath.Glob("../../config/samples/*.yaml")
	g.Expect(samples, err).NotTo(BeEmpty())
	for _, file := range samples {
		data, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		if !strings.HasSuffix(file, "kustomization.yaml") {
			g.Expect(check(string(data))).To(Succeed(), file)
		}
	}

	for manifest, fault := range map[string]string{
		`kind: Workflw`: "/kind",
		`kind: Workflow, spec: {steps: [{name: a, steps: [{name: b, promt: c}]}]}`:  "promt",
		`kind: WorkflowRun, spec: {workflow: {steps: [{name: a, loop: {max: 0}}]}}`: "/loop/max",
		`kind: WorkflowRun, spec: {workflowRef: {name: a}, budget: {usd: "$2"}}`:    "/budget/usd",
	} {
		g.Expect(check("{apiVersion: baton.dev/v1alpha1, " + manifest + "}")).To(MatchError(ContainSubstring(fault)))
	}
}
