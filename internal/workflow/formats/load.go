// Package formats loads workflow files. A native file is decoded strictly; an octomind, arcturn or
// pikit file is converted to a native workflow, so that nothing further on knows of formats.
package formats

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/arcturn"
	"baton.dev/baton/internal/workflow/formats/foreign"
	"baton.dev/baton/internal/workflow/formats/octomind"
	"baton.dev/baton/internal/workflow/formats/pikit"
)

// Format is a kind of workflow file.
type Format string

// The formats.
const (
	Native   Format = "native"
	Octomind Format = "octomind"
	Arcturn  Format = "arcturn"
	Pikit    Format = "pikit"
)

// Options say where to look for what a file names.
type Options = foreign.Options

// Load reads a workflow file, and the files that it uses. The document is nil when nothing could be
// made of the file. It may come with errors, so that a caller can compile it and report the problems of both at once.
func Load(path string, opts Options) (*Document, diag.List) {
	f, problems := source.Read(path)
	if f == nil {
		return nil, problems
	}
	return LoadFile(f, opts)
}

// LoadFile is Load for a file that has been read, or whose text is not yet saved.
func LoadFile(f *source.File, opts Options) (*Document, diag.List) {
	document, problems := LoadText(f, opts)
	if document != nil {
		document.options = opts
		problems = append(problems, document.addUsedFiles()...)
	}
	return document, problems
}

// LoadText is Load for a file that is in memory. Its path tells its format, and where its roles
// are. It reads no file that this one uses.
func LoadText(f *source.File, opts Options) (*Document, diag.List) {
	document, problems := load(f, opts)
	if document != nil && document.Format != Pikit && opts.Profile != "" {
		problems = append(problems, diag.Problem{File: f.Path, Message: "a profile applies only to a pikit file", Hint: "use --model FROM=TO"})
	}
	slices.SortStableFunc(problems, func(a, b diag.Problem) int {
		// What is about no line, such as that the list is cut short, comes last.
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(cmp.Or(a.Line, math.MaxInt), cmp.Or(b.Line, math.MaxInt)))
	})
	return document, problems
}

func load(f *source.File, opts Options) (*Document, diag.List) {
	var converted *foreign.Workflow
	var problems, more diag.List
	format := FormatOf(f)
	switch format {
	case Octomind:
		converted, problems = octomind.Convert(f, opts)
	case Arcturn:
		converted, problems = arcturn.Convert(f, opts)
	default:
		var documents []*source.Node
		documents, problems = source.ParseYAML(f)
		if len(documents) == 0 && len(problems) > 0 {
			return nil, problems
		}
		if !IsPikit(documents) {
			document, more := loadNative(f, documents, opts)
			return document, append(problems, more...)
		}
		format = Pikit
		converted, more = pikit.Convert(documents[0], opts)
	}
	problems = append(problems, more...)
	if converted == nil {
		return nil, problems
	}
	return &Document{
		Path: f.Path, Format: format, Name: converted.Name, Spec: converted.Spec, origin: converted.Origin,
		Meta:    metav1.ObjectMeta{Name: converted.Name, Annotations: converted.Annotations},
		Presets: converted.Presets, ClusterWarnings: converted.ClusterWarnings,
	}, problems
}

// FormatOf tells the formats apart by the file's name, or else by its text. YAML is Native here.
func FormatOf(f *source.File) Format {
	switch strings.ToLower(filepath.Ext(f.Path)) {
	case ".toml":
		return Octomind
	case ".md", ".markdown":
		return Arcturn
	case ".yaml", ".yml", ".json":
		return Native
	}
	switch {
	case regexp.MustCompile(`(?m)^\[\[steps\]\]`).MatchString(f.Text):
		return Octomind
	case regexp.MustCompile(`(?m)^1[.)]( |$)`).MatchString(f.Text):
		return Arcturn
	}
	return Native
}

// IsPikit tells a pikit file from a native one, even one that lacks its header: pikit has no
// apiVersion, and its steps have an id where ours have a name.
func IsPikit(documents []*source.Node) bool {
	if len(documents) != 1 {
		return false
	}
	has := func(n *source.Node, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return n.Get(key) != nil })
	}
	root := documents[0]
	if has(root, "apiVersion", "kind", "metadata", "spec") || !has(root, "steps") {
		return false
	}
	anyStepHas := func(key string) bool {
		return slices.ContainsFunc(root.Get("steps").Children, func(step *source.Node) bool { return has(step, key) })
	}
	return anyStepHas("id") || !anyStepHas("name")
}
