package table

import (
	"fmt"
)

// NeedStored says that the last row makes sense only as an update, and gives the
// error for a table that lacks its key by then. It is for upsert and replace.
func (r *Rows) NeedStored(otherwise *ValueError) {
	if r.needStored == nil {
		r.needStored = map[int]*ValueError{}
	}
	r.needStored[r.count-1] = otherwise
}

// appendNeed ends a line's bits with one for [Rows.NeedStored]. A merged line
// stands in the place of its first row, which is the one that would insert.
func (s *staging) appendNeed(dst []byte, line int) []byte {
	switch {
	case len(s.rows.needStored) == 0:
		return dst
	case s.rows.needStored[line] == nil:
		return append(dst, '0')
	}
	return append(dst, '1')
}

// needs returns, by step, the error of the first line that needs a stored row.
func (s *staging) needs() map[int]*ValueError {
	if len(s.rows.needStored) == 0 {
		return nil
	}
	needs := map[int]*ValueError{}
	for i, l := range s.plan.lines {
		if need := s.rows.needStored[i]; need != nil && needs[int(l.step)] == nil {
			needs[int(l.step)] = need
		}
	}
	return needs
}

// lackingSQL selects a row for each line of the step that needs a stored row, and has none.
func (s *staging) lackingSQL(number int) string {
	return fmt.Sprintf("select 1 from %s s where s.%s = %d and get_bit(s.%s, %d) = 1 and not exists (select from %s t where %s)",
		s.stage.name, s.step, number, s.has, s.bits, s.shape.Name, s.join())
}
