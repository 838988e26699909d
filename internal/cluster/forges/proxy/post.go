package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
)

// openPullRequest takes the text and the target from the agent, and the rest from the attempt.
func (p *proxy) openPullRequest(w http.ResponseWriter, request *http.Request, caller runner.ForgeCaller) error {
	ctx := request.Context()
	repo, err := p.openForPush(ctx, caller, pushers)
	if err != nil {
		return err
	}
	var asked forge.PullRequest
	if err := decode(w, request, &asked); err != nil {
		return err
	}
	if asked.Branch != caller.Branch {
		return refuse("this step may open a pull request only for the branch %s", caller.Branch)
	}
	if err := repo.checkBranch(ctx, caller.Branch); err != nil {
		return err
	}
	posted, err := repo.connection.OpenPullRequest(ctx, forge.PullRequest{
		Repository: repo.Path, Branch: caller.Branch, Target: asked.Target, Title: asked.Title, Body: asked.Body,
	})
	if err != nil {
		return refuse("%v", err)
	}
	opened := v1.Subject{Repository: repo.Path, Number: posted.ID, PullRequest: true}
	if err := p.label(ctx, caller, opened.Label(repo.Forge)); err != nil {
		return fmt.Errorf("labelling the run: %w", err)
	}
	return json.NewEncoder(w).Encode(posted)
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=patch

// label lets a later run on a pull request find the one that opened it.
func (p *proxy) label(ctx context.Context, caller runner.ForgeCaller, value string) error {
	run, err := cached.RunWithUID(ctx, p.Cache, caller.Run)
	if run == nil {
		return err
	}
	// With the UID in the patch, it fails on another run of the same name.
	before := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}}
	after := before.DeepCopy()
	after.UID, after.Labels = run.UID, map[string]string{v1.LabelOpened: value}
	return client.IgnoreNotFound(p.Live.Patch(ctx, after, client.MergeFrom(before)))
}

// putComment takes the text and the end of the key from the agent, and the rest from the run's event.
func (p *proxy) putComment(w http.ResponseWriter, request *http.Request, caller runner.ForgeCaller) error {
	ctx, event := request.Context(), caller.Event
	switch {
	case caller.Kind != program.KindComment:
		return refuse("a %s step cannot comment", caller.Kind)
	case event == nil || event.Number == 0:
		return refuse("the run is about no issue or pull request")
	}
	connection, err := p.open(ctx, caller, event.Forge, event.Repository)
	if err != nil {
		return err
	}
	var asked forge.Comment
	if err := decode(w, request, &asked); err != nil {
		return err
	}
	if asked.Subject != event.Subject() {
		return refuse("this step may comment only on number %d of %s", event.Number, event.Repository)
	}
	// A namespace has no dot in its name, so no key leads to another's comments, or to a status comment.
	key := "step." + caller.Namespace + "." + asked.Key
	posted, err := connection.PutComment(ctx, forge.Comment{Subject: event.Subject(), Key: key, Body: asked.Body, Lines: asked.Lines, SHA: event.SHA})
	if err != nil {
		return refuse("%v", err)
	}
	return json.NewEncoder(w).Encode(posted)
}

func decode(w http.ResponseWriter, request *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, protocol.MaxForgeRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse("the text is larger than the limit of %d MiB", protocol.MaxForgeRequest>>20)
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return refuse("the request is malformed: %v", err)
	}
	return nil
}
