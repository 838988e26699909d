package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The errors that callers act on.
var (
	ErrNoCluster = errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	ErrNotFound  = errors.New("was not found")
	ErrDeleted   = errors.New("was deleted")
	ErrForbidden = errors.New("you may not")
)

// WithheldError says why none of a run's records can be read, so that it does not matter which was asked for.
type WithheldError struct {
	why   string
	cause error
}

func (w *WithheldError) Error() string { return w.why }
func (w *WithheldError) Unwrap() error { return w.cause }

// explain turns the error of a request into one sentence that says what to do.
func (c *Cluster) explain(ctx context.Context, err error, request access) error {
	var unreachable *url.Error
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case c.NoFlags && errors.As(err, &unreachable):
		return fmt.Errorf("the cluster does not answer (%w): try again", unreachable.Err)
	case notInstalled(err):
		return fmt.Errorf("the cluster at %s does not have Baton: add it with `helm install` (see docs/install.md), "+
			"or choose another with --context", c.host)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s did not accept your credentials: log in again, or choose another with --context", c.host)
	case apierrors.IsForbidden(err) && !c.allows(ctx, request):
		return c.forbidden(request)
	case errors.As(err, &unreachable):
		return fmt.Errorf("the cluster at %s cannot be reached (%w): check that it is up, or choose another with --context", c.host, unreachable.Err)
	}
	return err
}

func (c *Cluster) forbidden(request access) error {
	where := "in namespace " + c.Namespace
	if c.Namespace == "" {
		where = "in all namespaces"
	}
	err := fmt.Errorf("%w %s %s: ask an administrator for the role %s", ErrForbidden, request.description, where, request.role)
	if c.NoFlags {
		return err
	}
	return fmt.Errorf("%w, or choose another namespace with -n", err)
}

// notInstalled tells a path that the server does not know from an object that it does not have.
func notInstalled(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return apierrors.IsUnexpectedServerError(err) || details == nil || details.Name == ""
}
