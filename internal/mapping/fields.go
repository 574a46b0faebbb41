package mapping

import (
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// The bounds of the names that a filler remembers: how many, and how long each may be.
const maxFields, maxFieldName = 2048, 256

// fields remembers where the names of a route's fields lead under one plan.
type fields struct {
	plan   *Plan
	byName map[string]*field
	// start stands before a record's first field.
	start field
}

// field is what is known of one field's name. unknown says that it counts as an unknown field.
type field struct {
	name string
	match
	unknown bool
	// next is the field that last followed it. Records mostly repeat their order, so a
	// comparison stands in for a look-up.
	next *field
}

// after returns the field with the name, which comes after previous in its record.
func (f *fields) after(previous *field, name []byte) *field {
	if next := previous.next; next != nil && next.name == string(name) {
		return next
	}
	return f.lookUp(previous, name)
}

func (f *fields) lookUp(previous *field, name []byte) *field {
	known := f.byName[string(name)]
	if known == nil {
		known = &field{match: f.plan.names.find(name)}
		if known.cell == ambiguous && f.plan.route.pathFields[string(name)] {
			known.cell = skipped
		}
		known.unknown = known.cell == noCell && f.plan.noteUnknown(name)
		if len(name) > maxFieldName {
			return known
		}
		if len(f.byName) == maxFields {
			clear(f.byName)
			f.start.next = nil
		}
		known.name = string(name)
		f.byName[known.name] = known
	}
	previous.next = known
	return known
}

// noteUnknown takes the name of a field that fills no column by name. It reports
// whether the config has no other use for the field, and if so notes it for the log.
func (p *Plan) noteUnknown(name []byte) bool {
	r := p.route
	if r.readsAll || r.pathFields[string(name)] || r.steering[string(name)] || r.AddColumns && p.mayAdd(name) {
		return false
	}
	if r.Envelope == spec.Debezium && envelope.IsAdded(name) {
		return false
	}
	if !r.RejectUnknown {
		r.unknown.add(name)
	}
	return true
}
