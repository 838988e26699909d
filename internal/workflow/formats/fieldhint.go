package formats

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
)

// fieldHint says what to write in place of a key that a type does not have, or "" if nothing is known.
func fieldHint(in reflect.Type, key string) string {
	switch in {
	case reflect.TypeFor[v1.Step]():
		return cmp.Or(podFieldHint(in, key), stepFieldHint(key), otherName(stepSynonyms, key))
	case reflect.TypeFor[v1.WorkflowSpec]():
		return cmp.Or(podFieldHint(in, key), workflowFieldHint(key), otherName(workflowSynonyms, key))
	}
	return podFieldHint(in, key)
}

// The synonyms are what other tools call each field, in lower case and without "-" and "_".
var (
	stepSynonyms = map[string][]string{
		"when":                       {"if", "condition", "onlyif", "runif"},
		"name":                       {"id"},
		"run":                        {"script", "command", "commands", "cmd", "shell", "bash"},
		"prompt":                     {"task", "instructions", "instruction"},
		"role":                       {"agent"},
		"workdir":                    {"workingdirectory", "workingdir", "cwd", "dir"},
		"env":                        {"environment", "variables", "vars"},
		"timeout: 10m":               {"timeoutminutes", "timeoutseconds", "activedeadlineseconds"},
		"retries":                    {"retry", "retrystrategy", "maxretries", "attempts"},
		"continueOnError":            {"allowfailure", "ignoreerrors", "continueon"},
		"forEach: {items: …}":        {"matrix", "strategy", "withitems", "withparam", "for", "each"},
		"loop: {max, until}":         {"repeat", "while"},
		"outputSchema":               {"schema", "responseformat"},
		"approval: {}":               {"approve", "manual", "suspend"},
		"needs, in a parallel group": {"dependson", "depends", "dependencies", "after"},
	}
	workflowSynonyms = map[string][]string{
		"steps": {"jobs", "tasks", "stages", "templates"}, "inputs": {"parameters", "params", "arguments"}, "schedule": {"cron"},
	}
)

func otherName(synonyms map[string][]string, key string) string {
	key = strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(key))
	for field, names := range synonyms {
		if slices.Contains(names, key) {
			return "write " + field
		}
	}
	return ""
}

func stepFieldHint(key string) string {
	var under []string
	for field, has := range map[string]func(string) bool{
		"approval": source.HasField[v1.Approval], "forEach": source.HasField[v1.ForEach], "parallel": source.HasField[v1.Concurrency],
		"loop": source.HasField[v1.Loop], "next": source.HasField[v1.Jump], "push": source.HasField[v1.Push], "budget": source.HasField[v1.Limit],
		"comment": source.HasField[v1.Comment],
	} {
		if has(key) {
			under = append(under, field)
		}
	}
	slices.Sort(under)
	switch {
	case len(under) > 0:
		return key + " belongs under " + strings.Join(under, " or ")
	case source.HasField[v1.AgentRoleSpec](key):
		return key + " belongs in the step's role, under roles"
	}
	return ""
}

func workflowFieldHint(key string) string {
	switch {
	case source.HasField[v1.Defaults](key):
		return key + " belongs under defaults"
	case source.HasField[v1.Limit](key):
		return key + " belongs under budget"
	}
	return ""
}
