package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/ui"
	"baton.dev/baton/internal/ui/draft"
)

const headerTimeout = 10 * time.Second

type uiFlags struct {
	source sourceFlags
	port   uint16
}

func (a *app) uiCommand() *cobra.Command {
	var flags uiFlags
	cmd := a.onRuns(&cobra.Command{
		Use:   "ui",
		Short: "Watch runs and build workflows in a browser",
		Long: "Watch runs and build workflows in a browser. The pages are served to this machine only, at the\n" +
			"address that is printed, and show the runs that `baton get` would.",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error { return a.serveUI(ctx, &flags) }),
	})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	a.allNamespacesFlag(cmd)
	flags.source.register(cmd)
	cmd.Flags().Uint16Var(&flags.port, "port", 0, "listen on this `port`, instead of any free one")
	return cmd
}

func (a *app) serveUI(ctx context.Context, flags *uiFlags) error {
	config, err := a.loadSources(&flags.source)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(flags.port))))
	if err != nil {
		return fmt.Errorf("opening a port for the pages: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	backend, token := newUIBackend(ctx, a, flags.source.config), rand.Text()
	defer backend.close()
	defer stop()

	editor := draft.Editor{Options: a.formatOptions(&flags.source, config)}
	server := &http.Server{
		Handler:           ui.Handler(ui.Config{Backend: backend, Editor: editor, Token: token, Now: a.now}),
		ReadHeaderTimeout: headerTimeout,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	a.err.Say("Open this address. Whoever has it can act as you, until you stop with Ctrl-C.")
	// A browser sends no fragment, so the token is in no request line.
	a.out.Say("http://%s/#token=%s", listener.Addr(), token)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
