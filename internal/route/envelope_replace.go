package route

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// maxForms bounds the forms that a mapper remembers.
const maxForms = 256

// form is a way to write rows other than by the plan's own writer. Mode replace
// resets an absent cell, and so needs one for a row that has a placeholder.
type form struct {
	writer     *table.Writer
	cells      []int // of the plan, in the order of the form's columns
	columns    []*table.Column
	converters []*table.Converter
	values     []*decode.Value
}

// dropPlaceholders makes absent the cells that hold Debezium's placeholder.
func (m *mapper) dropPlaceholders(in *input) error {
	m.kept = m.kept[:0]
	keeps, resets := false, false
	for cell, v := range m.values {
		kept := byte(0)
		if v != nil && m.plan.unchanged.Is(v) {
			if in.creates() && m.plan.route.mode.Deletes() {
				return &table.ValueError{Column: m.plan.columns[cell], Cause: errKeyChange}
			}
			m.values[cell], kept, keeps = nil, 1, true
			// The Kafka key fills a column of the key.
			if m.unavailable == nil && !slices.ContainsFunc(m.plan.key, func(c ruledCell) bool { return c.cell == cell }) {
				m.unavailable = m.plan.columns[cell]
			}
		}
		m.kept, resets = append(m.kept, kept), resets || v == nil
	}
	if m.plan.route.mode != spec.Replace {
		return nil
	}
	var err error
	switch {
	case !resets: // then it is an upsert, and rows with and without a placeholder go together
		clear(m.kept)
		m.form, err = m.formFor(spec.Upsert)
	case keeps:
		m.form, err = m.formFor(spec.Replace)
	default:
		m.form = nil
	}
	return err
}

// formFor returns the form that writes all cells but the kept ones.
func (m *mapper) formFor(mode spec.Mode) (*form, error) {
	if f := m.forms[string(m.kept)]; f != nil {
		return f, nil
	}
	p, f := m.plan, &form{}
	for cell, kept := range m.kept {
		if kept == 0 {
			f.cells, f.columns, f.converters = append(f.cells, cell), append(f.columns, p.columns[cell]), append(f.converters, p.converters[cell])
		}
	}
	rules := p.writer.Rules
	rules.Mode = mode
	var err error
	if f.writer, err = table.NewWriter(p.shape, f.columns, rules); err != nil {
		return nil, errKeptKey
	}
	if m.forms == nil || len(m.forms) == maxForms {
		m.forms = map[string]*form{}
	}
	m.forms[string(m.kept)] = f
	return f, nil
}

// appendRow adds the cells to the piece's rows.
func (m *mapper) appendRow(p *piece) error {
	f := p.form
	if f == nil {
		return p.rows.Append(m.values, m.plan.converters)
	}
	f.values = f.values[:0]
	for _, cell := range f.cells {
		f.values = append(f.values, m.values[cell])
	}
	return p.rows.Append(f.values, f.converters)
}

// writer returns nil under mode sql.
func (p *piece) writer() *table.Writer {
	if p.form != nil {
		return p.form.writer
	}
	return p.mapper.plan.writer
}
