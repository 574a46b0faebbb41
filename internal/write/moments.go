package write

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Strays returns, in the order of the rows that are no deletes, their values of the partition
// key for which the timeline has no range. It asks the server only about those that it cannot
// place itself, so a batch whose partitions exist mostly costs no round trip.
func Strays(ctx context.Context, tx pgx.Tx, t *shape.Timeline, rows *shape.Rows, zone *time.Location) ([]shape.Moment, error) {
	cell := slices.IndexFunc(rows.Columns(), func(c *shape.Column) bool { return c.Name == t.Column.Name })
	var doubtful []string // as COPY spells them, and empty for the default
	var last shape.Range
	for row := range rows.Len() {
		var text []byte
		if cell >= 0 && len(rows.Cell(row, cell)) > 0 {
			text = rows.Cell(row, cell)
			text = text[:len(text)-1]
		}
		if rows.IsDelete(row) || len(doubtful) > 0 && doubtful[len(doubtful)-1] == string(text) {
			continue
		}
		earliest, latest, ok := estimate(text, t.Zoned)
		if ok && !last.Holds(earliest) {
			if found, lacking := t.Find(earliest); lacking == nil {
				last = found
			}
		}
		if ok && last.Holds(earliest) && last.Holds(latest) || ok && isTaken(t, earliest, latest) {
			continue
		}
		doubtful = append(doubtful, string(text))
	}
	if len(doubtful) == 0 {
		return nil, nil
	}
	moments, err := readMoments(ctx, tx, t.Column, doubtful, zone)
	return slices.DeleteFunc(moments, func(at shape.Moment) bool { return isTaken(t, at, at) }), err
}

// isTaken reports whether partitions take all moments from earliest to latest.
func isTaken(t *shape.Timeline, earliest, latest shape.Moment) bool {
	for {
		found, lacking := t.Find(earliest)
		if lacking != nil || found.Holds(latest) {
			return lacking == nil
		}
		earliest = found.To
	}
}

// estimate returns between which moments the server will read a cell in ISO 8601. It leaves to the
// server how a fraction is rounded, and which zone a time is in that names none.
func estimate(text []byte, zoned bool) (earliest, latest shape.Moment, ok bool) {
	var fields [6]int
	ok = true
	number := func(separator string, digits int) (n int) {
		if len(text) < min(len(separator), 1)+digits || separator != "" && strings.IndexByte(separator, text[0]) < 0 {
			ok = false
			return 0
		}
		text = text[min(len(separator), 1):]
		for _, c := range text[:digits] {
			n, ok = n*10+int(c-'0'), ok && c-'0' <= 9
		}
		text = text[digits:]
		return n
	}
	fields[0], fields[1], fields[2] = number("", 4), number("-", 2), number("-", 2)
	if len(text) > 0 {
		fields[3], fields[4], fields[5] = number(" T", 2), number(":", 2), number(":", 2)
	}
	var before, after time.Duration
	if len(text) > 0 && text[0] == '.' {
		for text = text[1:]; len(text) > 0 && text[0]-'0' <= 9; text = text[1:] {
			after = time.Second
		}
	}
	at := time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], 0, time.UTC)
	switch {
	case !zoned:
	case len(text) == 0:
		const anyOffset = 16 * time.Hour
		before, after = anyOffset, anyOffset
	case string(text) == "Z":
		text = nil
	default:
		west := text[0] == '-'
		offset := time.Duration(number("+-", 2)) * time.Hour
		if len(text) > 0 {
			offset += time.Duration(number(":", 2)) * time.Minute
		}
		if west {
			offset = -offset
		}
		at = at.Add(-offset)
	}
	micros := at.UnixMicro()
	return shape.Moment(micros - before.Microseconds()), shape.Moment(micros + after.Microseconds()), ok && len(text) == 0
}

// readMoments has the server read cells of a column, where an empty one is its default.
func readMoments(ctx context.Context, tx pgx.Tx, c *shape.Column, cells []string, zone *time.Location) ([]shape.Moment, error) {
	var list strings.Builder
	for _, cell := range cells {
		if cell+"\t" == shape.NullCell {
			list.WriteString(",null")
		} else {
			list.WriteString("," + spec.QuoteLiteral(copyUnescapes.Replace(cell)))
		}
	}
	value := "nullif(v, '')::" + c.BaseType
	if c.Default != "" && slices.Contains(cells, "") {
		value = fmt.Sprintf("case when v = '' then (select %s)::%s else %s end", c.Default, c.BaseType, value)
	}
	sql := fmt.Sprintf("select %s from unnest(array[%s]::text[]) with ordinality cells (v, place) order by place", fmt.Sprintf(catalog.MomentSQL, value), list.String()[1:])
	results, err := tx.Conn().PgConn().Exec(ctx, settingsSQL(zone)+"set local jit = off; "+sql).ReadAll()
	if err != nil {
		return nil, &shape.ValueError{Column: c, Cause: err}
	}
	moments := make([]shape.Moment, len(cells))
	for i, row := range results[len(results)-1].Rows {
		moments[i] = shape.NullMoment
		if n, err := strconv.ParseInt(string(row[0]), 10, 64); err == nil {
			moments[i] = shape.Moment(n)
		}
	}
	return moments, nil
}
