package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
)

// grantedForges is the compile.Forges of a namespace.
type grantedForges struct {
	list func() []v1.Forge
	open func(name, path string) (forges.Connection, error)
}

// forgesIn adds any error in listing the Forges to failed.
func (c Catalog) forgesIn(ctx context.Context, namespace string, failed *error) grantedForges {
	return grantedForges{
		list: func() []v1.Forge {
			var all v1.ForgeList
			*failed = errors.Join(*failed, c.Cache.List(ctx, &all))
			slices.SortFunc(all.Items, func(a, b v1.Forge) int { return cmp.Compare(a.Name, b.Name) })
			return all.Items
		},
		open: func(name, path string) (forges.Connection, error) {
			return c.Forges.OpenFor(ctx, name, namespace, path)
		},
	}
}

// Named also needs the Forge's credentials, so that a run which is applied before their Secret waits for it.
func (g grantedForges) Named(name, path string) (protocol.Repository, error) {
	connection, err := g.open(name, path)
	if err != nil {
		return protocol.Repository{}, err
	}
	return protocol.Repository{Forge: name, Site: forges.SiteOf(connection.Forge), Path: path}, nil
}

// At takes the first Forge with a grant, since several may be at one address.
func (g grantedForges) At(address string) (_ *protocol.Repository, refusal error) {
	for _, host := range g.list() {
		path := forges.SiteOf(&host).PathOf(address)
		if !forge.IsRepository(path) {
			continue
		}
		repository, err := g.Named(host.Name, path)
		switch {
		case err == nil:
			return &repository, nil
		case !errors.Is(err, forges.ErrNotGranted):
			return &repository, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}
