package mapping

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// maxRecent bounds the places in a record whose field is remembered.
const maxRecent = 2048

// field is what is known of one field's name. unknown says that it counts as an unknown field.
type field struct {
	name []byte
	match
	unknown bool
}

// fillByName gives each of the object's fields to the column that has its name, and
// counts, refuses or proposes a column for those that have none.
func (f *filler) fillByName(object *decode.Value) error {
	contested, r := false, f.plan.route
	members := object.Members()
	for place, member := 0, members.Next(); member != nil; place, member = place+1, members.Next() {
		known := f.find(place, member.Name)
		var unknown []byte
		switch {
		case known.cell >= 0 && !known.loose && f.values[known.cell] == nil && members.Lasting(): // as nearly all are
			f.values[known.cell] = &member.Value
			if s := &f.slots[known.cell]; s.loose != nil {
				s.loose, s.rival = nil, nil
			}
			continue
		case known.cell >= 0:
			if unknown = f.offer(known.match, member); f.slots[known.cell].rival != nil {
				contested = true
			}
			if unknown == nil {
				continue
			}
		case known.cell == ambiguous:
			return fmt.Errorf("field %q matches more than one column: say in columns which it fills", shown(member.Name))
		case known.cell == skipped:
			continue
		default:
			unknown = member.Name
		}
		switch {
		case r.AddColumns && f.plan.mayAdd(unknown):
			f.mayGrow = f.mayGrow || known.cell >= 0 || TypeFor(&member.Value) != ""
		case known.cell < 0 && !known.unknown, known.cell >= 0 && !f.noteUnknown(unknown):
		case r.RejectUnknown:
			return fmt.Errorf("field %q has no column: add one, or set unknown_fields: ignore", shown(unknown))
		default:
			f.unknown++
		}
	}
	if contested {
		return f.checkRivals()
	}
	return nil
}

// offer gives a field to the cell that it matches. The column's own name beats
// any other, and offer returns the name that loses to it.
func (f *filler) offer(to match, member *decode.Member) (loser []byte) {
	s := &f.slots[to.cell]
	filled := f.values[to.cell] != nil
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
	f.set(to.cell, &member.Value)
	return loser
}

// checkRivals refuses a row in which two fields resemble one column, and none has its very name.
func (f *filler) checkRivals() error {
	for cell, column := range f.plan.columns {
		if s := &f.slots[cell]; f.values[cell] != nil && s.rival != nil {
			return fmt.Errorf("%s: fields %q and %q both match it: say in columns which fills it", column, shown(s.loose), shown(s.rival))
		}
	}
	return nil
}

// find looks up the name of the field at a place in the record.
func (f *filler) find(place int, name []byte) (known *field) {
	place = min(place, maxRecent)
	if place == len(f.recent) {
		f.recent = slices.Grow(f.recent, 1)[:place+1]
	} else if known = &f.recent[place]; bytes.Equal(known.name, name) {
		return known
	}
	known = &f.recent[place]
	known.name, known.match = append(known.name[:0], name...), f.plan.names.find(name)
	if known.cell == ambiguous && f.plan.route.pathFields[string(name)] {
		known.cell = skipped
	}
	known.unknown = known.cell == noCell && f.noteUnknown(name)
	return known
}

// noteUnknown takes the name of a field that fills no column by name. It reports
// whether the config has no other use for the field, and if so notes it for the log.
func (f *filler) noteUnknown(name []byte) bool {
	r := f.plan.route
	if r.readsAll || r.pathFields[string(name)] || r.steering[string(name)] || r.AddColumns && f.plan.mayAdd(name) {
		return false
	}
	if !r.RejectUnknown {
		r.unknown.add(name)
	}
	return true
}
