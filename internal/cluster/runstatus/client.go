package runstatus

import (
	"context"
	"encoding/json"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	v1 "baton.dev/baton/api/v1alpha1"
)

const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// NewClient wraps a client so that an update of a run's status reads back only the run's metadata.
// Encoding and decoding the rest is part of each gap between steps, and grows with the workflow.
func NewClient(c client.Client, config *rest.Config, transport *http.Client) (client.Client, error) {
	runs, err := apiutil.RESTClientForGVK(v1.GroupVersion.WithKind("WorkflowRun"), true, false, config, serializer.NewCodecFactory(c.Scheme()), transport)
	return metadataClient{c, runs}, err
}

type metadataClient struct {
	client.Client
	runs rest.Interface
}

func (c metadataClient) Status() client.SubResourceWriter {
	return metadataWriter{c.Client.Status(), c.runs}
}

type metadataWriter struct {
	client.SubResourceWriter
	runs rest.Interface
}

func (w metadataWriter) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	run, isRun := object.(*v1.WorkflowRun)
	if !isRun || len(options) > 0 {
		return w.SubResourceWriter.Update(ctx, object, options...)
	}
	result := w.runs.Put().Namespace(run.Namespace).Resource("workflowruns").Name(run.Name).SubResource("status").
		SetHeader("Accept", acceptMetadata).Body(run).Do(ctx)
	// Unlike Raw, Error has the server's own reason.
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	var stored v1.WorkflowRun
	if err := json.Unmarshal(body, &stored); err != nil {
		return err
	}
	run.ObjectMeta = stored.ObjectMeta
	return nil
}
