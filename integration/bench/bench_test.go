package main

import (
	"strings"
	"testing"
	"time"
)

func TestRateLeavesOutTheStartAndTheEnd(t *testing.T) {
	at := func(second, loaded int64) sample { return sample{time.Unix(second, 0), loaded} }
	got, err := rate([]sample{at(0, 0), at(50, 199), at(60, 250), at(61, 900), at(67, 950), at(99, 1000)}, 1000)
	if got != 100 || err != nil {
		t.Errorf("got %v, %v; want 100", got, err)
	}
	if _, err := rate([]sample{at(0, 0), at(1, 1000)}, 1000); err == nil {
		t.Error("a load of one step has a rate")
	}
}

func TestReportComparesWithinEachRound(t *testing.T) {
	w := workload{name: "Inserts", records: 1_000_000, contenders: []contender{{name: "base"}, {name: "sink"}}}
	var out strings.Builder
	// The ratio of the median rates would be 45%.
	report(&out, w, [][]result{
		{{rate: 1000}, {rate: 2000}, {rate: 4000}},
		{
			{rate: 900, usage: usage{2 * time.Second, 100e6}},
			{rate: 400, usage: usage{9 * time.Second, 180e6}},
			{rate: 2400, usage: usage{3 * time.Second, 120e6}},
		},
	})
	want := "base 2,000 - - - sink 900 60% (20 to 90) 3.0 µs 180 MB"
	if got := strings.Join(strings.Fields(out.String()), " "); !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}
