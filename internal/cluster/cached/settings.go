package cached

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// MissingSecretError says how to supply an entry of a Secret that is absent or blank.
type MissingSecretError string

func (e MissingSecretError) Error() string { return string(e) }

// SecretValue reads an entry of a Secret, without the white space around it. It is never empty.
func SecretValue(ctx context.Context, cache client.Reader, namespace string, ref v1.SecretKeyRef) (string, error) {
	var secret corev1.Secret
	if err := cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	value := strings.TrimSpace(string(secret.Data[ref.Key]))
	if value == "" {
		return "", MissingSecretError(fmt.Sprintf("create Secret %s in namespace %s, with the entry %q", ref.Name, namespace, ref.Key))
	}
	return value, nil
}

// Selects is true of every namespace without a selector, and of none with an invalid one.
func Selects(selector *metav1.LabelSelector, namespace *corev1.Namespace) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(namespace.Labels))
}
