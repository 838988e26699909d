// Package schema holds the JSON Schema of the kinds that people write, from which editors complete.
package schema

import _ "embed"

// JSON is baton.json, which `make generate` writes.
//
//go:embed baton.json
var JSON []byte
