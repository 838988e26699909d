package v1alpha1_test

import (
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"

	. "github.com/onsi/gomega"
)

func TestPaths(t *testing.T) {
	const root, none = v1.Path(""), v1.NoCopy
	for _, test := range []struct {
		path     v1.Path
		text     string
		segments []v1.PathSegment
	}{
		{root.Member("a"), "a", []v1.PathSegment{{"a", none, 0}}},
		{root.Member("$clone"), "$clone", []v1.PathSegment{{"$clone", none, 0}}},
		{root.Member("a").Copy(0), "a[0]", []v1.PathSegment{{"a", 0, 0}}},
		{root.Member("a-1").Copy(3).Pass(10), "a-1[3]#10", []v1.PathSegment{{"a-1", 3, 10}}},
		{root.Member("a").Copy(3).Member("b").Pass(2), "a[3]/b#2", []v1.PathSegment{{"a", 3, 0}, {"b", none, 2}}},
	} {
		g := NewWithT(t)
		g.Expect(string(test.path)).To(Equal(test.text))
		g.Expect(test.path.Segments()).To(Equal(test.segments))
		g.Expect(test.path.Step()).To(Equal(test.segments[len(test.segments)-1].Step))
	}
	NewWithT(t).Expect(root.Segments()).To(BeEmpty())
}

func TestPathsIntoUsedWorkflows(t *testing.T) {
	path := v1.Path("g").Member("u").Copy(1).Member("u.inner").Pass(2).Member("u.v").Member("u.v.leaf")
	if path != "g/u[1].inner#2/v.leaf" || path.Step() != "u.v.leaf" || path.WithoutPasses() != "g/u[1].inner/v.leaf" {
		t.Errorf("%s leads to %s, and is %s without its passes", path, path.Step(), path.WithoutPasses())
	}
	if step := path.Member("$review").Step(); step != "$review" {
		t.Errorf("an internal step is called %s", step)
	}
}
