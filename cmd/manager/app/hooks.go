package app

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/hooks"
)

// addHooks has each replica take the deliveries of forges, and be ready only once it does.
func (o *Operator) addHooks(mgr ctrl.Manager) error {
	if o.options.HookListener == nil {
		return nil
	}
	commands := func(context.Context, forges.Connection, *v1.Event) (bool, error) { return false, nil }
	server := &hooks.Server{
		Listener: o.options.HookListener, Linger: o.options.HookLinger, Informers: mgr.GetCache(),
		Dispatcher: hooks.NewDispatcher(o.forges, o.live, commands, o.options.Clock),
		Count:      o.metrics.Received, Log: mgr.GetLogger().WithName("hooks"),
	}
	return errors.Join(mgr.Add(server), mgr.AddReadyzCheck("hooks", server.Ready))
}
