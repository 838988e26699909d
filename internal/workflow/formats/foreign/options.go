// Package foreign is what the converters of other tools' files share: the workflow being built,
// valid names, and the search for roles and skills.
package foreign

import (
	"path/filepath"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Options say where to look for what a file names. Places that are left empty are not searched.
type Options struct {
	// Dir is the project's directory, usually the current one.
	Dir string
	// Home is the user's home directory.
	Home string
	// RoleDirs are further directories of roles and skills.
	RoleDirs []string
	// Roles finds the roles of the configuration. It may be nil.
	Roles func(name string) (v1.AgentRoleSpec, bool)
	// Profile is the name or the path of a pikit profile, which gives the model aliases a meaning.
	Profile string
	// KeepMissingRoles converts a file whose roles are not found, and leaves them for the compiler to report.
	KeepMissingRoles bool
	// ForCluster takes from a Secret what may be a credential, since a WorkflowRun shows its inputs.
	ForCluster bool
}

// Beside lists the directories of that name next to a file, and next to the file's directory.
func Beside(file, name string) []string {
	return []string{filepath.Join(filepath.Dir(file), name), filepath.Join(filepath.Dir(file), "..", name)}
}

// Under lists the paths below a directory, or none when there is no directory.
func Under(dir string, paths ...string) (joined []string) {
	if dir == "" {
		return nil
	}
	for _, path := range paths {
		joined = append(joined, filepath.Join(dir, path))
	}
	return joined
}

// InRoleDirs lists each of RoleDirs, and its subdirectory of that name.
func (o Options) InRoleDirs(name string) (dirs []string) {
	for _, dir := range o.RoleDirs {
		dirs = append(dirs, Under(dir, ".", name)...)
	}
	return dirs
}

// SkillDirs lists where a file's skills may be: beside it, in RoleDirs, and at the usual paths in
// the project and then the home directory.
func (o Options) SkillDirs(file string, usual ...string) []string {
	return Distinct([]string{filepath.Dir(file)}, Beside(file, "skills"), o.InRoleDirs("skills"), Under(o.Dir, usual...), Under(o.Home, usual...))
}

// Distinct joins lists and keeps the first of each element.
func Distinct[T comparable](lists ...[]T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(element T) bool {
		repeated := seen[element]
		seen[element] = true
		return repeated
	})
}
