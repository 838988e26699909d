package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/ui"
	"baton.dev/baton/internal/ui/diskfile"
	"baton.dev/baton/internal/ui/draft"
	"baton.dev/baton/internal/workflow/formats"
)

const headerTimeout = 10 * time.Second

type uiCommand struct {
	con    console
	where  *clientFlags
	source *sourceFlags
	port   uint16
	runs   *rehearsingClient
}

func newUICommand(con console, host local.Host) *cobra.Command {
	c := &uiCommand{con: con, where: newClientFlags(host), source: newSourceFlags(host.Env)}
	cmd := &cobra.Command{
		Use:   "ui [FILE]",
		Short: "Watch runs and build workflows in a browser",
		Long: "Watch runs and build workflows in a browser. The pages are served to this machine only, at the\n" +
			"address that is printed, and show the runs that `baton get` would. With a file, the builder opens\n" +
			"it, and saves it in place.",
		Args: cobra.MaximumNArgs(1),
		RunE: action(c.run),
	}
	c.where.register(cmd)
	c.where.registerAllNamespaces(cmd)
	c.source.register(cmd)
	cmd.ValidArgsFunction = c.source.completeWorkflows
	cmd.Flags().Uint16Var(&c.port, "port", 0, "listen on this `port`, instead of any free one")
	return cmd
}

func (c *uiCommand) run(ctx context.Context, args []string) error {
	config, err := c.source.loadConfig()
	if err != nil {
		return err
	}
	options := c.source.formatOptions(config)
	var file *diskfile.File
	var firstPage string
	if len(args) > 0 {
		if file, err = openFile(args[0], options); err != nil {
			return usageError{err}
		}
		firstPage = "/builder"
	}
	listener, err := listenForPages(ctx, c.port, c.where.Host.Env)
	if err != nil {
		return fmt.Errorf("opening a port for the pages: %w", err)
	}
	c.runs = &rehearsingClient{Client: c.where.client(), host: c.where.Host, source: c.source}
	defer c.runs.removeRehearsals(c.con)
	background := client.NewBackground(ctx, c.runStarted, c.runStopped)
	defer background.Close()

	token := rand.Text()
	server := &http.Server{ReadHeaderTimeout: headerTimeout, Handler: ui.Handler(ui.Config{
		Client: c.runs, Rehearser: c.runs, Background: background, ConfigFile: c.source.config,
		Editor: draft.Editor{Options: options}, File: file, Token: token, Now: c.con.now,
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	c.con.err.Say("Open this address. Whoever has it can act as you, until you stop with Ctrl-C.")
	// A browser sends no fragment, so the token is in no request line.
	c.con.out.Say("http://%s/#token=%s%s", listener.Addr(), token, firstPage)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func openFile(fileOrName string, options formats.Options) (*diskfile.File, error) {
	path, err := formats.Find(fileOrName, options)
	if err != nil {
		return nil, err
	}
	return diskfile.Open(path)
}

func (c *uiCommand) runStarted(run *v1.WorkflowRun) {
	if c.runs.find(run.Name) == nil {
		c.con.err.Say("%s goes on in this process.", run.Name)
	}
}

func (c *uiCommand) runStopped(run *v1.WorkflowRun, err error) {
	if err != nil {
		c.con.printError(err)
	}
	if !run.Status.Phase.Final() && c.runs.find(run.Name) == nil {
		c.con.err.Say("Go on with: %s", newHints(c.con, c.where).command("resume", run))
	}
}
