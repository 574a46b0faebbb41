package mapping

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// maxForms bounds the forms that a filler remembers.
const maxForms = 256

// form is a target other than the plan's own. Mode replace resets the column of an absent
// cell, but a placeholder asks to keep it. So such a row goes to a target that lacks the
// columns which it keeps.
type form struct {
	target     *shape.Target
	cells      []int // of the plan, in the order of the form's columns
	converters []*pgtext.Converter
	values     []*decode.Value
}

// dropPlaceholders makes absent the cells that hold Debezium's placeholder.
func (f *filler) dropPlaceholders(in *input) error {
	f.kept = f.kept[:0]
	keeps, resets := false, false
	for cell, v := range f.values {
		kept := byte(0)
		if v != nil && f.plan.unchanged.Is(v) {
			if in.Creates && f.plan.route.Mode.Traits().Updates {
				return &shape.ValueError{Column: f.plan.columns[cell], Cause: envelope.ErrPlaceholderInNewRow}
			}
			f.values[cell], kept, keeps = nil, 1, true
			// A placeholder in a key column loses nothing, since the Kafka key will fill that.
			if f.unavailable == nil && !slices.ContainsFunc(f.plan.key, func(c ruledCell) bool { return c.cell == cell }) {
				f.unavailable = f.plan.columns[cell]
			}
		}
		f.kept, resets = append(f.kept, kept), resets || v == nil
	}
	if !f.plan.route.Mode.Traits().Resets {
		return nil
	}
	var err error
	switch {
	case !resets:
		// Every column is either filled or kept, which is just what an upsert does. As one,
		// the row shares a row set with its neighbours, whichever columns each of them keeps.
		clear(f.kept)
		f.form, err = f.formFor(spec.Upsert)
	case keeps:
		f.form, err = f.formFor(spec.Replace)
	default:
		f.form = nil
	}
	return err
}

// formFor returns the form that writes all cells but the kept ones.
func (f *filler) formFor(mode spec.Mode) (*form, error) {
	if narrow := f.forms[string(f.kept)]; narrow != nil {
		return narrow, nil
	}
	p, narrow := f.plan, &form{}
	var columns []*shape.Column
	for cell, kept := range f.kept {
		if kept == 0 {
			narrow.cells, columns, narrow.converters = append(narrow.cells, cell), append(columns, p.columns[cell]), append(narrow.converters, p.converters[cell])
		}
	}
	rules := p.Target.Rules
	rules.Mode = mode
	var err error
	if narrow.target, err = shape.NewTarget(p.Table, columns, rules); err != nil {
		return nil, envelope.ErrPlaceholderInKey
	}
	if f.forms == nil || len(f.forms) == maxForms {
		f.forms = map[string]*form{}
	}
	f.forms[string(f.kept)] = narrow
	return narrow, nil
}

// appendRow adds the cells to the row set's rows.
func (f *filler) appendRow(to *RowSet) error {
	narrow := to.form
	if narrow == nil {
		return to.Rows.Append(f.values, f.plan.converters)
	}
	narrow.values = narrow.values[:0]
	for _, cell := range narrow.cells {
		narrow.values = append(narrow.values, f.values[cell])
	}
	return to.Rows.Append(narrow.values, narrow.converters)
}
