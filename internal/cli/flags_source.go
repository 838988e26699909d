package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/formats"
)

// sourceFlags say where to find a workflow file, and what it names.
type sourceFlags struct {
	home            string
	config, profile string
	roleDirs        []string
	// forCluster is set by a command that sends the workflow to a cluster.
	forCluster bool
}

func newSourceFlags(env local.Env) *sourceFlags { return &sourceFlags{home: env.Get("HOME")} }

func (f *sourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "a `file` of ModelProviders, AgentRoles and SpendQuotas")
	cmd.Flags().StringArrayVar(&f.roleDirs, "roles", nil, "a `directory` in which to look for roles and skills")
	cmd.Flags().StringVar(&f.profile, "profile", "", "a pikit profile, by `name` or file")
}

func (f *sourceFlags) formatOptions(config *formats.Config) formats.Options {
	return formats.Options{Dir: ".", Home: f.home, RoleDirs: f.roleDirs, Roles: config.Role, Profile: f.profile, ForCluster: f.forCluster}
}

// loadConfig checks the flags, and reads the configuration, which is nil if there is none.
func (f *sourceFlags) loadConfig() (*formats.Config, error) {
	for _, dir := range f.roleDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, usagef("--roles: %s is not a directory", dir)
		}
	}
	if f.config == "" {
		return nil, nil
	}
	config, problems := formats.LoadConfig(f.config)
	if problems.HasErrors() {
		return nil, &client.InvalidError{Problems: problems}
	}
	return config, nil
}

// load reads a workflow, given as a file or by name.
func (f *sourceFlags) load(fileOrName string) (*client.Workflow, error) {
	config, err := f.loadConfig()
	if err != nil {
		return nil, err
	}
	options := f.formatOptions(config)
	path, err := formats.Find(fileOrName, options)
	if err != nil {
		return nil, usageError{err}
	}
	return client.LoadWorkflow(path, options, config)
}

func (f *sourceFlags) completeWorkflows(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []string
	for _, entry := range formats.List(".", f.formatOptions(nil)) {
		if typed != "" && strings.HasPrefix(entry.Name, typed) {
			names = append(names, entry.Name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
