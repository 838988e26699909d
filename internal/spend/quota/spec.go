package quota

import (
	"fmt"
	"time"
	_ "time/tzdata" // The operator's image has no zone files.

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/ledger"
)

const daysInWeek = 7

// parsedSpec is a quota's spec, validated and ready for use.
type parsedSpec struct {
	v1.SpendQuotaSpec
	zone *time.Location
	// selector matches every namespace if the written one is invalid.
	selector labels.Selector
	problems diag.List
}

// Validate finds what is wrong with a quota. Fields are paths from its spec.
func Validate(spec v1.SpendQuotaSpec) diag.List { return parse(spec).problems }

func parse(spec v1.SpendQuotaSpec) *parsedSpec {
	p := &parsedSpec{SpendQuotaSpec: spec, zone: time.UTC, selector: labels.Everything()}
	p.checkLimits()
	if zone, err := time.LoadLocation(spec.TimeZone); err != nil || zone == time.Local {
		p.reject("timeZone", "%q is not a time zone, such as Europe/Berlin or UTC", spec.TimeZone)
	} else {
		p.zone = zone
	}
	if selector, err := metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err != nil {
		p.reject("namespaceSelector", "%v", err)
	} else if spec.NamespaceSelector != nil {
		p.selector = selector
	}
	return p
}

// checkLimits repeats the schema's rules, since a local file meets no API server.
func (p *parsedSpec) checkLimits() {
	switch known := p.Period == v1.PeriodDay || p.Period == v1.PeriodWeek || p.Period == v1.PeriodMonth; {
	case !p.limitsSpend() && p.ConcurrentRuns == nil:
		p.reject("", "set at least one of usd, tokens and concurrentRuns")
	case p.limitsSpend() && !known:
		p.reject("period", "usd and tokens need a period: Day, Week or Month")
	case !p.limitsSpend() && p.Period != "":
		p.reject("period", "a period needs usd or tokens")
	}
	if p.Tokens != nil && *p.Tokens < 0 {
		p.reject("tokens", "it cannot be negative")
	}
	if runs := p.ConcurrentRuns; runs != nil && (*runs < 0 || *runs > v1.MaxConcurrentRuns) {
		p.reject("concurrentRuns", "it must be from 0 to %d", v1.MaxConcurrentRuns)
	}
	if p.Scope != "" && p.Scope != v1.QuotaPooled && p.Scope != v1.QuotaPerNamespace {
		p.reject("scope", "%q is neither Pooled nor PerNamespace", p.Scope)
	}
}

func (p *parsedSpec) reject(field, format string, args ...any) {
	p.problems = append(p.problems, diag.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

func (p *parsedSpec) valid() bool { return len(p.problems) == 0 }

func (p *parsedSpec) limitsSpend() bool { return p.USD != nil || p.Tokens != nil }

func (p *parsedSpec) ceiling() v1.Amount { return ledger.Ceiling(p.Limit) }

// pool names the pool that a namespace draws on.
func (p *parsedSpec) pool(namespace string) string {
	if p.Scope == v1.QuotaPerNamespace {
		return namespace
	}
	return ""
}

// counts reports whether one pool's money counts against another. That is so of different pools
// only after a change of scope, which must refund nothing.
func (p *parsedSpec) counts(pool, against string) bool {
	return pool == "" || p.pool(pool) == p.pool(against)
}

// periodAt returns the bounds of the period in which a moment lies.
func (p *parsedSpec) periodAt(at time.Time) (start, end time.Time) {
	local := at.In(p.zone)
	year, month, day := local.Date()
	switch p.Period {
	case v1.PeriodMonth:
		return p.startOfDay(year, month, 1), p.startOfDay(year, month+1, 1)
	case v1.PeriodWeek:
		monday := day - (int(local.Weekday()-time.Monday)+daysInWeek)%daysInWeek
		return p.startOfDay(year, month, monday), p.startOfDay(year, month, monday+daysInWeek)
	default:
		return p.startOfDay(year, month, day), p.startOfDay(year, month, day+1)
	}
}

// startOfDay is the first moment of a day. Where the clocks skip midnight, time.Date may give the evening before.
func (p *parsedSpec) startOfDay(year int, month time.Month, day int) time.Time {
	at := time.Date(year, month, day, 0, 0, 0, 0, p.zone)
	if at.Hour() > 12 {
		_, at = at.ZoneBounds()
	}
	return at
}
