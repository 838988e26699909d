// Package outputschema compiles the schema of a step's output, alike for the compiler and the agent.
package outputschema

import "github.com/santhosh-tekuri/jsonschema/v6"

const location = "baton:///outputSchema"

// Compile takes a document from jsonschema.UnmarshalJSON. A reference to anything outside it is a
// *jsonschema.LoadURLError.
func Compile(document any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // With no scheme, it reads no file and no address.
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}
