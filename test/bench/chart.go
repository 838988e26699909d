package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth  = 720
	margin      = 16
	labelWidth  = 180
	longestBar  = 450
	lineHeight  = 24
	barHeight   = 16
	panelMargin = 14
)

type panel struct {
	title string
	bars  []bar
}

type bar struct {
	label string
	value quantity
}

// panelsOf groups the figures that ask to be drawn. Each panel's baseline is its first bar.
func panelsOf(figures []figure) (panels []panel) {
	for _, f := range figures {
		if f.panel == "" {
			continue
		}
		i := slices.IndexFunc(panels, func(p panel) bool { return p.title == f.panel })
		if i < 0 {
			i, panels = len(panels), append(panels, panel{f.panel, []bar{{f.against, f.baseline}}})
		}
		panels[i].bars = append(panels[i].bars, bar{f.bar, f.value})
	}
	return panels
}

// chart draws each panel on a linear scale of its own, as SVG.
func chart(panels []panel) []byte {
	var body bytes.Buffer
	y := 0
	for _, p := range panels {
		y += panelMargin + lineHeight
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y-4, html.EscapeString(p.title))
		var longest float64
		for _, b := range p.bars {
			longest = max(longest, b.value.amount)
		}
		for _, b := range p.bars {
			y += lineHeight
			length, colour := max(1, int(longestBar*b.value.amount/longest)), "#9aa4af"
			if strings.HasPrefix(b.label, "Baton") {
				colour = "#0b6bcb"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`, margin, y-4, html.EscapeString(b.label))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, labelWidth, y-barHeight, length, barHeight, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", labelWidth+length+6, y-4, b.value)
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328" role="img">
<title>Baton beside its baselines. Shorter is better.</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, chartWidth, y+margin, &body)
}
