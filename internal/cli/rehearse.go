package cli

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"baton.dev/baton/internal/agent/mirror"
	"baton.dev/baton/internal/cli/workflowtest"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui"
	"baton.dev/baton/internal/workflow/formats"
)

// rehearsingClient also runs the builder's drafts, each as a test case with a scratch directory of
// its own. Open finds those runs, but they are in no list, and count against no quota.
type rehearsingClient struct {
	*client.Client
	host   local.Host
	source *sourceFlags

	mu        sync.Mutex
	scratches []string
}

// Rehearse starts a draft, and drives it.
func (c *rehearsingClient) Rehearse(ctx context.Context, rehearsal ui.Rehearsal) (client.Active, error) {
	w, err := c.load(rehearsal)
	if err != nil {
		return client.Active{}, err
	}
	testCase, problems := workflowtest.NewCase([]byte(rehearsal.Script))
	if problems.HasErrors() {
		return client.Active{}, &client.InvalidError{Problems: problems}
	}
	testCase.Input, testCase.Inputs = rehearsal.Input, rehearsal.Inputs
	suite := workflowtest.Suite{File: &workflowtest.File{}, Host: c.host, Compile: w.Compile}
	if suite.Setup, err = w.LocalSetup(local.Setup{Config: c.source.config}); err != nil {
		return client.Active{}, err
	}
	scratch, err := c.newScratch()
	if err != nil {
		return client.Active{}, err
	}
	if suite.Setup.Workflow != "" { // A run reads the workflow's providers from a file, and the draft may be in none.
		suite.Setup.Workflow = filepath.Join(scratch, "draft.yaml")
		if err := os.WriteFile(suite.Setup.Workflow, []byte(rehearsal.Text), 0o600); err != nil {
			return client.Active{}, err
		}
	}
	run, problems, err := suite.Create(ctx, testCase, local.NewName("rehearsal"), scratch)
	if err != nil {
		return client.Active{}, err
	} else if run == nil {
		return client.Active{}, &client.InvalidError{Problems: problems}
	}
	active, _, err := c.Resume(ctx, run, client.ResumeOptions{})
	return active, err
}

func (c *rehearsingClient) load(rehearsal ui.Rehearsal) (*client.Workflow, error) {
	config, err := c.source.loadConfig()
	if err != nil {
		return nil, err
	}
	file, problems := source.FromBytes(rehearsal.Path, []byte(rehearsal.Text))
	if file == nil {
		return nil, &client.InvalidError{Problems: problems}
	}
	document, problems := formats.LoadFile(file, c.source.formatOptions(config))
	if document == nil || problems.HasErrors() {
		return nil, &client.InvalidError{Problems: problems}
	}
	return &client.Workflow{Document: document, Config: config}, nil
}

func (c *rehearsingClient) newScratch() (string, error) {
	scratch, err := os.MkdirTemp(c.host.Env.Get("TMPDIR"), "baton-rehearsal-")
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.scratches = append(c.scratches, scratch)
	}
	return scratch, err
}

// Open looks among the rehearsals first.
func (c *rehearsingClient) Open(ctx context.Context, namespace, name string) (client.Run, error) {
	if run := c.find(name); run != nil && namespace == "" {
		return run, nil
	}
	return c.Client.Open(ctx, namespace, name)
}

// find gives nil for a run that is no rehearsal.
func (c *rehearsingClient) find(name string) *local.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, scratch := range c.scratches {
		if run, err := workflowtest.HostIn(c.host, scratch).Open(name); err == nil {
			return run
		}
	}
	return nil
}

// removeRehearsals is called once nothing drives them any more.
func (c *rehearsingClient) removeRehearsals(con console) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, scratch := range c.scratches {
		if err := mirror.Remove(scratch); err != nil {
			con.warn("%v", err)
		}
	}
}
