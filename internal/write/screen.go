package write

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Screens reports whether [Screen] is of use in the mode. A plain insert's COPY names the
// row that it refuses, and its role may have no right to a stage. What a history makes of a
// row depends on its time.
func Screens(mode spec.Mode) bool {
	return mode.HasTable() && mode != spec.Insert && !mode.Traits().KeepsHistory
}

// Screen finds in one pass the rows that a CHECK, a NOT NULL or a domain is likely to refuse,
// and returns them in order. It writes only to a stage.
func Screen(ctx context.Context, tx pgx.Tx, target *shape.Target, rows *shape.Rows, zone *time.Location) ([]pgerr.Suspect, error) {
	if !Screens(target.Mode) || rows.Len() == 0 {
		return nil, nil
	}
	checks, err := catalog.ReadChecks(ctx, tx, target.Table)
	if err != nil {
		return nil, err
	}
	s, conn := newStaging(target, rows, zone), tx.Conn().PgConn()
	s.schedule = newSchedule(target, rows)
	s.schedule.oneRound()
	independent, err := s.independent(ctx, conn)
	if err != nil {
		return nil, err
	}
	s.chooseStage()
	if err := s.load(ctx, conn); err != nil {
		return nil, err
	}
	result := conn.ExecParams(ctx, fmt.Sprintf("select %s from %s s where not %s and (%s) order by 1",
		s.lineColumn, s.stage.name, s.deletesColumn, strings.Join(s.refusals(checks), " or ")), nil, nil, nil, nil)
	var suspects []pgerr.Suspect
	for result.NextRow() {
		row, _ := strconv.Atoi(string(result.Values()[0])) // the server's own integers
		suspects = append(suspects, pgerr.Suspect{Index: row, Independent: independent[row]})
	}
	_, err = result.Close()
	return suspects, err
}

// refusals returns conditions on a line, each of which is a reason to refuse it. A check
// is passed over for a line that lacks one of its columns.
func (s *staging) refusals(checks []shape.Check) []string {
	refusals := []string{"false"}
	var lacks []string
	for cell, c := range s.Columns {
		if c.NotNull {
			refusals = append(refusals, fmt.Sprintf("%s and s.%s is not distinct from null", s.has(cell), spec.QuoteName(c.Name)))
		}
		if slices.Contains(s.Required, cell) && s.bit[cell] != always {
			lacks = append(lacks, "not "+s.has(cell))
		}
	}
	if mode := s.Mode.Traits(); len(lacks) > 0 && mode.Inserts {
		refusal := "(" + strings.Join(lacks, " or ") + ")"
		if mode.Updates && !mode.Resets { // a stored row keeps its values
			refusal += fmt.Sprintf(" and not exists (select from %s t where %s)", s.Table.Name, s.join())
		}
		refusals = append(refusals, refusal)
	}
	for _, check := range checks {
		var has, values []string
		for _, name := range check.Columns {
			cell := slices.IndexFunc(s.Columns, func(c *shape.Column) bool { return c.Name == name })
			if cell < 0 {
				break
			}
			alias := spec.QuoteName(name)
			if check.OfDomain {
				alias = "value"
			}
			has = append(has, s.has(cell))
			values = append(values, fmt.Sprintf("s.%s%s as %s", spec.QuoteName(name), s.Columns[cell].Collation, alias))
		}
		if len(has) == len(check.Columns) {
			refusals = append(refusals, fmt.Sprintf("case when %s then (select not (%s) from (select %s) v) end",
				strings.Join(has, " and "), check.Condition, strings.Join(values, ", ")))
		}
	}
	return refusals
}

// has is the condition that a line has the cell.
func (s *staging) has(cell int) string {
	if s.bit[cell] < 0 {
		return strconv.FormatBool(s.bit[cell] == always)
	}
	return fmt.Sprintf("get_bit(s.%s, %d) = 1", s.hasColumn, s.bit[cell])
}

// independent reports of each row whether the values that the constraints would see are the
// same with the rows before it as without. That is so for the first row of a key, and for one
// that leaves nothing of a stored row, unless code or a cascade can reach other rows.
func (s *staging) independent(ctx context.Context, conn *pgconn.PgConn) ([]bool, error) {
	independent := make([]bool, s.rows.Len())
	table, mode := s.Table, s.Mode.Traits()
	if s.schedule.reachesBeyond() {
		return independent, nil
	}
	if !mode.Updates { // a row is checked before its key is looked for
		return slices.Repeat([]bool{true}, len(independent)), nil
	}
	keys, _ := s.rankByText()
	overwrites := mode.Inserts && s.VersionCell < 0 && keys != nil // or the stored key may be spelled otherwise
	if keys == nil {
		var err error
		if keys, _, err = s.rankOnServer(ctx, conn); err != nil {
			return nil, err
		}
	}
	for i := range table.Columns {
		c := &table.Columns[i]
		overwrites = overwrites && !c.AlwaysIdentity && (c.Generated || c.Name == s.Mark || slices.Contains(s.Columns, c))
	}
	seen := make([]bool, len(keys))
	for row, key := range keys {
		independent[row] = !seen[key] || overwrites && s.schedule.lines[row].set == 0 && s.rows.NeedsStored(row) == nil
		seen[key] = true
	}
	return independent, nil
}
