package monitor

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	chartSpan = 5 * time.Minute
	// The size of the viewBox in page.html.
	chartWidth, chartHeight = 1000, 100
	// smoothing is how many pauses between samples a rate spans. A batch counts
	// all at once when it commits, so a single one would give spikes.
	smoothing = 3
)

// chart keeps the count of records over the last few minutes.
type chart struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at      time.Time
	records int64
}

func (c *chart) add(now time.Time, records int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.samples = slices.DeleteFunc(append(c.samples, sample{now, records}), func(s sample) bool { return now.Sub(s.at) > chartSpan })
}

// plot is a chart as the page draws it.
type plot struct {
	// Line and Area are points for SVG.
	Line, Area string
	// Rate is the latest one. Top and Middle label the axis.
	Rate, Top, Middle string
	// Span is the time from the left edge to the right.
	Span time.Duration
}

func (c *chart) plot() plot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.samples) < 2 {
		return plot{Rate: "–", Span: time.Minute}
	}
	rates := make([]float64, len(c.samples)-1)
	for i := range rates {
		from, to := c.samples[max(0, i+1-smoothing)], c.samples[i+1]
		rates[i] = float64(to.records-from.records) / to.at.Sub(from.at).Seconds()
	}
	last, top := c.samples[len(rates)].at, roundUp(slices.Max(rates))
	span := min(chartSpan, last.Sub(c.samples[0].at).Truncate(time.Minute)+time.Minute)
	x := func(s sample) float64 { return chartWidth * (1 - last.Sub(s.at).Seconds()/span.Seconds()) }
	points := make([]string, len(rates))
	for i, rate := range rates {
		points[i] = fmt.Sprintf("%.1f,%.1f", x(c.samples[i+1]), chartHeight*(1-rate/top))
	}
	line := strings.Join(points, " ")
	return plot{
		Line: line, Area: fmt.Sprintf("%.1f,%d %s %d,%[2]d", x(c.samples[1]), chartHeight, line, chartWidth),
		Rate: formatRate(rates[len(rates)-1]), Top: formatRate(top), Middle: formatRate(top / 2), Span: span,
	}
}

// roundUp returns a round number that is at least n, and whose half is whole.
func roundUp(n float64) float64 {
	step := 2 * math.Pow(10, math.Floor(math.Log10(max(n, 2)/2)))
	return max(1, math.Ceil(n/step)) * step
}

func formatRate(rate float64) string {
	if rate < 10 {
		return humanize.FtoaWithDigits(rate, 1)
	}
	return humanize.Comma(int64(math.Round(rate)))
}
