package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/validation"
)

// Client-side apply keeps the whole CRD in an annotation. An eighth of that is left for new fields.
func TestCRDsFitClientSideApplyWithRoomToSpare(t *testing.T) {
	g := NewWithT(t)
	files, _ := filepath.Glob("../../config/crd/bases/*.yaml")
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		def, err := read(file)
		g.Expect(err).NotTo(HaveOccurred())
		data, err := json.Marshal(def)
		g.Expect(err).NotTo(HaveOccurred())
		t.Log(def.Name, len(data))
		g.Expect(len(data)).To(BeNumerically("<", validation.TotalAnnotationSizeLimitB*7/8), file)
	}
}
