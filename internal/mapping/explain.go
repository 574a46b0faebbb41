package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// This file puts in words what becomes of deletes, for the commands that write nothing.

const noOwner = "no key column tells which record a split row is from"

// Fate is what one route does with a delete.
type Fate struct {
	Route *Route
	// Applied is false if the route passes the delete over.
	Applied bool
	// Text is a sentence that quotes no value.
	Text string
}

// whyNoDeletes returns "" for a route that acts on deletes.
func (r *Route) whyNoDeletes() string {
	switch {
	case r.Deletes():
		return ""
	case r.OnDelete == spec.IgnoreDelete:
		return "on_delete is ignore"
	}
	return fmt.Sprintf("mode %s does not delete", r.Mode)
}

// effect says what a delete does to the rows that d names.
func (p *Plan) effect(d *deletion) string {
	rows := "the row"
	if d.sweep != nil {
		rows = "all rows"
	}
	if mark := p.route.Mark(); mark != "" {
		return fmt.Sprintf("sets %q in %s", mark, rows)
	}
	if p.route.Period.From != "" {
		return "ends the open version of " + rows
	}
	if len(p.children) > 0 {
		rows += ", and the children,"
	}
	return "removes " + rows
}

// origins lists the cells of d, each with its own source or else with what open says.
func (p *Plan) origins(d *deletion, open func(*ruledCell) string) string {
	var parts []string
	for i := range d.key {
		var origin string
		switch c := &d.key[i]; {
		case c.byName(), c.from(spec.RootValue) && !c.mixesRoots():
			origin = open(c)
		case c.source != nil:
			origin = c.source.String()
		default:
			origin = "its const"
		}
		parts = append(parts, fmt.Sprintf("%q from %s", p.columns[d.key[i].cell].Name, origin))
	}
	return strings.Join(parts, ", and ")
}

// DeleteFate says what the plan does with any delete. unmeant says that it passes deletes
// over although its config asks for them.
func (p *Plan) DeleteFate() (fate Fate, unmeant bool) {
	r := p.route
	subject, open := "a tombstone", "the Kafka key"
	switch {
	case r.traits.Changes && r.traits.Key == spec.KeyOfOther:
		subject, open = "a delete", "the event's row"
	case r.traits.Changes:
		subject, open = "a delete", "the event's row, or else the Kafka key"
	case len(r.deleteWhen) > 0:
		subject, open = "a tombstone or a record that meets delete_when", "the record's row, or else the Kafka key"
	}
	d := &p.deletion
	if r.deletesItems {
		d = &p.itemDeletion
	}
	switch why := r.whyNoDeletes(); {
	case r.logsDeletes:
		return Fate{r, true, "a delete is stored as a row, since a column takes op"}, false
	case why != "":
		return Fate{r, false, subject + " is passed over, since " + why}, len(r.deleteWhen) > 0 && r.OnDelete != spec.IgnoreDelete
	case p.Table == nil:
		return Fate{r, true, fmt.Sprintf("once the table is created, %s %s with its key, from %s", subject, p.effect(d), open)}, false
	case len(d.key) == 0:
		return Fate{r, false, subject + " is passed over, since " + noOwner}, true
	}
	return Fate{r, true, fmt.Sprintf("%s %s with %s", subject, p.effect(d), p.origins(d, func(*ruledCell) string { return open }))}, false
}

// DeleteFates says what each route does with the deletes of a record that [Mapper.Map] has
// taken, with no fate twice. Every route must have its plan. It makes no rows.
func (m *Mapper) DeleteFates(r *record.Record) (fates []Fate) {
	for _, route := range m.routes {
		f := &m.fillers[route.Place]
		f.in.Load(r)
		for more := f.in.Open() == nil; more; more, _ = f.in.Next() { // Map has met any error that matters
			if fate := f.deleteFate(); fate.Text != "" && !slices.Contains(fates, fate) {
				fates = append(fates, fate)
			}
		}
	}
	return fates
}

// deleteFate has no text if the event at hand is no delete of this route's.
func (f *filler) deleteFate() Fate {
	in, p, r := &f.in, f.plan, f.plan.route
	op, err := r.operationFor(in)
	subject := "the delete"
	if in.Tombstone {
		subject = "the tombstone"
	} else if in.flagged {
		subject = "the delete, by delete_when,"
	}
	passed := func(why string) Fate { return Fate{r, false, subject + " is passed over, since " + why} }
	switch {
	case err != nil:
		return Fate{}
	case op == envelope.Write && in.Operation == envelope.Delete:
		return Fate{r, true, "the delete is stored as a row, since a column takes op"}
	case op == envelope.None && in.Operation == envelope.Delete && !r.Shared:
		return passed("it does not meet match")
	case op != envelope.Delete:
		return Fate{}
	case !r.Deletes():
		return passed(r.whyNoDeletes())
	case in.Tombstone && r.passesTombstones():
		return passed("only the delete event before it has the time of the delete")
	case p.Table == nil:
		return passed("the table is yet to be created")
	case f.deletesEachItem():
		return Fate{r, true, fmt.Sprintf("%s %s of each item", subject, p.effect(&p.itemDeletion))}
	case !p.CanDelete():
		return passed(noOwner)
	}
	if err := f.fillRecordDelete(); errors.Is(err, errEchoed) {
		return passed("its key does not name the table's key columns; the delete event before it names the row")
	} else if err != nil {
		return passed("another route takes it, and here " + err.Error())
	}
	return Fate{r, true, fmt.Sprintf("%s %s with %s", subject, p.effect(&p.deletion), p.origins(&p.deletion, func(c *ruledCell) string {
		switch {
		case in.Tombstone || f.keyBefore(in, c).Kind == decode.Absent:
			return "the Kafka key"
		case in.flagged:
			return "the record's row"
		}
		return "the event's row"
	}))}
}
