package forges

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/source/diag"
)

// Validate finds the errors of a Forge that its schema cannot.
func Validate(spec v1.ForgeSpec) (problems diag.List) {
	for i, grant := range spec.Grants {
		for j, pattern := range grant.Repositories {
			if !forge.IsPattern(pattern) || !strings.Contains(pattern, "*") && !forge.IsRepository(pattern) {
				problems = append(problems, diag.Problem{
					Field:   fmt.Sprintf("grants[%d].repositories[%d]", i, j),
					Message: fmt.Sprintf("%q is not a path or a pattern", diag.Brief(pattern)),
					Hint:    "write acme/app, acme/* or acme/**, with no host and no .git",
				})
			}
		}
		if _, err := metav1.LabelSelectorAsSelector(&grant.NamespaceSelector); err != nil {
			problems = append(problems, diag.Problem{Field: fmt.Sprintf("grants[%d].namespaceSelector", i), Message: err.Error()})
		}
	}
	return problems
}

// CheckSecrets returns an error that names the first Secret that a Forge lacks.
func (r *Registry) CheckSecrets(ctx context.Context, spec v1.ForgeSpec) error {
	_, err := r.config(ctx, spec)
	if err == nil && spec.WebhookSecret != nil {
		_, err = r.Secret(ctx, *spec.WebhookSecret)
	}
	return err
}

// SignIn tries a Forge's credentials, and gives the account's name. It makes a new client, since one
// that is kept remembers the name.
func (r *Registry) SignIn(ctx context.Context, host *v1.Forge) (login string, _ error) {
	config, err := r.config(ctx, host.Spec)
	if err != nil {
		return "", err
	}
	fresh, err := clients.New(config)
	if err != nil {
		return "", err
	}
	return fresh.Login(ctx)
}

// CheckTriggers warns of each trigger of a Workflow that no event can reach. The reason is that of the first.
func (r *Registry) CheckTriggers(ctx context.Context, workflow *v1.Workflow) (first v1.Reason, warnings diag.List, _ error) {
	for i, trigger := range workflow.Spec.Triggers {
		reason, message, err := r.checkTrigger(ctx, workflow.Namespace, trigger)
		if err != nil {
			return "", nil, err
		} else if reason == "" {
			continue
		}
		first = cmp.Or(first, reason)
		warnings = append(warnings, diag.Problem{Warning: true, Field: fmt.Sprintf("triggers[%d]", i), Message: message})
	}
	return first, warnings, nil
}

func (r *Registry) checkTrigger(ctx context.Context, namespace string, trigger v1.Trigger) (_ v1.Reason, message string, _ error) {
	if namespace == r.Namespace {
		return v1.ReasonNotGranted, "no run is started in the operator's own namespace", nil
	}
	var host v1.Forge
	if err := r.Cache.Get(ctx, client.ObjectKey{Name: trigger.Forge}, &host); apierrors.IsNotFound(err) {
		return v1.ReasonForgeNotFound, fmt.Sprintf("there is no Forge %q", diag.Brief(trigger.Forge)), nil
	} else if err != nil {
		return "", "", err
	}
	granted, err := r.granted(ctx, &host, namespace)
	switch {
	case err != nil:
		return "", "", err
	case !slices.ContainsFunc(granted, func(pattern string) bool { return forge.Overlap(pattern, trigger.Repository) }):
		return v1.ReasonNotGranted, fmt.Sprintf("Forge %s does not grant %s to namespace %s", host.Name, diag.Brief(trigger.Repository), namespace), nil
	case host.Spec.WebhookSecret == nil:
		return v1.ReasonNoHooks, fmt.Sprintf("Forge %s has no webhookSecret, and so takes no hooks", host.Name), nil
	}
	return "", "", nil
}
