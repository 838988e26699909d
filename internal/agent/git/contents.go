package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"baton.dev/baton/internal/snapshot/object"
)

// checkContents checks each file that the new commits would publish, since a step can stage and
// commit files too, and notes those that the diff does not show.
func (p *Plan) checkContents(ctx context.Context, ignoredAtStart func(string) bool) error {
	before, err := treeFiles(p.staging.objects, p.From)
	if err != nil {
		return err
	}
	after, err := treeFiles(p.staging.objects, p.Tree)
	if err != nil {
		return err
	}
	// names says of each new file whether it is a regular one, which a filter would apply to.
	names, hidden, submodules := map[string]bool{}, map[string]bool{}, files{}
	for _, c := range p.commits {
		added, err := addedBy(p.staging.objects, c)
		if err != nil {
			return err
		}
		for name, entry := range added {
			if err := cmp.Or(ctx.Err(), p.staging.verify(entry)); err != nil {
				return fmt.Errorf("reading %q of commit %.12s: %w", name, c.ID, err)
			}
			names[name] = names[name] || entry.Mode.IsRegular()
			if entry.ID != before[name].ID && entry.ID != after[name].ID {
				hidden[name] = true
			}
			if entry.Mode == object.ModeGitlink && entry == after[name] && entry != before[name] {
				submodules[name] = entry
			}
		}
	}
	p.OnlyInCommits = slices.Sorted(maps.Keys(hidden))
	all := slices.Collect(maps.Keys(names))
	filtered, err := p.staging.filtered(ctx, filter(all, func(name string) bool { return names[name] }), before, after)
	// A file that the base has is public already, whatever the rules said of its folder.
	ignored := filter(all, func(name string) bool { return !before[name].Exists() && ignoredAtStart(name) })
	return cmp.Or(err, refuseFiles(whyIgnored, ignored), refuseFiles(whyFiltered, slices.Collect(maps.Keys(filtered))),
		p.staging.refuseUnpushed(ctx, submodules))
}

// addedBy lists the files of a commit that none of its parents has in that form.
func addedBy(objects *object.Database, c *commit) (files, error) {
	parents := c.Parents
	if len(parents) == 0 {
		parents = []object.ID{""}
	}
	var added files
	for i, parent := range parents {
		tree, err := treeOf(objects, parent)
		if err != nil {
			return nil, err
		}
		changes, err := objects.Diff(tree, c.Tree)
		if err != nil {
			return nil, err
		}
		common := files{}
		for _, change := range changes {
			if change.New.Exists() && (i == 0 || added[change.Path].Exists()) {
				common[change.Path] = change.New
			}
		}
		added = common
	}
	return added, nil
}

// verify checks a file's hash, which git does not when it sends the file.
func (s *StagingRepo) verify(entry object.Entry) error {
	if entry.Mode == object.ModeGitlink {
		return nil
	}
	contents, err := s.objects.Open(entry.ID)
	if err != nil {
		return err
	}
	defer contents.Close()
	_, err = io.Copy(io.Discard, contents)
	return err
}
