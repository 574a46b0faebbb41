package main

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

func TestRateLeavesOutTheStartAndTheEnd(t *testing.T) {
	at := func(second, loaded int64) sample {
		return sample{time.Unix(second, 0), loaded, time.Duration(second) * time.Millisecond}
	}
	got, micros, err := rate([]sample{at(0, 0), at(50, 199), at(60, 250), at(61, 900), at(67, 950), at(99, 1000)}, 1000)
	if got != 100 || micros != 10 || err != nil {
		t.Errorf("got %v a second, %v µs, %v; want 100 and 10", got, micros, err)
	}
	if _, _, err := rate([]sample{at(0, 0), at(1, 1000)}, 1000); err == nil {
		t.Error("a load of one step has a rate")
	}
}

// However unevenly the partitions go, the markers that exist stand for nearly all that is
// loaded, and never for more.
func TestMarkersTellHowMuchIsLoaded(t *testing.T) {
	const n = 300_000
	for name, key := range map[string]keying{"distinct": distinct, "rewriting": rewriting, "hot": hot} {
		lacks := oneIn(100)
		g := key.goal(n, lacks)
		for _, lead := range []int64{3000, 10_000, 30_000} {
			var loaded, metered int64
			var read [orders.Partitions]int64
			rows := map[int64]bool{}
			for id := range key.ids(n) {
				partition := id % orders.Partitions
				if read[partition]++; read[partition] <= lead*(1+partition%3) {
					loaded, rows[id] = loaded+1, !lacks(id)
				}
			}
			for id, records := range g.markers {
				if lacks(id) {
					t.Fatalf("%s: the marker %d never gets a row", name, id)
				} else if rows[id] {
					metered += records
				}
			}
			if metered > loaded || metered < loaded-n/40 {
				t.Errorf("%s: %d records are loaded, and the markers say %d", name, loaded, metered)
			}
		}
	}
}

func TestMarkersAreSpreadOverManyTables(t *testing.T) {
	inTable := map[int64]int{}
	for id := range plain(1_000_000).markers {
		inTable[id%100]++
	}
	for table := range int64(100) {
		if inTable[table] < 2 || inTable[table] > 8 {
			t.Errorf("table %d has %d markers, where 5 is even", table, inTable[table])
		}
	}
}

var threeRounds = map[string][]result{
	aloneName: {{rate: 1000}, {rate: 2000}, {rate: 4000}},
	sinkName:  {{900, 2, 100, 1}, {400, 9, 180, 1}, {2400, 3, 120, 1}},
}

func TestReportComparesWithinEachRound(t *testing.T) {
	var out strings.Builder
	report(&out, workload{
		contenders:  []contender{{name: aloneName}, {name: sinkName}, {name: peerName}},
		comparisons: []comparison{{byRate, sinkName, aloneName}, {byRate, sinkName, peerName}},
	}, threeRounds)
	// The ratio of the median rates would be 0.45.
	want := "alone 0 2,000 - - - Lockstep 0 900 3.00 µs (2.00 to 9.00) 120 MB (100 to 180) 1.0 s (1.0 to 1.0) " +
		"Rate Lockstep ÷ PostgreSQL alone 0.60 (0.20 to 0.90)"
	if got := strings.Join(strings.Fields(out.String()), " "); !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}

func TestTheChartIsToScale(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(drawChart([]chartGroup{newChartGroup("<Inserts>", threeRounds)})), &svg); err != nil {
		t.Fatal(err)
	}
	if bars := svg.Rects[1:]; len(bars) != 2 || bars[0].Width != "420" || bars[1].Width != "189" {
		t.Errorf("the bars for 2,000 and 900 are %v", bars)
	}
}
