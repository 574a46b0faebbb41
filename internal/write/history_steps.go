package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// This file applies the steps of a history's pass.

var errVersionsDiffer = errors.New("the versions that a statement reached are not those that were looked up: " +
	"something else writes to the table, a policy hides rows from UPDATE, or two versions of a key begin at one time")

// stepStage has a line for each step.
func (h *historyWrite) stepStage(withIndex, bulk bool) stage {
	period := h.Columns[h.fromCell].BaseType
	return h.stageWith([]string{h.doesColumn + " integer", h.storedColumn + " " + period, h.to + " " + period}, withIndex, bulk)
}

// counted is a statement, and the number of rows that it must write.
type counted struct {
	sql  string
	rows int64
}

func (t *timeline) applySteps(ctx context.Context, conn *pgconn.PgConn) error {
	var rounds []map[effects]int64
	t.findStepBits()
	for i := range t.steps {
		s := &t.steps[i]
		for len(rounds) <= s.round {
			rounds = append(rounds, map[effects]int64{})
		}
		rounds[s.round][s.does]++
	}
	t.stage = t.stepStage(len(rounds) >= indexFrom, len(t.steps) >= bulkRows || len(t.steps) == t.rows.Len() && isBulk(t.rows))
	if _, err := t.stage.load(ctx, conn, "", "", len(t.steps), t.appendStep); err != nil {
		return err
	}
	var statements []counted
	for number, r := range rounds {
		statements = append(statements, t.roundSQL(number, r)...)
	}
	const statementsAtOnce = 128 // so that the text of one round trip stays small
	for some := range slices.Chunk(statements, statementsAtOnce) {
		var sql strings.Builder
		for _, s := range some {
			sql.WriteString(s.sql + ";\n")
		}
		results, err := conn.Exec(ctx, sql.String()).ReadAll()
		if err != nil {
			return err
		}
		for i, s := range some {
			if results[i].CommandTag.RowsAffected() != s.rows && !t.Table.Triggered { // a trigger may drop a row
				return errVersionsDiffer
			}
		}
	}
	release := strings.Trim(t.spent+";"+t.stage.release, ";")
	if t.spent = ""; release == "" {
		return nil
	}
	return conn.Exec(ctx, release).Close()
}

// roundSQL takes how many of the round's steps have each combination of effects.
func (t *timeline) roundSQL(number int, steps map[effects]int64) (statements []counted) {
	add := func(effect effects, spell func(lines string) string) {
		var rows int64
		for does, n := range steps {
			if does&effect != 0 {
				rows += n
			}
		}
		if rows > 0 {
			statements = append(statements, counted{spell(fmt.Sprintf("s.%s = %d and s.%s & %d <> 0", t.roundColumn, number, t.doesColumn, effect)), rows})
		}
	}
	add(removes, t.removeSQL)
	add(replaces, t.replaceSQL)
	add(ends, t.endSQL)
	add(inserts, t.beginSQL)
	return statements
}

func (t *timeline) removeSQL(lines string) string {
	return fmt.Sprintf("delete from %s t using %s s where %s and %s and t.%s = s.%[5]s", t.Table.Name, t.stage.name, lines, t.join(), t.from)
}

func (t *timeline) replaceSQL(lines string) string {
	sets := []string{fmt.Sprintf("%s = case when s.%s & %d = 0 then t.%[1]s end", t.to, t.doesColumn, reopens)}
	for cell, c := range t.Columns {
		if name := spec.QuoteName(c.Name); t.bit[cell] != never && cell != t.fromCell && !c.AlwaysIdentity && !slices.Contains(t.KeyCells, cell) {
			sets = append(sets, name+" = "+t.value(cell, "t."+name))
		}
	}
	return fmt.Sprintf("update %s t set %s from %s s where %s and %s and t.%s = s.%[6]s", t.Table.Name, strings.Join(sets, ", "), t.stage.name, lines, t.join(), t.from)
}

func (t *timeline) endSQL(lines string) string {
	return fmt.Sprintf("update %s t set %s = s.%s from %s s where %s and %s and t.%[3]s = s.%[7]s", t.Table.Name, t.to, t.from, t.stage.name, lines, t.join(), t.storedColumn)
}

func (t *timeline) beginSQL(lines string) string {
	names, values, stored, order := []string{t.to}, []string{"s." + t.to}, "", ""
	for cell, c := range t.Columns {
		name := spec.QuoteName(c.Name)
		var value string
		switch carried := t.bit[cell] != always && slices.Contains(t.carried, cell); {
		case carried:
			stored = fmt.Sprintf(" left join %s t on %s and t.%s = s.%s", t.Table.Name, t.join(), t.from, t.storedColumn)
			if value = "t." + name; t.bit[cell] != never {
				value = t.value(cell, value)
			}
		case t.bit[cell] == never:
			continue
		default:
			value = t.value(cell, c.Default)
		}
		names, values = append(names, name), append(values, value)
	}
	if t.showsOrder() {
		order = " order by s." + t.lineColumn
	}
	return fmt.Sprintf("insert into %s (%s) overriding system value select %s from %s s%s where %s%s",
		t.Table.Name, strings.Join(names, ", "), strings.Join(values, ", "), t.stage.name, stored, lines, order)
}

// findStepBits is [staging.findBits] for the steps that write cells.
func (t *timeline) findStepBits() {
	t.bit, t.bits = make([]int, len(t.Columns)), 0
	for cell := range t.Columns {
		var had, lacked bool
		for i := 0; i < len(t.steps) && t.rows.Absent(cell) > 0; i++ {
			if s := &t.steps[i]; s.does&(replaces|inserts) != 0 {
				has := len(t.cell(&s.content, cell)) > 0
				had, lacked = had || has, lacked || !has
			}
		}
		switch {
		case !lacked:
			t.bit[cell] = always
		case !had:
			t.bit[cell] = never
		default:
			t.bit[cell] = t.bits
			t.bits++
		}
	}
}

func (t *timeline) appendStep(dst []byte, i int) []byte {
	s := &t.steps[i]
	dst = appendNumber(appendNumber(appendNumber(dst, i), s.round), int(s.does))
	dst = appendOrNull(appendOrNull(dst, s.stored), s.until)
	for cell := 0; t.bits > 0 && cell < len(t.bit); cell++ {
		if t.bit[cell] >= 0 {
			dst = append(dst, '0'+byte(min(len(t.cell(&s.content, cell)), 1)))
		}
	}
	if dst = append(dst, '\t'); s.content.cells == nil {
		return t.rows.AppendCells(dst, s.content.row)
	}
	for _, cell := range s.content.cells {
		dst = appendOrNull(dst, cell)
	}
	return dst
}
