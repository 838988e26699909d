package forgetest

import (
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Objects are a Forge that grants one repository of a Host to one namespace, and its Secret. The
// repository's hooks go to a Relay.
func Objects(host Host, repository string, relay *Relay, secret metav1.ObjectMeta, namespace string) (*v1.Forge, *corev1.Secret) {
	signingKey := rand.Text()
	host.AddHook(repository, relay.URL, signingKey)
	entry := func(key string) *v1.OperatorSecret {
		return &v1.OperatorSecret{SecretRef: v1.SecretKeyRef{Name: secret.Name, Key: key}}
	}
	forge := &v1.Forge{ObjectMeta: metav1.ObjectMeta{Name: secret.Name}, Spec: v1.ForgeSpec{
		Type: host.Type(), URL: host.URL(), Token: entry("token"), WebhookSecret: entry("hook"),
		Grants: []v1.ForgeGrant{{
			Repositories:      []string{repository},
			NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		}},
	}}
	return forge, &corev1.Secret{ObjectMeta: secret, StringData: map[string]string{"token": host.Token(Bot), "hook": signingKey}}
}

// HookPath is where the API server passes a Forge's hooks on to the chart's Service.
func HookPath(operatorNamespace, forge string) string {
	return fmt.Sprintf("/api/v1/namespaces/%s/services/baton-hooks:8080/proxy/hooks/%s", operatorNamespace, forge)
}
