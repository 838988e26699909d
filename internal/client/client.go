// Package client finds, follows, steers and resumes runs, on this machine and on a cluster. The
// command line and the web pages are both built on it. It prints nothing: errors have types, and
// warnings are returned.
package client

import (
	"context"
	"errors"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// Run is a local run or one on a cluster.
type Run interface {
	// Object is the run as it was when it was found. A local run has no namespace.
	Object() *v1.WorkflowRun
	Records() records.Store
	// Watch reports the run and its changes until it has ended, or nobody drives it any more. It
	// fails if the run is deleted. Activity may be nil, and may be called concurrently.
	Watch(ctx context.Context, changed func(*v1.WorkflowRun), activity func(protocol.Activity)) error
	// Drive makes this process carry the run out until release is called. Release is nil if the
	// operator or another process does so already.
	Drive(ctx context.Context) (release func() error, err error)
	// Decide returns an *engine.Refusal for a decision that had no effect.
	Decide(ctx context.Context, decision v1.DecisionSpec) error
	Cancel(ctx context.Context) error
	Suspend(ctx context.Context, suspend bool) error
	// Delete stops the run, and removes it with its records.
	Delete(ctx context.Context) error
}

// Place is where runs are.
type Place string

// The places.
const (
	Local   Place = "local"
	Cluster Place = "cluster"
)

// LocalNamespace is shown as the namespace of a local run. No namespace can have this name.
const LocalNamespace = "(local)"

// Config says where a Client looks for runs. By default that is both places. Any option of the
// cluster limits it to the cluster.
type Config struct {
	// Host has the local runs. An empty Dir means the default one.
	Host    local.Host
	Cluster cluster.Options
	// LocalOnly leaves the cluster out.
	LocalOnly bool
	// AllNamespaces makes lists cover the whole cluster.
	AllNamespaces bool
}

func (c Config) clusterOnly() bool { return c.Cluster != cluster.Options{} || c.AllNamespaces }

// Client is safe for concurrent use.
type Client struct {
	config Config
	noHost bool
	// cluster connects on first use, so that a local command never reads the kubeconfig.
	cluster func() (*cluster.Cluster, error)
	// endedCosts has the cost.Parts of ended runs by UID, since a page asks for them again and again.
	endedCosts sync.Map
}

// New makes a Client. It reads no file and makes no request.
func New(config Config) *Client {
	return &Client{config: config, cluster: sync.OnceValues(func() (*cluster.Cluster, error) {
		connection, err := cluster.Connect(config.Cluster)
		if err == nil && config.AllNamespaces {
			connection = connection.In("")
		}
		return connection, err
	})}
}

// ForConnection makes a Client for a server. It has that connection, and nothing of this machine.
func ForConnection(connection *cluster.Cluster) *Client {
	return &Client{config: Config{AllNamespaces: true}, noHost: true, cluster: func() (*cluster.Cluster, error) { return connection, nil }}
}

// Host is the place of local runs.
func (c *Client) Host() (host local.Host, err error) {
	if c.noHost {
		return host, errors.New("this server has no local runs")
	}
	host = c.config.Host
	if host.Dir == "" {
		host.Dir, err = local.DefaultDir(host.Env)
	}
	return host, err
}
