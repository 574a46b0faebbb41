package monitor

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lockstep-sink/lockstep/sink"
)

// The style and the script go into the page, which so works under any path that
// a proxy gives it.
var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

var contentPolicy = "default-src 'none'; style-src " + digest(pageCSS) + "; script-src " + digest(pageJS) +
	"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"style":   func() template.CSS { return template.CSS(pageCSS) },
	"script":  func() template.JS { return template.JS(pageJS) },
	"comma":   humanize.Comma,
	"oneLine": oneLine,
	"age":     age,
}).Parse(pageHTML))

func age(t time.Time) string {
	switch d := max(0, time.Since(t)); {
	case d < 2*time.Minute:
		return humanize.Comma(int64(d/time.Second)) + " s"
	case d < 2*time.Hour:
		return humanize.Comma(int64(d/time.Minute)) + " min"
	case d < 48*time.Hour:
		return humanize.Comma(int64(d/time.Hour)) + " h"
	default:
		return humanize.Comma(int64(d/(24*time.Hour))) + " days"
	}
}

const shownWaits, shownPartitions = 8, 48

// page is what the template shows.
type page struct {
	Group, Version string
	Began          time.Time
	State          state
	Status         sink.Status
	Rows           int64
	Lag            int64
	LagKnown       bool
	Plot           plot
	Dead           letterList

	Waits                     []sink.Wait
	Partitions                []partitionRow
	MoreWaits, MorePartitions int
}

type partitionRow struct {
	sink.PartitionStatus
	Lag      int64
	LagKnown bool
	// Bar is the lag as a percentage of the greatest.
	Bar float64
}

func (s *Server) servePage(w http.ResponseWriter, _ *http.Request) {
	dead, status := s.letters.get(), s.Sink.Status()
	p := page{
		Group: s.Group, Version: s.Version, Began: s.began, State: s.stateOf(status), Status: status,
		Rows: s.Router.Counts().Rows, Plot: s.chart.plot(), Dead: dead,
	}
	p.addWaits(status.Waits)
	p.addPartitions(status.Partitions, &s.ends)
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, p); err != nil {
		answer(w, http.StatusInternalServerError, "cannot make the page: "+err.Error())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // a client that has left needs no answer
}

// addWaits puts first those that hold up everything.
func (p *page) addWaits(waits []sink.Wait) {
	all := slices.DeleteFunc(slices.Clone(waits), func(w sink.Wait) bool { return !holdsAll(w) })
	all = append(all, slices.DeleteFunc(slices.Clone(waits), holdsAll)...)
	p.Waits, p.MoreWaits = all[:min(len(all), shownWaits)], max(0, len(all)-shownWaits)
}

// addPartitions keeps those with the most lag, if there are too many.
func (p *page) addPartitions(partitions []sink.PartitionStatus, ends *ends) {
	var most int64
	for _, partition := range partitions {
		lag, known := ends.lag(partition)
		p.Lag, p.LagKnown, most = p.Lag+lag, p.LagKnown || known, max(most, lag)
		p.Partitions = append(p.Partitions, partitionRow{PartitionStatus: partition, Lag: lag, LagKnown: known})
	}
	if p.MorePartitions = max(0, len(partitions)-shownPartitions); p.MorePartitions > 0 {
		slices.SortStableFunc(p.Partitions, func(a, b partitionRow) int { return cmp.Compare(b.Lag, a.Lag) })
		p.Partitions = p.Partitions[:shownPartitions]
	}
	for i, row := range p.Partitions {
		if row.Lag > 0 {
			p.Partitions[i].Bar = max(1, 100*float64(row.Lag)/float64(most))
		}
	}
}
