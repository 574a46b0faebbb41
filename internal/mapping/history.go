package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/sqlscan"
)

// This file gives each change its time, for a mode that keeps history.

var (
	errNoChangeTime    = errors.New("mode history needs the time of the change, and neither the event nor the record has one")
	errUnmarkedHistory = errors.New("mode history passes Debezium's tombstones over, and this flattened topic deletes by tombstones alone: " +
		"set the transform's delete.tombstone.handling.mode to rewrite, or remove envelope to go by the records' timestamps")
)

// passesTombstones reports whether the route takes its deletes from events alone.
//
// The tombstone that follows Debezium's delete event has only the time at which it was sent. So
// where the connector repeats a delete, it would end the version that the key has got since. Nothing
// in a tombstone tells whether an event came before it, so a topic that has none is refused at its writes.
func (r *Route) passesTombstones() bool { return r.Period.From != "" && r.Envelope == spec.Debezium }

// preparePeriod gives the columns of a version's period their rules.
func (r *Route) preparePeriod() {
	if r.Period = r.PeriodColumns(); r.Period.From == "" {
		return
	}
	r.Reading.ReadsSource = r.Reading.ReadsSource || r.traits.Metadata
	from := r.rules[r.Period.From]
	_, hidden := r.inputs[r.Period.From]
	// A unit or a layout is about a field, and an expression may have no use for the default.
	if from.byName() && from.unit == spec.NoUnit && from.layout == "" && (from.sql == "" || !hidden && sqlscan.Mentions(from.sql, r.Period.From)) {
		from.source = &spec.Source{Root: spec.RootChangeTime}
	}
	from.typeName = cmp.Or(from.typeName, "timestamptz")
	r.rules[r.Period.From], r.rules[r.Period.To] = from, rule{skip: true, typeName: from.typeName}
}

// changeTime returns when the change was made at its source, or else the record's timestamp.
func (r *Route) changeTime(in *input) (time.Time, error) {
	at, err := in.Time(r.Envelope, r.TimeZone)
	switch {
	case err != nil || !at.IsZero():
		return at, err
	case in.Record.Time.IsZero():
		return at, errNoChangeTime
	}
	return in.Record.Time, nil
}

// fillChangeTime fills a cell with [Route.changeTime].
func (f *filler) fillChangeTime(in *input, cell int) error {
	at, err := f.plan.route.changeTime(in)
	if err == nil {
		text := strconv.AppendInt(f.timeDigits[:0], at.UnixMicro(), 10)
		f.set(cell, &decode.Value{Kind: decode.Number, Unit: spec.Micros, Time: decode.Instant, Plain: true, Text: text})
	}
	return err
}

// fillDeleteTime gives a delete its time: the one that columns gives, or else the default.
func (f *filler) fillDeleteTime(in *input) error {
	p := f.plan
	if p.route.Period.From == "" {
		return nil
	}
	told := len(p.timeCells) == 0 && !in.Tombstone
	for i := range p.timeCells {
		c := &p.timeCells[i]
		switch {
		case !tellsDeleteTime(c, in):
			return f.fillDefaultTime(in)
		case f.values[c.cell] != nil: // as a part of the key
		case c.byName():
			if v := p.route.fieldFor(in.row, p.columns[c.cell].Name); v.Kind != decode.Absent {
				f.set(c.cell, &v)
			}
		default:
			if err := f.follow(in, c); err != nil {
				return err
			}
		}
		told = told || f.values[c.cell] != nil && f.values[c.cell].Kind != decode.Null
	}
	if told {
		return nil
	}
	return f.fillDefaultTime(in)
}

func (f *filler) fillDefaultTime(in *input) error {
	f.timeIsFinal = true
	return f.fillChangeTime(in, f.plan.Target.FromCell())
}

// tellsDeleteTime reports whether a cell can say when a delete was made. The row of a delete
// event is the one from before, so a time in it is the last write's.
func tellsDeleteTime(c *ruledCell, in *input) bool {
	switch {
	case c.from(spec.RootChangeTime):
		return true
	case in.Tombstone, c.from(spec.RootItem) && (in.Operation == envelope.Delete || in.flagged):
		return false
	case c.from(spec.RootValue) && len(c.source.Path) > 0 && envelope.IsAdded([]byte(c.source.Path[0].Name)):
		return true
	}
	return in.Operation != envelope.Delete || !c.byName() && !c.from(spec.RootValue)
}

// planTime notes the cells that make a change's time: its own, or those that its expression names.
func (p *Plan) planTime() {
	for _, cell := range p.originsOf(p.Target.FromCell()) {
		p.timeCells = append(p.timeCells, ruledCell{p.route.ruleOf(p.columns[cell]), cell})
	}
}

// makesTime reports whether a cell is a change's time, or goes into that.
func (p *Plan) makesTime(cell int) bool {
	return len(p.timeCells) > 0 && cell == p.Target.FromCell() || slices.ContainsFunc(p.timeCells, func(c ruledCell) bool { return c.cell == cell })
}

// computesTime reports whether an expression gives changes their time.
func (p *Plan) computesTime() bool {
	return p.route.Period.From != "" && p.computing.formulaOf(p.Target.FromCell()) != nil
}

// noteFinalTime keeps the time's expression from the delete that was just added, if that has the default time.
func (f *filler) noteFinalTime(to *RowSet) {
	if f.timeIsFinal && f.plan.computesTime() {
		if to.timed == nil {
			to.timed = map[int]bool{}
		}
		to.timed[to.Rows.Len()-1] = true
	}
}

// timeTruncate gives a truncate's row set its time.
func (r *Route) timeTruncate(in *input, set *RowSet) (err error) {
	if r.Period.From == "" {
		return nil
	}
	if set.At, err = r.changeTime(in); err != nil { // as a dead letter it would leave versions open
		return record.WaitError{Cause: fmt.Errorf("the source table was truncated: %w: set on_truncate: ignore to pass it", err)}
	}
	return nil
}
