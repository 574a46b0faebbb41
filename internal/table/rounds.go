package table

import (
	"bytes"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// inRounds is for a batch whose keys repeat often, on a table where nothing sees
// a row go by. It makes as few lines of each key's rows as it can, and applies
// the first line of every key in the first step, the second in the second, and
// so on.
func (s *schedule) inRounds(keys, versions []int32) {
	n := len(keys)
	var (
		rowsOf   = make([]int32, n)                   // by key
		highest  = make([]int32, n)                   // version, by key
		last     = slices.Repeat([]int32{none}, n)    // applied line, by key
		previous = slices.Repeat([]int32{dropped}, n) // applied line of the same key, by line
	)
	for _, key := range keys {
		rowsOf[key]++
	}
	for i, key := range keys {
		row, before := int32(i), last[key]
		// Where a constraint might refuse a write, leaving it out would lose its
		// dead letter. That is allowed, but worth it only for a hot key.
		leaveOut := !s.w.shape.constrained || rowsOf[key] > exactSteps
		switch {
		case s.deletes(row) && before != none && s.deletes(before),
			!s.deletes(row) && versions != nil && versions[row] < highest[key]:
			s.stale++
			continue
		case !s.deletes(row):
			if versions != nil {
				highest[key] = versions[row]
			}
			if before != none && leaveOut && s.mergeable(before, row) {
				s.merge(before, row)
				continue
			}
		case s.w.Mark == "":
			highest[key] = 0
			for before != none && leaveOut && (s.deletes(before) || s.sound(before, 0)) {
				before, previous[before] = previous[before], dropped
			}
		}
		previous[row], last[key] = before, row
	}
	s.numberRounds(previous)
}

// dropped stands for the previous line of one that is not applied.
const dropped = -2

// numberRounds keeps the lines that may insert in their order, if a sequence
// numbers the rows.
func (s *schedule) numberRounds(previous []int32) {
	numbered := slices.ContainsFunc(s.w.shape.Columns, func(c Column) bool {
		cell := slices.IndexFunc(s.w.columns, func(written *Column) bool { return written.Name == c.Name })
		return strings.Contains(c.Default, "nextval(") && (cell < 0 || s.rows.absent[cell] > 0)
	})
	var lastInsert int32
	for i, before := range previous {
		if before == dropped {
			continue
		}
		var number int32
		if before != none {
			number = s.lines[before].step + 1
		}
		if numbered && !s.deletes(int32(i)) && (before == none || s.deletes(before)) {
			number = max(number, lastInsert)
			lastInsert = number
		}
		s.put(int32(i), number)
	}
}

// mergeable reports whether one write can stand for a line and the row after it.
func (s *schedule) mergeable(before, row int32) bool {
	if s.deletes(before) {
		return false
	}
	set, versioned, constrained := s.lines[row].set, s.w.version >= 0, s.w.shape.constrained
	switch {
	case s.w.Mode == spec.Replace:
		set = 0
	case s.union(s.lines[before].set, set) != set && (versioned || constrained):
		return false // the line's other cells count only if it goes in
	}
	// A version that never went in blocks nothing.
	return s.sound(before, set) && (!versioned || !constrained)
}

// sound reports whether a write is safe from NOT NULL, as far as a later write
// with the given set could hide that it is not.
func (s *schedule) sound(i, later int32) bool {
	l := &s.lines[i]
	for cell, c := range s.w.columns {
		if c.notNull && bytes.Equal(s.rows.cell(int(l.row), cell), []byte(nullCell)) {
			return false
		}
	}
	return s.w.Mode == spec.Update || !slices.ContainsFunc(s.w.required, func(cell int) bool {
		return s.sets[later].has(cell) && !s.sets[l.set].has(cell)
	})
}

// merge has the line before take the row in, and keep its place in the order.
// The row's own line then holds the row that was merged over.
func (s *schedule) merge(before, row int32) {
	merged := line{row: row, set: s.lines[row].set, step: checkOnly, earlier: row}
	if s.w.Mode != spec.Replace {
		merged.set = s.union(s.lines[before].set, merged.set)
	}
	s.lines[row], s.lines[before] = s.lines[before], merged
}
