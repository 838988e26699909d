// Package runrecords stores a run's records as RunRecord objects. The command line imports it too,
// so it depends on nothing of the operator.
package runrecords

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/run/records"
)

// chunkSize leaves room for base64 within etcd's limit of 1.5 MiB.
const chunkSize = 768 << 10

// Store is the records.Store of one run.
type Store struct {
	// Client must not read from a cache.
	Client client.Client
	Run    *v1.WorkflowRun
}

// Put stores a record. Its chunks go first, so that a head is never seen without them. They are
// named by their contents, so that two writers of one head cannot mix theirs.
func (s Store) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	var chunks []string
	for ; len(data) > chunkSize; data = data[chunkSize:] {
		sum := sha256.Sum256(data[:chunkSize])
		chunk := s.object(fmt.Sprintf("c%x", sum[:12]), v1.RunRecordSpec{Data: data[:chunkSize]})
		if err := s.Client.Create(ctx, chunk); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		chunks = append(chunks, chunk.Name)
	}
	err := s.Client.Create(ctx, s.object(string(ref), v1.RunRecordSpec{Chunks: chunks, Data: data}))
	if apierrors.IsAlreadyExists(err) {
		return records.ErrExists
	}
	return err
}

// Get fetches a record and its chunks.
func (s Store) Get(ctx context.Context, ref v1.Ref) ([]byte, error) {
	var data bytes.Buffer
	if err := s.Stream(ctx, ref, &data); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// Stream writes a record out, a chunk at a time.
func (s Store) Stream(ctx context.Context, ref v1.Ref, w io.Writer) error {
	head, err := s.fetch(ctx, child.Name(s.Run, string(ref)))
	if err != nil {
		return err
	}
	for _, name := range head.Chunks {
		chunk, err := s.fetch(ctx, name)
		if err != nil {
			return err
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
	}
	_, err = w.Write(head.Data)
	return err
}

var chunkName = regexp.MustCompile(`^c[0-9a-f]{24}$`)

// Refs lists the run's records.
func (s Store) Refs(ctx context.Context) (refs []v1.Ref, err error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind("RunRecordList"))
	err = s.Client.List(ctx, list, client.InNamespace(s.Run.Namespace), client.MatchingLabels(child.Labels(s.Run)))
	for _, record := range list.Items {
		if ref, ok := strings.CutPrefix(record.Name, child.Name(s.Run, "")); ok && !chunkName.MatchString(ref) {
			refs = append(refs, v1.Ref(ref))
		}
	}
	return refs, err
}

// Delete removes a record if it is there, but not its chunks.
func (s Store) Delete(ctx context.Context, ref v1.Ref) error {
	return client.IgnoreNotFound(s.Client.Delete(ctx, s.object(string(ref), v1.RunRecordSpec{})))
}

// Remove deletes a record with its chunks, which no other may share. It returns its size, or zero if it was gone.
func (s Store) Remove(ctx context.Context, ref v1.Ref) (size int, err error) {
	head, err := s.fetch(ctx, child.Name(s.Run, string(ref)))
	if errors.Is(err, records.ErrNotFound) {
		return 0, nil
	}
	for _, name := range append(head.Chunks, child.Name(s.Run, string(ref))) {
		if err == nil {
			err = s.Delete(ctx, v1.Ref(strings.TrimPrefix(name, child.Name(s.Run, ""))))
		}
	}
	if err != nil {
		return 0, err
	}
	return len(head.Chunks)*chunkSize + len(head.Data), nil
}

func (s Store) fetch(ctx context.Context, name string) (v1.RunRecordSpec, error) {
	var record v1.RunRecord
	err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Run.Namespace, Name: name}, &record)
	if apierrors.IsNotFound(err) {
		err = records.ErrNotFound
	}
	return record.Spec, err
}

func (s Store) object(suffix string, spec v1.RunRecordSpec) *v1.RunRecord {
	// The client decodes the reply into the object, which must not reach the caller's bytes.
	return &v1.RunRecord{ObjectMeta: child.RecordMeta(s.Run, suffix), Spec: *spec.DeepCopy()}
}
