package mapping

import (
	"bytes"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// This file is for a column whose from lists several sources.

// read returns the value of the first of a column's sources that is present.
func (in *input) read(source *spec.Source, asBytes bool) (decode.Value, error) {
	if source.Else == nil {
		return in.readOne(source, asBytes)
	}
	v, _, err := in.readFirst(source, asBytes)
	return v, err
}

// readFirst also returns which of the sources that is, or the last.
func (in *input) readFirst(source *spec.Source, asBytes bool) (decode.Value, *spec.Source, error) {
	for {
		v, err := in.readOne(source, asBytes)
		if err != nil || v.Kind != decode.Absent || source.Else == nil {
			return v, source, err
		}
		source = source.Else
	}
}

// mixesRoots reports whether a column has a source in the value, and another outside it.
func (r *rule) mixesRoots() bool {
	for s := range r.source.Each() {
		if s.Root != spec.RootValue {
			return r.from(spec.RootValue)
		}
	}
	return false
}

// showsOldKey reports whether what a cell's sources find in the row before is the key that the
// row had. It is not if that row has only the fields that changed, and so lacks the one that counts.
func (f *filler) showsOldKey(before *input, c *ruledCell) bool {
	if c.byName() || c.source.Else == nil {
		return true
	}
	was, then, _ := before.readFirst(c.source, false) // a source that cannot be read has failed the row already
	_, now, _ := f.in.readFirst(c.source, false)
	if then.Root != spec.RootValue {
		return false
	}
	is := f.in.at(f.in.value, then.Path)
	return then == now || is.Kind == decode.Absent || bytes.Equal(is.Content(), was.Content())
}
