package tools

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"baton.dev/baton/internal/agent/tools/grep"
	"baton.dev/baton/internal/agent/workspace"
)

const (
	grepHelp = "Search text files for a regular expression (RE2), and get path:line:text for each match. " +
		"Ignored and binary files are left out, unless path names an ignored one."
	grepSchema = `{"type":"object","required":["pattern"],"properties":{
		"pattern":{"type":"string","description":"Start with (?i) to ignore case."},
		"path":{"type":"string","description":"File or directory to search. Default: the working directory."},
		"glob":{"type":"string","description":"Only files that match, such as *.go or src/**/*.{ts,tsx}."},
		"context":{"type":"integer","description":"Lines to show before and after each match."},
		"filesOnly":{"type":"boolean","description":"List only the names of files that match."}}}`

	globHelp   = "List files by name. Ignored files are left out, unless path names an ignored directory."
	globSchema = `{"type":"object","required":["pattern"],"properties":{
		"pattern":{"type":"string","description":"Such as src/**/*.{ts,tsx}. One without a slash matches at any depth."},
		"path":{"type":"string","description":"Directory to search. Default: the working directory."}}}`

	maxMatchShown = 400
	maxContext    = 20
)

type globArgs struct{ Pattern, Path string }

func (b builtin) glob(ctx context.Context, args globArgs) (string, error) {
	return b.search(ctx, args, func(file workspace.File, out *strings.Builder) error {
		fmt.Fprintln(out, b.place.Relative(file.Name))
		return nil
	})
}

type grepArgs struct {
	Pattern, Path, Glob string
	Context             int
	FilesOnly           bool
}

func (b builtin) grep(ctx context.Context, args grepArgs) (string, error) {
	pattern, err := grep.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	reader, masks := b.place.NewReader(), b.place.Secrets.Masks()
	// To mask a file takes longer than to search it.
	lookFirst := len(masks) > 0 && pattern.Avoids(masks)
	return b.search(ctx, globArgs{args.Glob, args.Path}, func(file workspace.File, out *strings.Builder) error {
		if lookFirst {
			if may, err := reader.MayHold(ctx, file, pattern.MayMatch); !may {
				return err
			}
		}
		found := excerpt{builtin: b, name: file.Name, around: min(max(args.Context, 0), maxContext), out: out}
		for block, err := range reader.Blocks(ctx, file) {
			if err != nil {
				return err
			}
			done := 0
			for start, end := range pattern.Lines(block) {
				if args.FilesOnly {
					fmt.Fprintln(out, b.place.Relative(file.Name))
					return nil
				}
				found.pass(block[done:start])
				found.match(block[start:end])
				if done = end; out.Len() > b.limit {
					return nil
				}
			}
			found.pass(block[done:])
		}
		return nil
	})
}

// search visits the files that match a glob, until the result is full. It passes over those that
// cannot be read, unless the path names one.
func (b builtin) search(ctx context.Context, args globArgs, visit func(file workspace.File, out *strings.Builder) error) (string, error) {
	start, err := b.place.Resolve(args.Path)
	if err != nil {
		return "", err
	}
	if !doublestar.ValidatePattern(args.Pattern) {
		return "", fmt.Errorf("%q is not a valid glob", args.Pattern)
	}
	var out strings.Builder
	for file, err := range b.place.Files(ctx, start) {
		if err != nil {
			return "", err
		}
		if matchesGlob(args.Pattern, strings.TrimPrefix(file.Name, start+"/")) {
			if err := visit(file, &out); err != nil && file.Name == start {
				return "", err
			}
		}
		if out.Len() > b.limit {
			whole := out.String()[:strings.LastIndexByte(out.String()[:b.limit], '\n')+1]
			return whole + "[There is more: narrow the search.]", nil
		}
	}
	if out.Len() == 0 {
		return "Nothing matches.", nil
	}
	return out.String(), nil
}

func matchesGlob(pattern, name string) bool {
	if !strings.Contains(pattern, "/") {
		name = path.Base(name)
	}
	return pattern == "" || doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "./"), name)
}
