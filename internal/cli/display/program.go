package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// Prices knows what models cost.
type Prices interface {
	// Price gives that of a model, if it has one.
	Price(protocol.Model) (v1.Price, bool)
	// PriceDate is zero unless the price is built in.
	PriceDate(protocol.Model) time.Time
}

// Program shows what would run: each step with its model, price and controls, and the limits in force.
func Program(out term.Output, p *program.Program, prices Prices, fallback v1.Amount, quotas []v1.RunQuota, now time.Time) []string {
	lines := []string{"workflow · " + out.Paint(term.Bold, p.Name)}
	if p.Description != "" {
		lines = append(lines, out.Paint(term.Dim, term.Line(p.Description, lineWidth)))
	}
	lines = append(lines, "")
	branches(p.Root, "", func(step *program.Step, branch string) {
		lines = append(lines, out.Paint(term.Dim, branch)+out.Paint(term.Bold, step.Name)+"  "+term.Line(work(step, prices), 2*lineWidth))
		below := strings.NewReplacer("├", "│", "╰", " ").Replace(branch) + "  "
		if len(step.Children) > 0 {
			below = strings.TrimSuffix(below, "  ") + "│ "
		}
		notes := controls(step)
		for _, option := range step.Models()[1:] {
			notes = append(notes, "or "+priced(option.Model, prices))
		}
		if step.Use != nil && len(step.Children) > 0 {
			notes = append(notes, controls(step.Body())...)
		}
		if step.Fallback.ID != "" {
			notes = append(notes, "falls back to "+priced(step.Fallback, prices))
		}
		for _, control := range notes {
			lines = append(lines, out.Paint(term.Dim, below+term.Line(control, lineWidth)))
		}
	})
	rows := limits(p, prices, fallback)
	for _, q := range quotas {
		rows = append(rows, []string{"quota " + q.Name, q.Limits + left(q)})
	}
	return slices.Concat(lines, []string{""}, term.Table(append(rows, priceAges(p, prices, now)...)))
}

// priceAges has a row for each model whose price is built in.
func priceAges(p *program.Program, prices Prices, now time.Time) (rows [][]string) {
	models := []protocol.Model{p.Fast}
	for _, step := range p.Steps {
		for _, option := range step.Models() {
			models = append(models, option.Model)
		}
	}
	seen := map[string]bool{}
	for _, model := range models {
		if date := prices.PriceDate(model); !date.IsZero() && !seen[model.String()] {
			seen[model.String()] = true
			rows = append(rows, []string{"price", fmt.Sprintf("%s · built in, from %s · %d days old",
				term.Line(model.String(), lineWidth), date.Format(time.DateOnly), now.Sub(date)/(24*time.Hour))})
		}
	}
	return rows
}

func left(quota v1.RunQuota) string {
	if quota.Left == "" {
		return ""
	}
	return " · " + quota.Left + " left"
}

func work(step *program.Step, prices Prices) string {
	switch {
	case step.Kind == program.KindPrompt && step.RoleName != "":
		return step.RoleName + " · " + priced(step.Model, prices)
	case step.Kind == program.KindPrompt:
		return priced(step.Model, prices)
	case step.Kind == program.KindRun:
		return "$ " + term.Line(step.Script.Source, lineWidth/2)
	case step.Kind == program.KindPush:
		return "push to " + step.Push.Branch.String()
	case step.Kind == program.KindComment:
		return "comment: " + term.Line(step.Comment.Body.String(), lineWidth/2)
	case step.Use != nil:
		return "uses " + step.Use.Source
	case step.Kind == program.KindApproval:
		return strings.TrimSuffix("waits for approval by "+strings.Join(step.Approval.Approvers, ", "), " by ")
	case step.Parallel != nil:
		return "in parallel" + concurrency(*step.Parallel)
	}
	return "in order"
}

func priced(model protocol.Model, prices Prices) string {
	price, known := prices.Price(model)
	if !known {
		return modelName(model) + " · price unknown"
	}
	return fmt.Sprintf("%s · %s in, %s out a million tokens", modelName(model), price.Input, price.Output)
}

func concurrency(rules v1.Concurrency) (text string) {
	if rules.Concurrency > 0 {
		text += fmt.Sprintf(", %d at once", rules.Concurrency)
	}
	if rules.MinSuccess != nil {
		text += fmt.Sprintf(", %d must succeed", *rules.MinSuccess)
	}
	if rules.StopEarly {
		text += ", stopping early"
	}
	return text
}

// controls lists a step's control flow in the order in which it applies, and then its bounds.
func controls(step *program.Step) []string {
	var lines []string
	if step.IsFinally {
		lines = append(lines, "finally, however the steps before it end")
	}
	if needs := step.NeedNames(); needs != nil {
		lines = append(lines, "needs "+strings.Join(needs, ", "))
	}
	if step.When != nil {
		lines = append(lines, "when "+step.When.String())
	}
	if step.Require != nil {
		lines = append(lines, "requires "+step.Require.String())
	}
	if step.Approval != nil && step.Kind != program.KindApproval {
		lines = append(lines, strings.TrimSuffix("after approval by "+strings.Join(step.Approval.Approvers, ", "), " by "))
	}
	if step.OnReject != nil {
		lines = append(lines, "if rejected, then "+step.Target(*step.OnReject))
	}
	if step.ForEach != nil {
		lines = append(lines, "for each of "+step.ForEach.Items.String()+concurrency(step.ForEach.Concurrency))
		if field := step.ForEach.AgreeOn; field != "" {
			lines = append(lines, "the copies must agree on "+field)
		}
	}
	if step.Loop != nil {
		lines = append(lines, strings.TrimSuffix("up to "+Count(step.Loop.Max, "pass", "passes")+", until "+step.Loop.Until.String(), ", until "))
	}
	if step.FailWhen != nil {
		lines = append(lines, "fails when "+step.FailWhen.String())
	}
	for _, jump := range step.Next {
		lines = append(lines, strings.TrimSuffix("then "+step.Target(jump)+" when "+jump.When.String(), " when "))
	}
	servers := step.Servers()
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		lines = append(lines, "MCP server "+name+": "+cmp.Or(servers[name].URL, strings.Join(servers[name].Command, " ")))
	}
	if bounds := bounds(step); bounds != "" {
		lines = append(lines, bounds)
	}
	return lines
}

func bounds(step *program.Step) string {
	var parts []string
	add := func(name, value string) {
		if value != "" && value != "0" {
			parts = append(parts, name+" "+value)
		}
	}
	add("session", step.Session)
	add("workdir", step.Workdir)
	add("isolation", string(step.Isolation))
	if step.Kind == program.KindGroup {
		add("timeout", timeout(step.VisitTimeout))
	} else {
		add("timeout", timeout(step.AttemptTimeout))
		add("total timeout", timeout(step.VisitTimeout))
	}
	add("retries", strconv.Itoa(int(step.Retries)))
	add("budget", Limit(*cmp.Or(step.Budget, &v1.Limit{})))
	add("role budget", Limit(*cmp.Or(step.Role.Budget, &v1.Limit{})))
	if step.ContinueOnError {
		parts = append(parts, "may fail")
	}
	return strings.Join(parts, " · ")
}

func limits(p *program.Program, prices Prices, fallback v1.Amount) [][]string {
	budget := p.Budget
	dollars, tokens := Limit(v1.Limit{USD: budget.USD}), Limit(v1.Limit{Tokens: budget.Tokens})
	rows := [][]string{{"budget", cmp.Or(dollars, fallback.USD.String()+" (default)") + " and " +
		cmp.Or(tokens, Limit(v1.Limit{Tokens: &fallback.Tokens})+" (default)")}}
	if budget.Characters != nil {
		rows = append(rows, []string{"characters", strconv.FormatInt(*budget.Characters, 10)})
	}
	if low := budget.WhenLow; low != nil {
		action := string(low.Action)
		if low.Action == v1.LowDowngrade {
			action += " to " + term.Line(priced(p.Fast, prices), lineWidth)
		}
		rows = append(rows, []string{"when low", action})
	}
	if p.Root.Parallel != nil {
		rows = append(rows, []string{"steps", work(p.Root, prices)})
	}
	if p.Root.VisitTimeout > 0 {
		rows = append(rows, []string{"timeout", timeout(p.Root.VisitTimeout)})
	}
	if slices.ContainsFunc(p.Root.Children, func(step *program.Step) bool { return step.KeepGoing }) {
		rows = append(rows, []string{"on failure", "keeps going, and ends as failed"})
	}
	if p.Root.MaxTransitions > 0 {
		rows = append(rows, []string{"transitions", "up to " + strconv.Itoa(int(p.Root.MaxTransitions))})
	}
	if len(p.Inputs) > 0 {
		rows = append(rows, []string{"inputs", term.Line(strings.Join(slices.Sorted(maps.Keys(p.Inputs)), ", "), lineWidth)})
	}
	return rows
}

// timeout writes a limit on time as a person would: 1h30m, and not 1h30m0s. No limit is empty.
func timeout(limit time.Duration) string {
	if limit == 0 {
		return ""
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(limit.String())
}
