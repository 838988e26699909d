package catalog

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/compile"
)

var errNoFiles = errors.New("a cluster has no files: apply what baton convert prints, which holds the file, or name a Workflow")

// ReadingWorkflowsFrom is the catalog with another source of Workflows than its cache.
func (c Catalog) ReadingWorkflowsFrom(reader client.Reader) Catalog {
	c.workflows = reader
	return c
}

// workflowsIn gets the Workflows that steps of a namespace can use, and adds any error in reading one
// to failed. Each is read once, so that all its uses in a run are of one version.
func (c Catalog) workflowsIn(ctx context.Context, namespace string, failed *error) func(string) (v1.WorkflowSpec, error) {
	reader := c.workflows
	if reader == nil {
		reader = c.Cache
	}
	get := func(namespace, name string) *v1.Workflow {
		var workflow v1.Workflow
		if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &workflow); err != nil {
			*failed = errors.Join(*failed, client.IgnoreNotFound(err))
			return nil
		}
		return &workflow
	}
	known := map[string]*v1.Workflow{}
	return func(name string) (v1.WorkflowSpec, error) {
		if compile.IsFile(name) {
			return v1.WorkflowSpec{}, errNoFiles
		}
		if _, asked := known[name]; !asked {
			known[name] = get(namespace, name)
			if known[name] == nil {
				if shared := get(c.Namespace, name); shared != nil && shared.Labels[v1.LabelShared] == "true" {
					known[name] = shared
				}
			}
		}
		if known[name] == nil {
			return v1.WorkflowSpec{}, fmt.Errorf("there is no such Workflow in this namespace, nor one in %s with the label %s=true", c.Namespace, v1.LabelShared)
		}
		return known[name].Spec, nil
	}
}
