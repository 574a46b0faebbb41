package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// indexFrom is the number of steps from which an index on the stage costs less
// than reading all of it for each step.
const indexFrom = 16

// staging is one write through a stage.
//
// The stage has the table's columns under their own names, so that an error of
// COPY names the right one, and three more: a line's step, whether it deletes,
// and a bit for each column that only some lines have (see also appendNeed).
type staging struct {
	*Writer
	rows  *Rows
	plan  *schedule
	stage stage

	step, deletes, has string // the names of the three
	// bit holds for each cell its place in has, or always or never.
	bit  []int
	bits int
}

const always, never = -1, -2

func (w *Writer) newStaging(rows *Rows) *staging {
	return &staging{Writer: w, rows: rows, step: w.spareName("step"), deletes: w.spareName("deletes"), has: w.spareName("has")}
}

// writeStaged returns how many rows had no effect.
func (w *Writer) writeStaged(ctx context.Context, conn *pgconn.PgConn, rows *Rows) (ignored int64, err error) {
	s := w.newStaging(rows)
	s.plan = newSchedule(w, rows)
	noMerge := w.Mode.Deletes() && w.RefusesMerge.Load()
	switch {
	case w.shape.watchesItself, noMerge && w.shape.seesOrder():
		s.plan.stepEach()
	case w.Mode.Deletes():
		keys, versions, err := s.rank(ctx, conn)
		if err != nil {
			return 0, err
		}
		s.plan.arrange(keys, versions)
	default:
		s.plan.oneStep()
	}
	s.findBits()
	s.stage = s.defineStage(len(s.plan.steps) >= indexFrom)
	if err := s.stage.load(ctx, conn, settingsSQL(w.Zone), len(s.plan.lines), s.appendLine); err != nil {
		return 0, err
	}

	ignored = int64(s.plan.stale)
	needs := s.needs()
	// The text of a few steps at a time, so that it stays small.
	for first := 0; first < len(s.plan.steps); first += 64 {
		steps := s.plan.steps[first:min(first+64, len(s.plan.steps))]
		sql := []string{"set local jit = off"} // a guess at the stage's size must not start the compiler
		checks := map[int]*ValueError{}        // by place in sql
		for i, step := range steps {
			if need := needs[first+i]; need != nil {
				checks[len(sql)] = need
				sql = append(sql, s.lackingSQL(first+i))
			}
			if noMerge {
				sql = append(sql, s.withoutMerge(first+i, step)...)
			} else {
				sql = append(sql, s.statement(first+i, step))
			}
			ignored += int64(step.writes + step.deletes)
		}
		results, err := conn.Exec(ctx, strings.Join(sql, ";\n")).ReadAll()
		for i, result := range results {
			// NOT NULL may then refuse the row too, without naming the cause.
			if checks[i] != nil && len(result.Rows) > 0 && (err == nil || pgerr.Code(err) == pgerr.NotNull) {
				return 0, pgerr.Blame(pgerr.OfRecord, checks[i])
			}
			if !result.CommandTag.Select() {
				ignored -= result.CommandTag.RowsAffected()
			}
		}
		if pgerr.Code(err) == pgerr.NotSupported && w.Mode.Deletes() && !noMerge {
			w.RefusesMerge.Store(true)
			return 0, pgerr.Blame(pgerr.Repeat, err)
		}
		if err != nil {
			return 0, err
		}
	}
	return ignored, nil
}

// spareName returns a quoted name that no column has.
func (w *Writer) spareName(name string) string {
	for name = "_" + name; w.shape.column(name) != nil; {
		name += "_"
	}
	return spec.QuoteName(name)
}

// defineStage gives a domain's column its base type, since an absent cell is
// NULL in the stage.
func (s *staging) defineStage(withIndex bool) stage {
	columns := []string{s.step + " integer", s.deletes + " boolean", s.has + " bit varying"}
	var identity strings.Builder
	for _, c := range s.columns {
		columns = append(columns, spec.QuoteName(c.Name)+" "+c.baseType)
		fmt.Fprint(&identity, c.typeOID, " ") // a type may be made anew under its old name
	}
	indexed := ""
	if withIndex {
		indexed = s.step
	}
	return newStage(columns, indexed, identity.String())
}

// findBits sorts the cells by whether all, none or some of the writes have them.
func (s *staging) findBits() {
	s.bit = make([]int, len(s.columns))
	used := s.plan.usedSets()
	for cell := range s.columns {
		has := func(set cellSet) bool { return set.has(cell) }
		lacks := func(set cellSet) bool { return !set.has(cell) }
		switch {
		case slices.Contains(s.key, cell) && s.Mode.Deletes(), len(used) > 0 && !slices.ContainsFunc(used, lacks):
			s.bit[cell] = always
		case !slices.ContainsFunc(used, has):
			s.bit[cell] = never
		default:
			s.bit[cell] = s.bits
			s.bits++
		}
	}
}

func (s *staging) appendLine(dst []byte, i int) []byte {
	l, rows := &s.plan.lines[i], s.rows
	if l.step == checkOnly {
		dst = append(dst, nullCell...)
	} else {
		dst = append(strconv.AppendInt(dst, int64(l.step), 10), '\t')
	}
	if rows.deletes[l.row] {
		dst = append(dst, "t\t"...)
	} else {
		dst = append(dst, "f\t"...)
	}
	set := s.plan.sets[l.set]
	for cell := 0; s.bits > 0 && cell < len(s.bit); cell++ {
		if s.bit[cell] >= 0 {
			dst = append(dst, set[cell])
		}
	}
	dst = append(s.appendNeed(dst, i), '\t')
	if l.earlier == none || l.step == checkOnly {
		return rows.appendCells(dst, int(l.row))
	}
	for cell := range s.columns {
		if set.has(cell) {
			dst = append(dst, s.plan.cell(l, cell)...)
		} else {
			dst = append(dst, nullCell...)
		}
	}
	return dst
}
