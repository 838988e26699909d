package source

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"

	"baton.dev/baton/internal/source/diag"
)

func wrongType(n *Node, want reflect.Type, name string) diag.Problem {
	found, hint := n.describe(), ""
	switch kind := want.Kind(); {
	case want.Name() == "Duration" && n.Kind == Number:
		return n.Problem(fmt.Sprintf("%s must be a length of time, not %s", name, found), "add a unit, as in "+n.Text+"s")
	case kind == reflect.String && n.Kind < List:
		hint = "put it in quotes"
	case kind == reflect.String && n.Kind == Map && filepath.Ext(n.File.Path) != ".toml":
		hint = `put text that starts with "{" or contains ": " in quotes`
	case n.Kind == String && fitsWithoutQuotes(n.Text, want):
		hint = removeQuotes
	case kind == reflect.Slice && n.Kind == String:
		hint = "put it in brackets, for a list of one"
	case kind == reflect.Struct && n.Kind == Bool && n.literal == "true":
		hint = "write {} to turn it on with its defaults"
	case n.Kind == Number && n.literal == "":
		found += ", which is not finite"
	case n.Kind == Number && reflect.Zero(want).CanInt() && regexp.MustCompile(`^-?\d+$`).MatchString(wholeIfExact(n.literal)):
		return n.Problem(fmt.Sprintf("%s is out of range: %.60s", name, n.Text), "")
	}
	return n.Problem(fmt.Sprintf("%s must be %s, not %s", name, describeType(want), found), hint)
}

const removeQuotes = "remove the quotes"

// fitsWithoutQuotes reports whether a text is a number or a boolean that a type would take.
func fitsWithoutQuotes(text string, want reflect.Type) bool {
	return bareScalar.MatchString(text) && json.Unmarshal([]byte(text), reflect.New(want).Interface()) == nil
}

var bareScalar = regexp.MustCompile(`^(true|false|-?[0-9.]{1,30})$`)

func (n *Node) describe() string {
	switch n.Kind {
	case Bool:
		return "the boolean " + n.Text
	case Number:
		return fmt.Sprintf("the number %.60s", n.Text)
	case List:
		return "a list"
	case Map:
		return "a map"
	}
	return "the text " + Quote(n.Text)
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a map"
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return fmt.Sprintf("a whole number from 0 to %d", ^uint64(0)>>(64-t.Bits()))
	}
	return "a whole number"
}
