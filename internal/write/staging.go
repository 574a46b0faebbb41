package write

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// indexFrom is the number of rounds from which an index on the stage costs less
// than reading all of it for each round.
const indexFrom = 16

// staging is one write through a stage.
//
// The stage has the table's columns under their own names, so that an error of
// COPY names the right one, and four more: a line's number, its round, whether it deletes,
// and a bit for each column that only some lines have (see also appendNeed).
type staging struct {
	*shape.Target
	zone     *time.Location
	rows     *shape.Rows
	schedule *schedule
	stage    stage
	// spent is the release of the stage that ranked the keys, if there was one.
	spent string
	// pruning is the condition that confines a statement to the rows' partitions.
	pruning string
	// leads says that the stage must lead each join, which may go on to the tables of children.
	leads bool

	lineColumn, roundColumn, deletesColumn, hasColumn string
	// bit holds for each cell its place in hasColumn, or always or never.
	bit  []int
	bits int
}

// always and never stand for the bit of a cell that all lines have, or none.
const always, never = -1, -2

func newStaging(target *shape.Target, rows *shape.Rows, zone *time.Location) *staging {
	spare := func(name string) string { return spareName(target.Table, name) }
	return &staging{Target: target, rows: rows, zone: zone,
		lineColumn: spare("_line"), roundColumn: spare("_round"), deletesColumn: spare("_deletes"), hasColumn: spare("_has")}
}

// spareName returns, as SQL, a name like the one given that no column of the table has.
func spareName(table *shape.Table, name string) string {
	for table.Column(name) != nil {
		name += "_"
	}
	return spec.QuoteName(name)
}

// write loads the schedule's lines and applies its rounds, and returns how many rows had no effect.
func (s *staging) write(ctx context.Context, conn *pgconn.PgConn, statements func(number int, r round) []string) (ignored int64, err error) {
	s.chooseStage()
	// A trickle mostly takes one statement, which can share the round trip of the COPY.
	if len(s.schedule.rounds) == 1 && !isBulk(s.rows) && !s.prunes() && !s.rows.AnyNeedsStored() {
		r := s.schedule.rounds[0]
		if sql := statements(0, r); len(sql) == 1 {
			tag, err := s.copyLines(ctx, conn, sql[0])
			return int64(s.schedule.stale+r.writes+r.deletes) - tag.RowsAffected(), err
		}
	}
	if err := s.load(ctx, conn); err != nil {
		return 0, err
	}
	return s.apply(ctx, conn, statements)
}

func (s *staging) chooseStage() {
	s.findBits()
	s.stage = s.defineStage(len(s.schedule.rounds) >= indexFrom, isBulk(s.rows))
}

// prunes is false for the modes that only insert, which lock a partition when a row comes to it.
func (s *staging) prunes() bool { return s.Mode.Traits().Updates && s.Table.Partitions >= pruneFrom }

// load copies the lines of the schedule into the stage, and finds their partitions.
func (s *staging) load(ctx context.Context, conn *pgconn.PgConn) (err error) {
	if _, err = s.copyLines(ctx, conn, ""); err == nil && s.prunes() {
		s.pruning, err = prune(ctx, conn, s.Target, s.stage.name)
	}
	return err
}

func (s *staging) copyLines(ctx context.Context, conn *pgconn.PgConn, after string) (pgconn.CommandTag, error) {
	return s.stage.load(ctx, conn, settingsSQL(s.zone)+s.plansSQL(), after, len(s.schedule.lines), s.appendLine)
}

// plansSQL tells the planner how to find the table's rows.
func (s *staging) plansSQL() string {
	if s.Index.Unusable { // a loop over the lines would read the whole table for each
		return anyPlanNoJITSQL
	}
	return byIndexSQL(s.Table)
}

// apply runs the statements of each round, and returns how many rows had no effect.
func (s *staging) apply(ctx context.Context, conn *pgconn.PgConn, statements func(number int, r round) []string) (ignored int64, err error) {
	const roundsAtOnce = 64 // so that the text of one round trip stays small
	ignored = int64(s.schedule.stale)
	needs := s.needs()
	for first := 0; first < len(s.schedule.rounds); first += roundsAtOnce {
		var sql []string
		checks := map[int]*shape.ValueError{} // by place in sql
		for i, r := range s.schedule.rounds[first:min(first+roundsAtOnce, len(s.schedule.rounds))] {
			if need := needs[first+i]; need != nil {
				checks[len(sql)] = need
				sql = append(sql, s.lackingSQL(first+i))
			}
			sql = append(sql, statements(first+i, r)...)
			ignored += int64(r.writes + r.deletes)
		}
		if first+roundsAtOnce >= len(s.schedule.rounds) && isBulk(s.rows) {
			sql = append(sql, s.stage.release, s.spent)
		}
		results, err := conn.Exec(ctx, strings.Join(sql, ";\n")).ReadAll()
		for i, result := range results {
			// A row that needed a stored one and was inserted may also break NOT NULL. The
			// check's error is the one that names the cause.
			if checks[i] != nil && len(result.Rows) > 0 && (err == nil || pgerr.Code(err) == pgerr.NotNull) {
				return 0, pgerr.Blame(pgerr.OfRecord, checks[i])
			}
			if !result.CommandTag.Select() {
				ignored -= result.CommandTag.RowsAffected()
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return ignored, nil
}

// result is the outcome of the whole write.
func (s *staging) result(ignored int64, err error) (Result, error) {
	if err != nil {
		return Result{}, blameMissingPartition(fmt.Errorf("write to table %s: %w", s.Table.Name, err), s.Table, s.rows)
	}
	return Result{Written: int64(s.rows.Len()) - ignored, Ignored: ignored}, nil
}

func (s *staging) defineStage(withIndex, bulk bool) stage {
	return s.stageWith([]string{s.deletesColumn + " boolean"}, withIndex, bulk)
}

// stageWith defines a stage that has some columns of a mode's own after the round. It gives a
// domain's column its base type, since an absent cell is NULL in the stage.
func (s *staging) stageWith(own []string, withIndex, bulk bool) stage {
	columns := slices.Concat([]string{s.lineColumn + " integer", s.roundColumn + " integer"}, own, []string{s.hasColumn + " bit varying"})
	var identity strings.Builder
	for _, c := range s.Columns {
		columns = append(columns, spec.QuoteName(c.Name)+" "+c.BaseType)
		fmt.Fprint(&identity, c.TypeOID, " ") // a type may be made anew under its old name
	}
	indexed := ""
	if withIndex {
		indexed = s.roundColumn
	}
	return newStage(columns, indexed, identity.String(), bulk)
}

// findBits sorts the cells by whether all, none or some of the writes have them.
func (s *staging) findBits() {
	s.bit = make([]int, len(s.Columns))
	used := s.schedule.usedSets()
	for cell := range s.Columns {
		has := func(set cellSet) bool { return set.has(cell) }
		lacks := func(set cellSet) bool { return !set.has(cell) }
		switch {
		case slices.Contains(s.KeyCells, cell) && s.Mode.Traits().Updates, len(used) > 0 && !slices.ContainsFunc(used, lacks):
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
	l, rows := &s.schedule.lines[i], s.rows
	dst = appendNumber(dst, i)
	if l.round == checkOnly {
		dst = append(dst, shape.NullCell...)
	} else {
		dst = appendNumber(dst, int(l.round))
	}
	if rows.IsDelete(int(l.row)) {
		dst = append(dst, "t\t"...)
	} else {
		dst = append(dst, "f\t"...)
	}
	set := s.schedule.sets[l.set]
	for cell := 0; s.bits > 0 && cell < len(s.bit); cell++ {
		if s.bit[cell] >= 0 {
			dst = append(dst, set[cell])
		}
	}
	dst = append(s.appendNeed(dst, i), '\t')
	if l.earlier == none || l.round == checkOnly {
		return rows.AppendCells(dst, int(l.row))
	}
	for cell := range s.Columns {
		if set.has(cell) {
			dst = append(dst, s.schedule.cell(l, cell)...)
		} else {
			dst = append(dst, shape.NullCell...)
		}
	}
	return dst
}
