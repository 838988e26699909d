package app

import (
	"errors"
	"net"
	"time"

	"gocloud.dev/blob"
	ctrl "sigs.k8s.io/controller-runtime"

	"baton.dev/baton/controllers"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/archiveserver"
	"baton.dev/baton/internal/cluster/certs"
	"baton.dev/baton/internal/cluster/retention"
)

// archiveService is the Service through which the API server reaches the archive.
const archiveService = "baton-archive"

// ArchiveOptions are the settings of the archive.
type ArchiveOptions struct {
	// Bucket is nil if there is no archive.
	Bucket *blob.Bucket
	// Listener accepts the API server.
	Listener net.Listener
	// Retention is how long a run is kept after its end. Zero is for ever.
	Retention time.Duration
	// DeletionWait is how long the deletion of a run waits for its copy. With zero, runs get no finalizer.
	DeletionWait time.Duration
}

func (a ArchiveOptions) deletionWait() time.Duration {
	if a.Bucket == nil {
		return 0
	}
	return a.DeletionWait
}

func (a ArchiveOptions) open(mgr ctrl.Manager) *archive.Archive {
	if a.Bucket == nil {
		return nil
	}
	opened := archive.New(a.Bucket, mgr.GetLogger().WithName("archive"))
	opened.Cluster = mgr.GetClient()
	return opened
}

// addArchive has each replica serve the archive, and the leader write it.
func (o *Operator) addArchive(mgr ctrl.Manager, remover retention.Remover) error {
	if o.archive == nil {
		return nil
	}
	cache, options, leading := mgr.GetClient(), o.options, o.election.WhileLeading(mgr)
	certificates := certs.NewHolder(archiveService + "." + options.Namespace + ".svc")
	err := errors.Join(
		mgr.Add(&archiveserver.Server{
			Listener: options.Archive.Listener, Certificates: certificates, Access: o.access, Archive: o.archive,
			Log: mgr.GetLogger().WithName("archive"),
		}),
		setUp(mgr, &controllers.ArchiveAPIReconciler{Cache: cache, Live: o.live, Certificates: certificates}),
		setUp(leading, &controllers.ArchiveReconciler{
			Cache: cache, Live: o.live, Archive: o.archive, Readable: o.access.Check, Remover: remover, Events: o.events, Clock: options.Clock,
		}),
	)
	if err != nil || options.Archive.Retention == 0 {
		return err
	}
	return setUp(leading, &controllers.PruneReconciler{Cache: cache, Archive: o.archive, Retention: options.Archive.Retention, Clock: options.Clock})
}
