package workspace

import (
	"context"
	"fmt"
	"html"
	"runtime"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

// maxFact bounds a fact that grows with the repository.
const maxFact = 64 << 10

// knownPrograms are those that the fact BINARIES looks for.
const knownPrograms = "awk bash cargo cc curl docker gh git go java jq kubectl make node npm python3 rg ruby rustc sed tar wget"

// Renderer fills in the parts of a text that depend on the workspace.
type Renderer struct {
	// Place is where the step works, and Root the top of its workspace.
	Place, Root *Place
	Role        string
	Now         time.Time
}

// Render returns the whole text. Nothing that it puts in is looked at again.
func (r Renderer) Render(ctx context.Context, text protocol.Text) (string, error) {
	whole, _, err := r.RenderAround(ctx, text, protocol.Position{})
	return whole, err
}

// RenderAround is Render, and also says how many of the bytes come before a position.
func (r Renderer) RenderAround(ctx context.Context, text protocol.Text, at protocol.Position) (whole string, offset int, err error) {
	var out strings.Builder
	before, after := text.Cut(at)
	if err := r.write(ctx, before, &out); err != nil {
		return "", 0, err
	}
	offset = out.Len()
	if err := r.write(ctx, after, &out); err != nil {
		return "", 0, err
	}
	return out.String(), offset, nil
}

func (r Renderer) write(ctx context.Context, text protocol.Text, out *strings.Builder) error {
	for _, part := range text {
		switch {
		case part.AtRoot:
			out.WriteString(r.atRoot().fact(ctx, part.Fact))
		case part.Fact != "":
			out.WriteString(r.fact(ctx, part.Fact))
		case len(part.Files) > 0:
			out.WriteString("FILE CONTEXT:\n")
			for _, span := range part.Files {
				if err := r.atRoot().quote(ctx, span, out); err != nil {
					return err
				}
			}
		default:
			out.WriteString(part.Literal)
		}
	}
	return nil
}

func (r Renderer) atRoot() Renderer {
	r.Place = r.Root
	return r
}

// RenderAll renders each text of a map.
func (r Renderer) RenderAll(ctx context.Context, texts map[string]protocol.Text) (map[string]string, error) {
	rendered := make(map[string]string, len(texts))
	for name, text := range texts {
		var err error
		if rendered[name], err = r.Render(ctx, text); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func (r Renderer) fact(ctx context.Context, fact protocol.Fact) string {
	switch fact {
	case protocol.FactDate:
		// No time of day, which would keep a system prompt out of the provider's cache.
		return r.Now.Format("Monday, 2006-01-02")
	case protocol.FactCWD:
		return r.Place.Dir()
	case protocol.FactShell:
		shell, _ := r.Place.Env.Shell()
		return shell
	case protocol.FactOS:
		return runtime.GOOS + "/" + runtime.GOARCH
	case protocol.FactBinaries:
		return r.programs()
	case protocol.FactRole:
		return r.Role
	case protocol.FactSystem:
		return r.digest(ctx, "%s: %s\n", protocol.FactDate, protocol.FactOS, protocol.FactShell, protocol.FactCWD, protocol.FactBinaries)
	case protocol.FactContext:
		return r.digest(ctx, "<%s>\n%s\n</%[1]s>\n", protocol.FactReadme, protocol.FactGitStatus, protocol.FactGitTree)
	case protocol.FactGitStatus:
		// Outside a repository, or without git, there is no status.
		status, _ := git.New(r.Place.Dir(), r.Place.Env).Line(ctx, "--no-optional-locks", "status", "--short", "--branch")
		return clip.Middle(r.Place.Secrets.String(status), maxFact)
	case protocol.FactGitTree:
		return r.tree(ctx)
	case protocol.FactReadme:
		return r.readme()
	}
	return ""
}

func (r Renderer) digest(ctx context.Context, format string, facts ...protocol.Fact) string {
	var out strings.Builder
	for _, fact := range facts {
		if value := r.fact(ctx, fact); value != "" {
			fmt.Fprintf(&out, format, fact, value)
		}
	}
	return strings.TrimSpace(out.String())
}

func (r Renderer) programs() string {
	var found []string
	for program := range strings.FieldsSeq(knownPrograms) {
		if _, err := r.Place.Env.Find(program); err == nil {
			found = append(found, program)
		}
	}
	return strings.Join(found, ", ")
}

func (r Renderer) tree(ctx context.Context) string {
	out := r.Place.Secrets.Ends(maxFact)
	for file, err := range r.Place.Files(ctx, r.Place.workdir) {
		if err == nil {
			fmt.Fprintln(out, r.Place.Relative(file.Name))
		}
	}
	return strings.TrimSpace(out.String())
}

func (r Renderer) readme() string {
	for _, name := range []string{"README.md", "README", "README.rst", "README.txt", "readme.md"} {
		if text, err := r.Place.ReadFile(r.Place.workdir + "/" + name); err == nil {
			text = r.Place.Secrets.String(text)
			return clip.Middle(strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")), maxFact)
		}
	}
	return ""
}

// quote writes a file range. A model may have named it, so one that cannot be read is reported
// to the next model, and fails nothing.
func (r Renderer) quote(ctx context.Context, span protocol.FileRange, out *strings.Builder) error {
	first := max(span.Start, 1)
	lines, last, err := r.numbered(ctx, span.Path, first, span.End)
	switch {
	case out.Len()+len(lines) > protocol.MaxOutput:
		return failure.Newf(v1.ReasonLimitExceeded, "<context> makes the text larger than %d MiB, at %s", protocol.MaxOutput>>20, span.Path)
	case err != nil:
		fmt.Fprintf(out, "\n<content path=\"%s\" lines=\"%d:%d\" error=\"true\">\n%s\n</content>\n", html.EscapeString(span.Path), first, span.End, html.EscapeString(err.Error()))
	default:
		fmt.Fprintf(out, "\n<content path=\"%s\" lines=\"%d:%d\">\n%s</content>\n", html.EscapeString(span.Path), first, last, lines)
	}
	return nil
}

func (r Renderer) numbered(ctx context.Context, path string, first, end int) (lines string, last int, err error) {
	name, err := r.Place.Resolve(path)
	if err != nil {
		return "", 0, err
	}
	var out strings.Builder
	escaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	for line, err := range r.Place.Lines(ctx, name) {
		if err != nil {
			return "", 0, err
		}
		last++
		if last >= first {
			fmt.Fprintf(&out, "%d: %s\n", last, escaper.Replace(string(line)))
		}
		if last == end || out.Len() > protocol.MaxOutput {
			break
		}
	}
	if last < first && first > 1 {
		return "", 0, fmt.Errorf("the file has only %d lines", last)
	}
	return out.String(), last, nil
}
