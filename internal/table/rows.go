package table

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

const nullCell = `\N` + "\t"

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// Rows gathers rows for some columns of a table. A cell is absent, NULL or text.
//
// Cells are kept as COPY spells them, each with a tab after it, so that writing
// a row is a copy. An absent cell has no bytes at all.
type Rows struct {
	columns []*Column
	text    []byte
	bounds  []int  // cell i is text[bounds[i]:bounds[i+1]]
	absent  []int  // for each column, in how many rows it is absent
	deletes []bool // by row
	count   int

	needStored map[int]*ValueError // by row
}

// Reset empties r and keeps its memory. Each row then has one cell per column.
func (r *Rows) Reset(columns []*Column) {
	r.columns, r.count, r.deletes = columns, 0, r.deletes[:0]
	r.text, r.bounds = r.text[:0], append(r.bounds[:0], 0)
	r.absent = append(r.absent[:0], make([]int, len(columns))...)
	r.needStored = nil
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Size returns about how many bytes of memory r holds.
func (r *Rows) Size() int { return cap(r.text) + 8*cap(r.bounds) }

// Cost returns about how many bytes of memory the rows take until they are written.
func (r *Rows) Cost() int {
	const perRow = 64 // for its place in a schedule
	return len(r.text) + 8*len(r.bounds) + perRow*r.count
}

// Append adds a row, with values[i] for column i as converters[i] reads it. A
// nil value is absent. If a value is refused, Append adds nothing and returns a
// [ValueError].
func (r *Rows) Append(values []*decode.Value, converters []*Converter) error {
	text, bounds := r.text, r.bounds
	for i, v := range values {
		switch c := converters[i]; {
		case v == nil:
		case c.isNull(v):
			text = append(text, nullCell...)
		default:
			start := len(text)
			var err error
			if text, err = c.append(text, v); err != nil {
				return &ValueError{r.columns[i], err}
			}
			if c.needsEscape(v) {
				text = escape(text, start, &copyEscapes)
			}
			text = append(text, '\t')
		}
		bounds = append(bounds, len(text))
	}
	for i, v := range values {
		if v == nil {
			r.absent[i]++
		}
	}
	r.text, r.bounds, r.deletes = text, bounds, append(r.deletes, false)
	r.count++
	return nil
}

// MarkDelete makes the last row stand for a delete of the row with its key. Its
// other cells should be absent.
func (r *Rows) MarkDelete() { r.deletes[r.count-1] = true }

// Truncate removes all rows but the first n.
func (r *Rows) Truncate(n int) {
	for row := n; row < r.count; row++ {
		delete(r.needStored, row)
		for column := range r.columns {
			if len(r.cell(row, column)) == 0 {
				r.absent[column]--
			}
		}
	}
	r.bounds, r.deletes, r.count = r.bounds[:n*len(r.columns)+1], r.deletes[:n], n
	r.text = r.text[:r.bounds[len(r.bounds)-1]]
}

func (r *Rows) hasValue(row, column int) bool {
	cell := r.cell(row, column)
	return len(cell) > 0 && string(cell) != nullCell
}

// appendCells appends a row's cells, with NULL for those that are absent.
func (r *Rows) appendCells(dst []byte, row int) []byte {
	width := len(r.columns)
	bounds := r.bounds[row*width : (row+1)*width+1]
	start := bounds[0]
	for i, end := range bounds[1:] {
		if end == bounds[i] {
			dst, start = append(append(dst, r.text[start:end]...), nullCell...), end
		}
	}
	return append(dst, r.text[start:bounds[width]]...)
}

// cell returns a cell with its tab, or nothing if it is absent.
func (r *Rows) cell(row, column int) []byte {
	i := row*len(r.columns) + column
	return r.text[r.bounds[i]:r.bounds[i+1]]
}

// ValueError says why a column refuses a value, without quoting it.
type ValueError struct {
	Column *Column
	Cause  error
}

func (e *ValueError) Error() string { return e.Column.String() + ": " + e.Cause.Error() }
func (e *ValueError) Unwrap() error { return e.Cause }

// escape rewrites each byte c of text[start:] that has an entry in escapes as a
// backslash and escapes[c].
func escape(text []byte, start int, escapes *[256]byte) []byte {
	extra := 0
	for _, c := range text[start:] {
		if escapes[c] != 0 {
			extra++
		}
	}
	last := len(text) - 1
	text = slices.Grow(text, extra)[:len(text)+extra]
	for i := last; extra > 0; i-- {
		if e := escapes[text[i]]; e != 0 {
			text[i+extra-1], text[i+extra] = '\\', e
			extra--
		} else {
			text[i+extra] = text[i]
		}
	}
	return text
}
