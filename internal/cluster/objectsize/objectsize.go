// Package objectsize has the limit on the size of a Workflow or a WorkflowRun, which leaves room in
// etcd for its status. The command line imports it too, so it depends on nothing of the operator.
package objectsize

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Limit is the most that an object's labels, annotations and spec may take up together, in bytes
// of JSON. By default etcd accepts 1.5 MiB, which leaves about 70 kB for the rest. Managed fields
// do not count, because the API server drops them from an object that would not fit with them.
//
// The chart's policy baton-sizes has the same number.
const Limit = 1_500_000

// Error says that an object is over the limit.
type Error struct {
	Kind string
	Size int
}

func (e *Error) Error() string {
	return fmt.Sprintf("the %s is too large: its spec, labels and annotations are %d bytes of JSON, and the limit is %d", e.Kind, e.Size, Limit)
}

// Check returns an *Error for a *v1.WorkflowRun or a *v1.Workflow that is over the limit. Other
// objects have no limit.
func Check(object any) error {
	switch object := object.(type) {
	case *v1.WorkflowRun:
		// What the operator adds must not fail a run that was accepted.
		annotations := maps.Clone(object.Annotations)
		if annotations[v1.AnnotationOrigin] == object.Origin() {
			delete(annotations, v1.AnnotationOrigin)
		}
		return check("WorkflowRun", object.Labels, annotations, object.Spec)
	case *v1.Workflow:
		return check("Workflow", object.Labels, object.Annotations, object.Spec)
	}
	return nil
}

func check(kind string, parts ...any) error {
	size := 0
	for _, part := range parts {
		encoded, err := json.Marshal(part)
		if err != nil {
			return err
		}
		size += len(encoded)
	}
	if size > Limit {
		return &Error{Kind: kind, Size: size}
	}
	return nil
}

// IsRefusal reports whether the API server refused a write because the object would be too large
// to store. Trying the same write again cannot help.
//
// Its own limit has a code. Those of etcd and of its gRPC client come as a plain internal error, so
// their fixed texts are all there is, and the API server itself matches the same two.
func IsRefusal(err error) bool {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return false
	}
	message := refusal.Status().Message
	return apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(message, "etcdserver: request is too large") ||
		strings.Contains(message, "trying to send message larger than max")
}
