// Package crds waits for the API server to serve Baton's kinds. An install creates their
// CustomResourceDefinitions together with the operator, which may start before they are established.
package crds

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// patience is half of what the chart's startup probe allows.
	patience = time.Minute
	pause    = 500 * time.Millisecond
)

// Await returns once the mapper finds each of Baton's kinds in the scheme. The mapper must ask the
// API server again about a kind that it does not know.
func Await(ctx context.Context, mapper meta.RESTMapper, scheme *runtime.Scheme) error {
	missing := kindsIn(scheme)
	announced := false
	err := wait.PollUntilContextTimeout(ctx, pause, patience, true, func(context.Context) (done bool, err error) {
		if missing, err = unknown(mapper, missing); len(missing) > 0 && !announced {
			log.FromContext(ctx).Info("Waiting for the CustomResourceDefinitions", "kinds", missing)
			announced = true
		}
		return len(missing) == 0, err
	})
	if len(missing) > 0 && ctx.Err() == nil {
		return fmt.Errorf("the cluster still does not serve %s after %v; install the CustomResourceDefinitions of this version of Baton",
			strings.Join(missing, ", "), patience)
	}
	return err
}

// kindsIn leaves out the lists and the options that a scheme has beside the kinds of objects.
func kindsIn(scheme *runtime.Scheme) (kinds []string) {
	for kind := range scheme.KnownTypes(v1.GroupVersion) {
		object, _ := scheme.New(v1.GroupVersion.WithKind(kind)) // The scheme has just named it.
		if _, isObject := object.(metav1.Object); isObject {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func unknown(mapper meta.RESTMapper, kinds []string) (missing []string, err error) {
	for _, kind := range kinds {
		_, err := mapper.RESTMapping(v1.GroupVersion.WithKind(kind).GroupKind(), v1.GroupVersion.Version)
		if meta.IsNoMatchError(err) {
			missing = append(missing, kind)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}
