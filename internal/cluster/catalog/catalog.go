// Package catalog looks up the roles and the model providers that a namespace may use, and compiles
// workflows against them.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/agentrole"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// Catalog is what a workflow in some namespace can name: roles, models, repositories and other workflows.
type Catalog struct {
	Cache client.Reader
	// Namespace is the operator's. It holds the shared roles and Workflows, and the providers' keys.
	Namespace string
	Forges    *forges.Registry

	workflows client.Reader
}

// +kubebuilder:rbac:groups=baton.dev,resources=agentroles;modelproviders,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

// Compiler makes a program, which is nil if any problem is an error.
type Compiler func(compile.Options) (*program.Program, diag.List)

// Workflow is the Compiler of a workflow.
func Workflow(name string, spec v1.WorkflowSpec) Compiler {
	return func(opts compile.Options) (*program.Program, diag.List) { return compile.Workflow(name, spec, opts) }
}

// Compile gives a compiler the roles and the models of a namespace.
func (c Catalog) Compile(ctx context.Context, namespace string, run *compile.RunRequest, compiler Compiler) (*program.Program, diag.List, error) {
	allowed, err := c.allowedIn(ctx, namespace)
	if err != nil {
		return nil, nil, err
	}
	var failed error
	compiled, problems := compiler(compile.Options{
		Run: run, Cluster: true, Workflows: c.workflowsIn(ctx, namespace, &failed), Forges: c.forgesIn(ctx, namespace, &failed),
		Models: keyedModels{c.set(allowed), func(provider string) error {
			i := slices.IndexFunc(allowed, func(p v1.ModelProvider) bool { return p.Name == provider })
			return c.CheckKey(ctx, &allowed[i])
		}},
		Roles: func(name string) (v1.AgentRoleSpec, bool) {
			return agentrole.Find(name, c.rolesIn(ctx, namespace, &failed), c.rolesIn(ctx, c.Namespace, &failed))
		},
	})
	return compiled, problems, failed
}

// rolesIn gets the AgentRoles of a namespace by name, and adds any error in reading one to failed.
func (c Catalog) rolesIn(ctx context.Context, namespace string, failed *error) func(string) (v1.AgentRoleSpec, bool) {
	return func(name string) (v1.AgentRoleSpec, bool) {
		var role v1.AgentRole
		err := c.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &role)
		*failed = errors.Join(*failed, client.IgnoreNotFound(err))
		return role.Spec, err == nil
	}
}

// Providers are those that a namespace may call now.
func (c Catalog) Providers(ctx context.Context, namespace string) (*providers.Set, error) {
	allowed, err := c.allowedIn(ctx, namespace)
	return c.set(allowed), err
}

func (c Catalog) set(list []v1.ModelProvider) *providers.Set {
	return providers.New(providers.Config{Providers: list, Key: c.key})
}

func (c Catalog) allowedIn(ctx context.Context, name string) ([]v1.ModelProvider, error) {
	var namespace corev1.Namespace
	var all v1.ModelProviderList
	if err := errors.Join(c.Cache.Get(ctx, client.ObjectKey{Name: name}, &namespace), c.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all.Items, func(p v1.ModelProvider) bool { return !cached.Selects(p.Spec.NamespaceSelector, &namespace) }), nil
}

func (c Catalog) key(ctx context.Context, source v1.KeySource) (string, error) {
	ref := source.SecretRef
	if ref == nil {
		return "", errors.New("on a cluster, apiKey needs a secretRef")
	}
	key, err := cached.SecretValue(ctx, c.Cache, c.Namespace, *ref)
	if _, missing := errors.AsType[cached.MissingSecretError](err); missing {
		return "", fmt.Errorf("its key is missing: %w", err)
	}
	return key, err
}

// CheckKey says why a provider's key cannot be read.
func (c Catalog) CheckKey(ctx context.Context, provider *v1.ModelProvider) error {
	if provider.Spec.APIKey == nil {
		return nil
	}
	_, err := c.key(ctx, *provider.Spec.APIKey)
	return err
}

// keyedModels resolves a model only once its provider's key is there, so that a run which is
// applied before the Secret waits for it.
type keyedModels struct {
	*providers.Set
	checkKey func(provider string) error
}

func (m keyedModels) Resolve(name string) (protocol.Model, string, error) {
	model, warning, err := m.Set.Resolve(name)
	if err != nil {
		return model, warning, err
	}
	if err := m.checkKey(model.Provider); err != nil {
		return model, warning, fmt.Errorf("provider %s cannot be used: %w", model.Provider, err)
	}
	return model, warning, nil
}

// Affected selects the namespaces that a change to a role, a provider, a Workflow or a Namespace can affect.
func (c Catalog) Affected(changed client.Object) client.InNamespace {
	if _, isNamespace := changed.(*corev1.Namespace); isNamespace {
		return client.InNamespace(changed.GetName())
	}
	if changed.GetNamespace() == c.Namespace {
		return metav1.NamespaceAll
	}
	return client.InNamespace(changed.GetNamespace())
}
