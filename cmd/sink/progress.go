package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// progress is how far a long command has come.
type progress struct {
	done, total int64
	// waiting means that it is held up, and the log says why.
	waiting bool
}

// showProgress keeps a bar on the console, if that is a terminal, until stop is
// called.
func showProgress(c *console, measure func() progress) (stop func()) {
	if c.width() == 0 {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer c.setStatus("")
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for began := time.Now(); ; {
			c.setStatus(measure().line(time.Since(began), c.width()))
			select {
			case <-ticker.C:
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// line stays short of the last column, where a terminal would wrap it.
func (p progress) line(elapsed time.Duration, width int) string {
	var note string
	switch {
	case p.waiting:
		note = "waiting"
	case p.done <= 0:
		note = "starting"
	default:
		left := float64(elapsed) * float64(max(0, p.total-p.done)) / float64(p.done)
		note = time.Duration(min(left, float64(999*time.Hour))).Round(time.Second).String() + " left"
	}
	line := note
	if p.total > 0 {
		done := min(max(p.done, 0), p.total)
		share := float64(done) / float64(p.total)
		line = fmt.Sprintf("%3d%%  %s of %s  %s", int(100*share), humanize.Comma(done), humanize.Comma(p.total), note)
		if cells := min(30, width-50); cells >= 5 {
			full := int(share * float64(cells))
			line = "[" + strings.Repeat("#", full) + strings.Repeat("-", cells-full) + "] " + line
		}
	}
	return line[:min(len(line), max(0, width-1))]
}
