package write

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// Cell is a column's value as PostgreSQL prints it. Text is nil for NULL.
type Cell struct {
	Column *shape.Column
	Text   *string
}

var copyUnescapes = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")

// Try has PostgreSQL read a row's cells by their columns' types, and returns those
// that are not absent. A value that it refuses gives a [shape.ValueError], and leaves tx
// usable. Nothing is written.
func Try(ctx context.Context, tx pgx.Tx, r *shape.Rows, row int, zone *time.Location) ([]Cell, error) {
	var cells []Cell
	for i, column := range r.Columns() {
		if r.HasValue(row, i) {
			cell := r.Cell(row, i)
			cells = append(cells, Cell{column, new(copyUnescapes.Replace(string(cell[:len(cell)-1])))})
		} else if len(r.Cell(row, i)) > 0 {
			cells = append(cells, Cell{column, nil})
		}
	}
	refusal, err := readCells(ctx, tx, cells, zone)
	if refusal == nil {
		return cells, err
	}
	for i := range cells {
		if refusal, err := readCells(ctx, tx, cells[i:i+1], zone); err != nil {
			return nil, err
		} else if refusal != nil {
			return nil, &shape.ValueError{Column: cells[i].Column, Cause: refusal}
		}
	}
	return nil, refusal
}

// readCells replaces the cells' text with what PostgreSQL makes of it.
func readCells(ctx context.Context, tx pgx.Tx, cells []Cell, zone *time.Location) (refusal, err error) {
	var terms []string
	var arguments [][]byte
	for i, c := range cells {
		// Like COPY, and unlike a cast, json_to_record refuses what is too long for
		// its type. But for a JSON type it would take the text as a string.
		term := "(select v from pg_catalog.json_to_record($%d::json) t (v %s\n))"
		argument, _ := json.Marshal(map[string]*string{"v": c.Text}) // strings never fail
		if c.Column.Type.IsJSON() && c.Text != nil {
			term, argument = "$%d::text::%s\n", []byte(*c.Text)
		}
		terms, arguments = append(terms, fmt.Sprintf(term, i+1, c.Column.TypeName)), append(arguments, argument)
	}
	conn := tx.Conn().PgConn()
	if err := conn.Exec(ctx, "savepoint lockstep_try; "+settingsSQL(zone)).Close(); err != nil {
		return nil, err
	}
	result := conn.ExecParams(ctx, "select "+strings.Join(terms, ", "), arguments, nil, nil, nil).Read()
	// An extension's type may refuse a value with any code but the server's own.
	if result.Err != nil && (pgerr.Code(result.Err) == "" || pgerr.Passing(result.Err)) {
		return nil, result.Err
	}
	for _, values := range result.Rows {
		for i, value := range values {
			if cells[i].Text = nil; value != nil {
				cells[i].Text = new(string(value))
			}
		}
	}
	return result.Err, conn.Exec(ctx, "rollback to lockstep_try; release lockstep_try").Close()
}

// TryColumns makes a temporary table of columns, and returns its shape. It returns a
// [shape.UnfitError] for a type that PostgreSQL refuses.
func TryColumns(ctx context.Context, tx pgx.Tx, columns []shape.NewColumn) (*shape.Table, error) {
	return scriptOver(columns, nil, nil).Describe(ctx, tx)
}
