package app

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"baton.dev/baton/internal/cluster/forges/hooks"
)

// addHooks has each replica take the deliveries of forges, and be ready only once it does.
func (o *Operator) addHooks(mgr ctrl.Manager) error {
	server := &hooks.Server{
		Listener: o.options.HookListener, Linger: o.options.HookLinger, Informers: mgr.GetCache(),
		Dispatcher: hooks.NewDispatcher(o.forges, o.live, o.events, o.options.Clock),
		Count:      o.metrics.Received, Log: mgr.GetLogger().WithName("hooks"),
	}
	return errors.Join(mgr.Add(server), mgr.AddReadyzCheck("hooks", server.Ready))
}
