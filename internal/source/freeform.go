package source

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// throughJSON decodes the types that read themselves, such as quantities and free-form values.
func (d *decoding) throughJSON(n *Node, v reflect.Value, name string) {
	if v.Type() == reflect.TypeFor[resource.Quantity]() && isHugeQuantity(n.Text) {
		d.report(n.Problem(fmt.Sprintf("%s is out of range: %s", name, Quote(n.Text)), ""))
		return
	}
	data, err := json.Marshal(d.plain(n))
	if err == nil {
		err = json.Unmarshal(data, v.Addr().Interface())
	}
	switch bare := strings.Trim(n.Text, "$ "); {
	case err == nil:
	case n.Kind == String && fitsWithoutQuotes(n.Text, v.Type()):
		d.report(n.Problem(fmt.Sprintf("%s must be a number, not %s", name, n.describe()), removeQuotes))
	case n.Kind == String && fitsWithoutQuotes(bare, v.Type()):
		d.report(n.Problem(fmt.Sprintf("%s must be a number, not %s", name, n.describe()), "write only "+bare))
	default:
		d.report(n.Problem(fmt.Sprintf("%s is invalid: %.300s", name, err), ""))
	}
}

// isHugeQuantity finds the quantities that take minutes to parse.
func isHugeQuantity(text string) bool {
	const longest = 64
	return len(text) > longest || regexp.MustCompile(`[eE][-+]?\d{3}`).MatchString(text)
}

// plain is the node as a value that encoding/json writes.
func (d *decoding) plain(n *Node) any {
	switch n.Kind {
	case Map:
		members := make(map[string]any, len(n.Children))
		for _, member := range n.Children {
			d.checkKey(member)
			members[member.Key] = d.plain(member)
		}
		return members
	case List:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = d.plain(item)
		}
		return items
	case String:
		return n.Text
	case Bool, Number:
		if d.YAML12 && n.Kind == Bool && !strings.EqualFold(n.Text, n.literal) {
			return n.Text
		}
		if n.literal != "" {
			return json.RawMessage(n.literal)
		}
		d.report(n.Problem(n.Text+" is not a finite number", ""))
	}
	return nil
}
