package git

import (
	"context"
	"os"
	"path/filepath"
)

// unfiltered leaves git only the line ends to convert, which may differ between two checkouts.
const unfiltered = "\n* -filter -ident -working-tree-encoding\n"

// Apply applies all or none of a patch between snapshots to the files below the runner's directory.
// A snapshot has a file as it is checked out, whereas git takes a patch to be of the stored form.
func (r Runner) Apply(ctx context.Context, patch string) error {
	private, err := os.MkdirTemp("", "baton-apply-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	plain, err := r.withoutFilters(ctx, private)
	if err != nil {
		return err
	}
	apply := func(r Runner) error {
		// The directory may be one that the repository around it ignores.
		_, err := r.With("GIT_WORK_TREE=.").Feed(ctx, patch, "apply", "--whitespace=nowarn")
		return err
	}
	// A snapshot does have the stored form of a large LFS file, and of all filtered files in a Pod.
	if err := apply(plain); err != nil && apply(r) != nil {
		return err
	}
	return nil
}

// withoutFilters returns a runner with a new git directory, since only there can attributes be overruled.
func (r Runner) withoutFilters(ctx context.Context, gitDir string) (Runner, error) {
	var settings Settings
	create := []string{"init", "--quiet", "--bare", "--template="}
	if repo, err := r.Locate(ctx); err == nil { // There need not be one.
		format, err := r.Line(ctx, "rev-parse", "--show-object-format")
		if err != nil {
			return r, err
		}
		if settings, err = repo.Settings(ctx, r); err != nil {
			return r, err
		}
		create = append(create, "--object-format="+format)
	}
	if err := r.Run(ctx, append(create, gitDir)...); err != nil {
		return r, err
	}
	if err := os.Mkdir(filepath.Join(gitDir, "info"), 0o700); err != nil {
		return r, err
	}
	err := os.WriteFile(filepath.Join(gitDir, "info/attributes"), []byte(settings.Attributes+unfiltered), 0o600)
	return settings.Apply(r).With("GIT_DIR=" + gitDir), err
}
