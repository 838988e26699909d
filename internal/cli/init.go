package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"baton.dev/baton/config/schema"
	"baton.dev/baton/internal/cli/scaffold"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/source/diag"
)

func newInitCommand(con console, _ local.Host) *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "init [TEMPLATE]",
		Short: "Write a workflow to start from into the current directory",
		Long: "Write a workflow to start from into the current directory: a small one with its test, or the one of a template.\n\n" +
			"Its first line points editors to a JSON Schema, which is written to " + scaffold.SchemaFile + ". No file is ever replaced.",
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return templateNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: action(func(_ context.Context, args []string) error {
			switch {
			case list && len(args) > 0:
				return usagef("--list takes no template")
			case list:
				return listTemplates(con)
			case len(args) > 0:
				return writeTemplate(con, args[0])
			}
			return writeTemplate(con, scaffold.Starter)
		}),
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the templates, and write nothing")
	return cmd
}

func newSchemaCommand(con console, _ local.Host) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of Baton's files, for editors", Args: cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			_, err := con.out.Data().Write(schema.JSON)
			return err
		}),
	}
}

func templateNames() (names []string) {
	for _, template := range scaffold.Templates() {
		names = append(names, template.Name)
	}
	return names
}

func listTemplates(con console) error {
	var rows [][]string
	for _, template := range scaffold.Templates() {
		description, err := template.Description()
		if err != nil {
			return err
		}
		rows = append(rows, []string{template.Name, description})
	}
	con.out.Lines(term.Table(rows)...)
	return nil
}

func writeTemplate(con console, name string) error {
	names := templateNames()
	i := slices.Index(names, name)
	if i < 0 {
		return usagef("there is no template %q: %s", name, cmp.Or(diag.DidYouMean(name, names), "`"+con.command+" init --list` shows them"))
	}
	template := scaffold.Templates()[i]
	written, err := template.Write(".")
	if errors.Is(err, scaffold.ErrExists) {
		return usagef("%w: move it away, or run this in another directory", err)
	} else if err != nil {
		return err
	}
	con.err.Say("Wrote %s.\n", strings.Join(written, ", "))
	for _, line := range term.Table(nextCommands(con.command, template)) {
		con.err.Lines("  " + line)
	}
	return nil
}

func nextCommands(baton string, template scaffold.Template) [][]string {
	rows := [][]string{{"test it:", baton + " test " + template.Test()}}
	if template.Name != scaffold.Starter {
		return append(rows, []string{"check its models:", baton + " doctor " + template.Workflow()})
	}
	return append(rows,
		[]string{"run it, scripted:", baton + ` run changelog.yaml --script changelog.replies.yaml "Logins may have dots"`},
		[]string{"run it with a key:", baton + ` run changelog.yaml "Logins may have dots"`},
		[]string{"see other templates:", baton + " init --list"},
	)
}
