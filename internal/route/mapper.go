package route

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// maxRecent bounds the places in a record whose field is remembered.
const maxRecent = 2048

var (
	errNoColumn = errors.New("the record fills no column: name its fields as the columns are named, or map them in columns")
	errArray    = errors.New("the value is an array, not an object: split makes a row of each element")
)

// mapper turns records into rows by one plan, within one call.
type mapper struct {
	plan    *plan
	unknown int64 // the fields of its rows that filled no column
	// last is the piece that has its latest row, or nil.
	last  *piece
	trace trace

	// For each cell of the row at hand:
	values []*decode.Value // nil while it is absent
	slots  []slot
	// mayGrow says that the row has a field that could become a column.
	mayGrow bool
	// kept is 1 for each cell that held a placeholder, and form is how to write the row.
	kept  []byte
	form  *form
	forms map[string]*form // by kept
	// unavailable is a column whose value only the stored row has, or nil.
	unavailable *table.Column

	// recent holds the field last seen at each place in a record. Records mostly
	// repeat their order, so a comparison stands in for a look-up.
	recent []field
}

type slot struct {
	value decode.Value
	// loose is the name of the field that filled the cell, unless that was the
	// column's own. rival is another such field.
	loose, rival []byte
}

type field struct {
	name []byte
	match
	unknown bool
}

func (m *mapper) reset(p *plan) {
	m.plan, m.unknown, m.last, m.recent = p, 0, nil, m.recent[:0]
	m.form, m.forms = nil, nil
	m.values = slices.Grow(m.values[:0], len(p.columns))[:len(p.columns)]
	m.slots = append(m.slots[:0], make([]slot, len(p.columns))...)
}

// add adds the row that fill has read to a piece, or says why the record is bad. It
// returns a [growth] if the table lacks columns, and then the piece must not be written.
func (m *mapper) add(in *input, to *piece) error {
	p := m.plan
	if err := m.appendRow(to); err != nil {
		return err
	}
	if m.unavailable != nil && (p.route.mode == spec.Upsert || p.route.mode == spec.Replace) {
		to.rows.NeedStored(&table.ValueError{Column: m.unavailable, Cause: errNoStoredRow})
	}
	if m.mayGrow || p.awaits(in) {
		if err := p.growthFor(in); err != nil {
			return err
		}
	}
	countsOnly := p.writer == nil && p.ownCells == 0 // statements may need no more than the positions
	if !countsOnly && !slices.ContainsFunc(m.values[:p.ownCells], func(v *decode.Value) bool { return v != nil }) {
		return errNoColumn
	}
	if p.writer == nil {
		return nil
	}
	return to.writer().Check(&to.rows)
}

// fill reads in.row into the cells.
func (m *mapper) fill(in *input) error {
	clear(m.values)
	m.mayGrow, m.unavailable = false, nil
	rowRead, err := m.fillByRule(in)
	switch r := m.plan.route; {
	case err != nil:
	case in.row.Kind == decode.Object:
		err = m.fillByName(in.row)
	case rowRead, r.flat, m.plan.awaits(in):
	default:
		err = r.notAnObject(in.row.Kind)
	}
	if err == nil && in.isDebezium() {
		err = m.dropPlaceholders(in)
	}
	if err != nil {
		return err
	}
	return m.fillFromKey(in, &m.plan.writeKey)
}

func (r *route) notAnObject(kind decode.Kind) error {
	switch {
	case r.split != nil:
		return fmt.Errorf("it is %s, not an object: to store it, give a column the source item in columns", kind)
	case kind == decode.Array:
		return errArray
	}
	return fmt.Errorf("the value is %s, not an object: to store it, give a column the source value in columns", kind)
}

func (m *mapper) set(cell int, v *decode.Value) {
	m.slots[cell].value = *v
	m.values[cell] = &m.slots[cell].value
}

// fillByRule fills the cells that columns names, and reports whether any of
// them took something from in.row.
func (m *mapper) fillByRule(in *input) (rowRead bool, err error) {
	for i := range m.plan.ruled {
		r := &m.plan.ruled[i]
		if err := m.follow(in, r); err != nil {
			return false, err
		}
		if m.values[r.cell] != nil && r.from(m.plan.route.rowRoot) && (in.row.Kind != decode.Null || len(r.source.Path) == 0) {
			rowRead = true
		}
	}
	return rowRead, nil
}

func (m *mapper) follow(in *input, r *ruledCell) error {
	if r.constant != nil {
		m.values[r.cell] = r.constant
		return nil
	}
	v, err := in.read(r.source, m.plan.converters[r.cell].TakesBytes())
	if err == nil && v.Kind != decode.Absent {
		m.set(r.cell, &v)
	}
	return err
}

func (m *mapper) fillByName(object *decode.Value) error {
	contested, r := false, m.plan.route
	members := object.Members()
	for place, member := 0, members.Next(); member != nil; place, member = place+1, members.Next() {
		f := m.find(place, member.Name)
		var unknown []byte
		switch {
		case f.cell >= 0 && !f.loose && m.values[f.cell] == nil && members.Lasting(): // as nearly all are
			m.values[f.cell] = &member.Value
			if s := &m.slots[f.cell]; s.loose != nil {
				s.loose, s.rival = nil, nil
			}
			continue
		case f.cell >= 0:
			if unknown = m.offer(f.match, member); m.slots[f.cell].rival != nil {
				contested = true
			}
			if unknown == nil {
				continue
			}
		case f.cell == ambiguous:
			return fmt.Errorf("field %q matches more than one column: say in columns which it fills", shown(member.Name))
		case f.cell == skipped:
			continue
		default:
			unknown = member.Name
		}
		switch {
		case r.AddColumns && m.plan.mayAdd(unknown):
			m.mayGrow = m.mayGrow || f.cell >= 0 || typeFor(&member.Value) != ""
		case f.cell < 0 && !f.unknown, f.cell >= 0 && !m.noteUnknown(unknown):
		case r.RejectUnknown:
			return fmt.Errorf("field %q has no column: add one, or set unknown_fields: ignore", shown(unknown))
		default:
			m.unknown++
		}
	}
	if contested {
		return m.checkRivals()
	}
	return nil
}

// offer gives a field to the cell that it matches. The column's own name beats
// any other, and offer returns the name that loses to it.
func (m *mapper) offer(to match, member *decode.Member) (loser []byte) {
	s := &m.slots[to.cell]
	filled := m.values[to.cell] != nil
	switch {
	case !to.loose:
		if filled {
			loser = s.loose
		}
		s.loose, s.rival = nil, nil
	case !filled:
		s.loose, s.rival = member.Name, nil
	case s.loose == nil:
		return member.Name
	case !bytes.Equal(s.loose, member.Name):
		s.rival = member.Name
	}
	m.set(to.cell, &member.Value)
	return loser
}

func (m *mapper) checkRivals() error {
	for cell, column := range m.plan.columns {
		if s := &m.slots[cell]; m.values[cell] != nil && s.rival != nil {
			return fmt.Errorf("%s: fields %q and %q both match it: say in columns which fills it", column, shown(s.loose), shown(s.rival))
		}
	}
	return nil
}

func (m *mapper) find(place int, name []byte) (f *field) {
	place = min(place, maxRecent)
	if place == len(m.recent) {
		m.recent = slices.Grow(m.recent, 1)[:place+1]
	} else if f = &m.recent[place]; bytes.Equal(f.name, name) {
		return f
	}
	f = &m.recent[place]
	f.name, f.match = append(f.name[:0], name...), m.plan.names.find(name)
	if f.cell == ambiguous && m.plan.route.pathFields[string(name)] {
		f.cell = skipped
	}
	f.unknown = f.cell == noCell && m.noteUnknown(name)
	return f
}

// noteUnknown takes the name of a field that fills no column by name. It reports
// whether the config has no other use for the field, and if so has it logged.
func (m *mapper) noteUnknown(name []byte) bool {
	r := m.plan.route
	if r.readsAll || r.pathFields[string(name)] || r.steering[string(name)] || r.AddColumns && m.plan.mayAdd(name) {
		return false
	}
	if !r.RejectUnknown {
		r.unknown.note(name)
	}
	return true
}
