package arcturn

import (
	"cmp"
	"slices"
	"strings"

	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/formats/source"
)

// routes are the models of arcturn's own configuration.
type routes struct {
	main, subagent string
	tiers          map[string]string
}

// readRoutes lets the project's configuration override the user's.
func readRoutes(opts foreign.Options, report *foreign.Report) routes {
	r := routes{tiers: map[string]string{}}
	for _, dir := range slices.Backward(ownDirs(opts, "")) {
		path := foreign.FindFile([]string{dir}, "config.json")
		if path == "" {
			continue
		}
		if f := report.Read(path); f != nil {
			config, problems := source.ParseOneYAML(f)
			report.Add(problems...)
			route := config.Get("route")
			r.main = cmp.Or(route.Get("main").Value(), config.Get("model").Value(), r.main)
			r.subagent = cmp.Or(route.Get("subagent").Value(), r.subagent)
			for _, tier := range route.Get("tiers").Members() {
				r.tiers[tier.Key] = tier.Value()
			}
		}
	}
	return r
}

// resolve replaces a tier that the configuration defines. Baton's providers give the rest a meaning.
func (r routes) resolve(tag string) string {
	if tier, isTier := strings.CutPrefix(tag, "tier:"); isTier {
		return cmp.Or(r.tiers[tier], tag)
	}
	return tag
}

// fallback is the model of a step that has no tag, and whose role names none.
func (r routes) fallback() string { return cmp.Or(r.subagent, r.main) }
