package arcturn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/formats/source"
)

// markdown is the file as it is written.
func (f *file) markdown() string {
	sections := []string{f.frontmatter()}
	if f.preamble != "" {
		sections[0] += f.preamble + "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(f.contracts)) {
		sections = append(sections, f.contracts[name].block())
	}
	var list strings.Builder
	for _, s := range f.stages {
		if !s.parallel {
			fmt.Fprintf(&list, "%d. %s\n", s.number, s.steps[0].line())
			continue
		}
		list.WriteString(strings.TrimSpace(fmt.Sprintf("%d. %s", s.number, s.label)) + "\n")
		for _, branch := range s.steps {
			list.WriteString("   - " + branch.line() + "\n")
		}
	}
	return strings.Join(append(sections, list.String()), "\n")
}

func (s settings) frontmatter() string {
	var b strings.Builder
	write := func(isSet bool, key string, value any) {
		if isSet {
			fmt.Fprintf(&b, "%s: %v\n", key, value)
		}
	}
	description := s.description
	if source.Unquote(description) != description {
		description = `"` + description + `"`
	}
	write(true, "name", s.name)
	write(description != "", "description", description)
	write(s.continueOnError, "continueOnError", true)
	write(s.stepTimeout != defaultTimeout, "stepTimeoutMs", s.stepTimeout.Milliseconds())
	write(s.retries != defaultRetries, "maxStepRetries", s.retries)
	write(s.usd > 0, "budgetUsd", strconv.FormatFloat(s.usd.Dollars(), 'f', -1, 64))
	write(s.tokens > 0, "budgetTokens", s.tokens)
	return "---\n" + b.String() + "---\n"
}

func (s *step) line() string {
	var words []string
	write := func(isSet bool, format string, value any) {
		if isSet {
			words = append(words, fmt.Sprintf(format, value))
		}
	}
	write(s.model != "", "[%s]", s.model)
	write(s.contract != "", "[contract:%s]", s.contract)
	write(s.judges > 0, "[judges:%d]", s.judges)
	write(s.race != nil, "[race:%s]", strings.Join(s.race, "|"))
	write(s.role != "", "@%s", s.role)
	return strings.Join(append(words, s.prompt), " ")
}
