package draft

import (
	"embed"
	"io/fs"
)

//go:embed examples
var examples embed.FS

// Example is a file to start from.
type Example struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Examples lists them by name.
func Examples() (list []Example) {
	entries, _ := examples.ReadDir("examples") // Embedded files cannot fail to be read.
	for _, entry := range entries {
		text, _ := fs.ReadFile(examples, "examples/"+entry.Name())
		list = append(list, Example{Name: entry.Name(), Text: string(text)})
	}
	return list
}
