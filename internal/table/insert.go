package table

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// defaultCell is the marker for COPY's DEFAULT option. No text is spelled so,
// since a backslash in text is doubled.
const defaultCell = `\D` + "\t"

// settingsSQL fixes, for the rest of the transaction, the settings by which PostgreSQL
// reads and prints values. Without row_security, a table's policies would fail
// every statement.
func settingsSQL(zone *time.Location) string {
	return "set local timezone = " + spec.QuoteLiteral(zone.String()) + "; set local datestyle = 'ISO, YMD'; " +
		"set local intervalstyle = postgres; set local array_nulls = on; set local extra_float_digits = 3; " +
		"set local xmloption = content; set local row_security = on; "
}

// CheckZone returns an [UnfitError] if the server does not know zone. In
// [Shape.Insert], the server's error would pass for a record's fault.
func CheckZone(ctx context.Context, tx pgx.Tx, zone *time.Location) error {
	_, err := tx.Conn().PgConn().Exec(ctx, settingsSQL(zone)).ReadAll()
	if pgerr.Code(err) == pgerr.InvalidParameter {
		return unfit("PostgreSQL does not know the time zone %q: set time_zone to a name in pg_timezone_names", zone)
	}
	if err != nil {
		return fmt.Errorf("set the time zone: %w", err)
	}
	return nil
}

// Insert writes rows to the table in their order with one COPY, and returns how
// many it took. An absent cell takes its column's default. After an error that
// closes the connection, rows may still be being read and must not be reused.
func (s *Shape) Insert(ctx context.Context, tx pgx.Tx, rows *Rows, zone *time.Location) (int64, error) {
	if rows.count == 0 {
		return 0, nil
	}
	source := &copySource{rows: rows}
	var names []string
	var mixed []int // the columns of source where only some rows take the default
	for i, column := range rows.columns {
		if rows.absent[i] == rows.count {
			continue
		}
		if rows.absent[i] > 0 && column.Default != "" {
			mixed = append(mixed, len(names))
		}
		names = append(names, spec.QuoteName(column.Name))
		source.columns = append(source.columns, copyColumn{index: i, filler: []byte(nullCell)})
		source.gaps = source.gaps || rows.absent[i] > 0
	}
	conn, options := tx.Conn().PgConn(), "encoding 'UTF8'"
	if len(mixed) > 0 && s.marksDefaults {
		options += `, default E'\\D'`
		for _, i := range mixed {
			source.columns[i].filler = []byte(defaultCell)
		}
	} else if err := source.drawDefaults(ctx, conn, mixed, zone); err != nil {
		return 0, fmt.Errorf("compute the defaults of table %s: %w", s.Name, err)
	}
	sql := fmt.Sprintf("%scopy %s (%s) from stdin (%s)", settingsSQL(zone), s.Name, strings.Join(names, ", "), options)
	tag, err := conn.CopyFrom(ctx, &lineReader{count: rows.count, appendLine: source.appendRow}, sql)
	if err != nil {
		return 0, fmt.Errorf("copy into table %s: %w", s.Name, err)
	}
	return tag.RowsAffected(), nil
}

// copySource is the text of a COPY.
type copySource struct {
	rows    *Rows
	columns []copyColumn
	gaps    bool // some cell in these columns is absent
}

// copyColumn says what stands for a column's absent cells.
type copyColumn struct {
	index  int
	filler []byte
	// drawn, unless it is empty, holds a cell for each of them instead.
	drawn   []byte
	lengths []int
}

// drawDefaults is for PostgreSQL 15, whose COPY gives a default to all rows or
// to none. It has the server compute one value for each absent cell, in order.
func (c *copySource) drawDefaults(ctx context.Context, conn *pgconn.PgConn, mixed []int, zone *time.Location) error {
	if len(mixed) == 0 {
		return nil
	}
	sql := []byte(settingsSQL(zone))
	for _, i := range mixed {
		index := c.columns[i].index
		sql = fmt.Appendf(sql, "select %s from pg_catalog.generate_series(1, %d);", c.rows.columns[index].Default, c.rows.absent[index])
	}
	results := conn.Exec(ctx, string(sql))
	for results.NextResult() {
		result := results.ResultReader()
		if len(result.FieldDescriptions()) > 0 {
			for result.NextRow() {
				c.columns[mixed[0]].add(result.Values()[0])
			}
			mixed = mixed[1:]
		}
		_, _ = result.Close() // results.Close returns the error
	}
	return results.Close()
}

func (c *copyColumn) add(value []byte) {
	start := len(c.drawn)
	if value == nil {
		c.drawn = append(c.drawn, nullCell...)
	} else {
		c.drawn = append(escape(append(c.drawn, value...), start, &copyEscapes), '\t')
	}
	c.lengths = append(c.lengths, len(c.drawn)-start)
}

func (c *copyColumn) fill() []byte {
	if len(c.lengths) == 0 {
		return c.filler
	}
	cell := c.drawn[:c.lengths[0]]
	c.drawn, c.lengths = c.drawn[len(cell):], c.lengths[1:]
	return cell
}

func (c *copySource) appendRow(dst []byte, row int) []byte {
	r := c.rows
	if c.gaps {
		for i := range c.columns {
			cell := r.cell(row, c.columns[i].index)
			if len(cell) == 0 {
				cell = c.columns[i].fill()
			}
			dst = append(dst, cell...)
		}
	} else {
		width := len(r.columns)
		dst = append(dst, r.text[r.bounds[row*width]:r.bounds[(row+1)*width]]...)
	}
	return dst
}
