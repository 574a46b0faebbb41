package mapping

import (
	"bytes"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
)

// keyMoved returns the cells as they were before an update that changed one of open, or
// nil if it changed none. Only the key, the version and the time are filled in them.
//
// It compares the producer's text. Where two texts are one key to PostgreSQL, as under a
// collation that ignores case, the write finds that out.
func (f *filler) keyMoved(open []ruledCell) []*decode.Value {
	in := &f.before
	in.Change, in.value, in.row, in.readsText = f.in.Change, &f.in.Before, &f.in.Before, true
	if r := f.plan.route; r.split == nil && r.findRow(in) != nil {
		return nil
	}
	var old []*decode.Value
	for i := range open {
		c := &open[i]
		was, is := f.keyBefore(in, c), f.values[c.cell]
		if was.Kind <= decode.Null || is == nil || bytes.Equal(was.Content(), is.Content()) || !f.showsOldKey(in, c) {
			continue
		}
		// The row before may have only the fields that changed, and id is then not the old _id.
		if name := f.plan.columns[c.cell].Name; c.byName() && envelope.Field(f.in.row, name).Kind != decode.Absent && envelope.Field(in.row, name).Kind == decode.Absent {
			continue
		}
		if old == nil {
			old = make([]*decode.Value, len(f.values))
			for cell, v := range f.values {
				if cell == f.plan.Target.VersionCell || f.plan.makesTime(cell) || f.plan.isKey(cell) {
					old[cell] = v
				}
			}
		}
		old[c.cell] = new(was)
	}
	return old
}

// identify adds to old the columns of the source's key that the table has beside its own key,
// and that the update has left alone. Where source rows trade keys, another one may have come
// to the old key already, and these columns tell it from the row that is to move.
func (f *filler) identify(old []*decode.Value) {
	in := &f.in
	key, _ := f.rowKey(in) // one that cannot be read names nothing
	for name := range sourceKeyNames(in, f.plan.flatKey(key)) {
		cell := f.plan.names.find(name).cell
		if cell < 0 || old[cell] != nil || f.values[cell] == nil {
			continue
		}
		if was := f.plan.route.fieldFor(&in.Before, string(name)); was.Kind == decode.Absent || bytes.Equal(was.Content(), f.values[cell].Content()) {
			old[cell] = f.values[cell]
		}
	}
}

// withValues runs add with other cells at hand.
func (f *filler) withValues(values []*decode.Value, add func() error) error {
	own := f.values
	defer func() { f.values = own }()
	f.values = values
	return add()
}
