package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A chartGroup is one workload's bars.
type chartGroup struct {
	title string
	bars  []bar
}

type bar struct {
	name string
	rate float64
}

func newChartGroup(title string, results map[string][]result) chartGroup {
	group := chartGroup{title: title}
	for _, name := range []string{aloneName, sinkName, peerName} {
		if rounds := results[name]; len(rounds) > 0 {
			group.bars = append(group.bars, bar{name, byRate.median(rounds)})
		}
	}
	return group
}

// drawChart returns an SVG in which all bars are to one scale.
func drawChart(groups []chartGroup) string {
	const width, left, longest, step = 680, 170, 420, 24
	most := 1.0
	for _, g := range groups {
		for _, b := range g.bars {
			most = max(most, b.rate)
		}
	}
	var body strings.Builder
	y := 0
	for _, g := range groups {
		y += step + 4
		fmt.Fprintf(&body, `<text x="16" y="%d" font-weight="bold">%s a second</text>`+"\n", y, html.EscapeString(g.title))
		for _, b := range g.bars {
			y += step
			fill, length := "#aab2bd", longest*b.rate/most
			if b.name == sinkName {
				fill = "#1a7f64"
			}
			fmt.Fprintf(&body, `<text x="16" y="%d">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%[1]d">%[8]s</text>`+"\n",
				y, html.EscapeString(b.name), left, y-14, length, fill, left+length+8, orders.Commas(int64(math.Round(b.rate/1000))*1000))
		}
		y += 8
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14" fill="#1f2328">`+"\n"+
		`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`+"\n%s</svg>\n", width, y+10, body.String())
}

func saveChart(path string, groups []chartGroup) error {
	if len(groups) == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	fmt.Println("\nThe chart is in", path)
	return os.WriteFile(path, []byte(drawChart(groups)), 0o644)
}
