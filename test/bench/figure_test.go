package main

import (
	"encoding/xml"
	"slices"
	"testing"
	"time"
)

func TestAFigureIsJudgedByItsRatioOrElseItsValue(t *testing.T) {
	ms := func(n int) quantity { return millis(time.Duration(n) * time.Millisecond) }
	for _, test := range []struct {
		figure figure
		want   []string
	}{
		{figure{value: ms(20), baseline: ms(400), against: "bare", goal: atMost(0.1)}, []string{"20.0 ms", "400 ms, bare", "0.0500×", "≤ 0.1×", "met"}},
		{figure{value: ms(41), baseline: ms(400), against: "bare", goal: atMost(0.1)}, []string{"41.0 ms", "400 ms, bare", "0.102×", "≤ 0.1×", "**missed**"}},
		{figure{value: number(6), baseline: number(10), against: "bare", goal: atLeast(0.7)}, []string{"6.00", "10.0, bare", "0.600×", "≥ 0.7×", "**missed**"}},
		{figure{value: mebibytes(61 << 20), goal: atMost(60)}, []string{"61.0 MiB", "", "", "≤ 60 MiB", "**missed**"}},
		{figure{value: number(0), goal: atMost(0)}, []string{"0", "", "", "≤ 0", "met"}},
		{figure{value: number(1)}, []string{"1.00", "", "", "", ""}},
	} {
		if got := test.figure.cells()[1:]; !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestPercentilesGoByNearestRank(t *testing.T) {
	s := samples{5, 1, 4, 2, 3}
	if median, high := s.median(), s.percentile(95); median != 3 || high != 5 {
		t.Errorf("got a median of %d and a 95th percentile of %d, want 3 and 5", median, high)
	}
}

func TestAGapRunsFromTheLatestEnd(t *testing.T) {
	at := func(moments ...int64) (times []time.Time) {
		for _, moment := range moments {
			times = append(times, time.Unix(0, moment))
		}
		return times
	}
	joined := timeline{starts: at(0, 1, 15, 27), ends: at(10, 12, 25, 37)}
	if got, want := joined.gaps(), (samples{3, 2}); !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestBarsAreToScale(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	drawn := chart(panelsOf([]figure{
		{panel: "a < b", bar: "Baton", value: number(1), against: "bare", baseline: number(5)},
		{title: "not drawn", value: number(99)},
		{panel: "a < b", bar: "other", value: number(10), against: "bare", baseline: number(5)},
	}))
	if err := xml.Unmarshal(drawn, &svg); err != nil {
		t.Fatal(err)
	}
	var widths []string
	for _, rect := range svg.Rects[1:] {
		widths = append(widths, rect.Width)
	}
	if want := []string{"225", "45", "450"}; !slices.Equal(widths, want) {
		t.Errorf("got bars of %q, want %q", widths, want)
	}
}
