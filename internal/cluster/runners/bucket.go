package runners

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
)

// bucketParts is the runner.Parts of an installation with an archive.
type bucketParts struct {
	archive.Parts
	run    *v1.WorkflowRun
	config *Config
	warned sync.Once
}

func (r *Registry) partsOf(id archive.ID, run *v1.WorkflowRun) runner.Parts {
	if r.config.Archive == nil {
		return nil
	}
	return &bucketParts{Parts: archive.Parts{Archive: r.config.Archive, ID: id}, run: run, config: &r.config}
}

func (r *Registry) cachesOf(namespace string, p *program.Program) runner.Caches {
	if r.config.Archive == nil {
		return nil
	}
	return r.config.Archive.Caches(namespace, p.Name, ptr.Deref(p.Git(), v1.GitSource{}).URL)
}

// Put leaves a part to etcd while the bucket cannot be written, or clients could not read it.
func (p *bucketParts) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	err := p.config.ArchiveReadable(ctx)
	if err == nil {
		err = p.Parts.Put(ctx, ref, data)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	err = fmt.Errorf("%w, since %w", runner.ErrUseRecords, err)
	p.warned.Do(func() {
		p.config.Status.Events.Record(p.run, corev1.EventTypeWarning, "ArchiveFailed", "Archive", err.Error())
	})
	return err
}
