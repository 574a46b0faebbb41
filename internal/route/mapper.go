package route

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/decode"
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
	rows    table.Rows
	unknown int64 // the fields of those rows that filled no column

	// For each cell of the record at hand:
	values []*decode.Value // nil while it is absent
	slots  []slot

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
	m.plan, m.unknown, m.recent = p, 0, m.recent[:0]
	m.rows.Reset(p.columns)
	m.values = slices.Grow(m.values[:0], len(p.columns))[:len(p.columns)]
	m.slots = append(m.slots[:0], make([]slot, len(p.columns))...)
}

// add adds the record's row, or says why the record is bad.
func (m *mapper) add(in *input) error {
	clear(m.values)
	valueRead, err := m.fillByRule(in)
	switch kind := in.value.Kind; {
	case err != nil:
	case kind == decode.Object:
		err = m.fillByName(&in.value)
	case valueRead:
	case kind == decode.Array:
		err = errArray
	default:
		err = fmt.Errorf("the value is %s, not an object: to store it, give a column the source value in columns", kind)
	}
	if err == nil {
		err = m.fillFromKey(in)
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(m.values, func(v *decode.Value) bool { return v != nil }) {
		return errNoColumn
	}
	return m.rows.Append(m.values, m.plan.converters)
}

func (m *mapper) set(cell int, v *decode.Value) {
	m.slots[cell].value = *v
	m.values[cell] = &m.slots[cell].value
}

// fillByRule fills the cells that columns names, and reports whether any of
// them took something from the record's value.
func (m *mapper) fillByRule(in *input) (valueRead bool, err error) {
	for i := range m.plan.ruled {
		r := &m.plan.ruled[i]
		if r.constant != nil {
			m.values[r.cell] = r.constant
			continue
		}
		v, err := in.read(r.source, m.plan.converters[r.cell].TakesBytes())
		if err != nil {
			return false, err
		}
		if v.Kind == decode.Absent {
			continue
		}
		m.set(r.cell, &v)
		if r.source.Root == decode.RootValue && (in.value.Kind != decode.Null || len(r.source.Path) == 0) {
			valueRead = true
		}
	}
	return valueRead, nil
}

func (m *mapper) fillByName(object *decode.Value) error {
	contested := false
	members := object.Members()
	for place, member := 0, members.Next(); member != nil; place, member = place+1, members.Next() {
		f := m.find(place, member.Name)
		var unknown []byte
		switch {
		case f.cell >= 0:
			if unknown = m.offer(f.match, member); m.slots[f.cell].rival != nil {
				contested = true
			}
		case f.cell == ambiguous:
			return fmt.Errorf("field %q matches more than one column: say in columns which it fills", shown(member.Name))
		case f.unknown:
			unknown = member.Name
		}
		if unknown == nil || f.cell >= 0 && !m.noteUnknown(unknown) {
			continue
		}
		if m.plan.route.RejectUnknown {
			return fmt.Errorf("field %q has no column: add one, or set unknown_fields: ignore", shown(unknown))
		}
		m.unknown++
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
	if f.cell == ambiguous && m.plan.pathFields[string(name)] {
		f.cell = skipped
	}
	f.unknown = f.cell == noCell && m.noteUnknown(name)
	return f
}

// noteUnknown takes the name of a field that fills no column by name. It reports
// whether no source reads the field either, and if so has it logged.
func (m *mapper) noteUnknown(name []byte) bool {
	if m.plan.readsAll || m.plan.pathFields[string(name)] {
		return false
	}
	if !m.plan.route.RejectUnknown {
		m.plan.route.unknown.note(name)
	}
	return true
}

// fillFromKey fills the key columns that the value lacks.
func (m *mapper) fillFromKey(in *input) error {
	for _, cell := range m.plan.keyCells {
		if m.values[cell] != nil {
			continue
		}
		key, err := in.readKey()
		if err != nil {
			return err
		}
		if key.Kind != decode.Object && cell == m.plan.scalarKeyCell {
			v, _ := in.read(&decode.Source{Root: decode.RootKey}, m.plan.converters[cell].TakesBytes()) // the key is read
			if v.Kind != decode.Absent {
				m.set(cell, &v)
			}
			continue
		}
		members := key.Members()
		for member := members.Next(); member != nil; member = members.Next() {
			if to := m.plan.names.find(member.Name); to.cell == cell {
				m.offer(to, member)
			}
		}
		if m.values[cell] != nil && m.slots[cell].rival != nil {
			return m.checkRivals()
		}
	}
	return nil
}
