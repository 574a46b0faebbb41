package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Imagine returns the shape that a table would have after [AddColumns], or after
// [Create] if base is nil. It only reads, and the shape is not for writing.
func Imagine(ctx context.Context, tx pgx.Tx, name spec.Name, base *Shape, columns []NewColumn, key []string) (*Shape, error) {
	shape := Shape{Name: name}
	if base != nil {
		shape, key = *base, nil
		shape.Columns = slices.Clone(base.Columns)
	} else if len(key) > 0 {
		shape.unique = []uniqueIndex{{Columns: key}}
	}
	refs := make([]typeRef, len(columns))
	for i, c := range columns {
		typeName, _, _ := strings.Cut(c.Type, " not null default ")
		// This takes one type's name and nothing else, so the text is safe in a statement.
		if _, err := tx.Exec(ctx, "select $1::text::regtype", typeName); err != nil {
			return nil, asUnfit(fmt.Sprintf("column %q: type", c.Name), err)
		}
		// Before PostgreSQL 17, only a result's description tells a type's modifier.
		result := tx.Conn().PgConn().ExecParams(ctx, "select null::"+typeName+"\nwhere false", nil, nil, nil, nil)
		for _, field := range result.FieldDescriptions() {
			refs[i] = typeRef{field.DataTypeOID, field.TypeModifier}
		}
		if _, err := result.Close(); err != nil {
			return nil, asUnfit(fmt.Sprintf("column %q: type", c.Name), err)
		}
		inKey := slices.Contains(key, c.Name)
		shape.Columns = append(shape.Columns, Column{Name: c.Name, TypeName: typeName, PrimaryKey: inKey, notNull: inKey, ordered: true})
	}
	types, err := loadTypes(ctx, tx, refs)
	if err != nil {
		return nil, fmt.Errorf("read the types of table %s: %w", name, err)
	}
	for i, t := range types {
		shape.Columns[len(shape.Columns)-len(types)+i].Type = t
	}
	return &shape, nil
}

// Imagine is [Batch.Describe] for a transaction that only reads.
func (b *Batch) Imagine(ctx context.Context, tx pgx.Tx) (*Shape, error) {
	columns := make([]NewColumn, len(b.columns))
	for i, c := range b.columns {
		columns[i] = NewColumn(c)
	}
	return Imagine(ctx, tx, spec.Name("batch"), nil, columns, nil)
}

// Cell is a column's value as PostgreSQL prints it. Text is nil for NULL.
type Cell struct {
	Column *Column
	Text   *string
}

// IsDelete reports whether the row stands for a delete.
func (r *Rows) IsDelete(row int) bool { return r.deletes[row] }

var (
	copyUnescapes = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")
	errNotNull    = errors.New("it is NOT NULL, and the record has no value for it")
)

// Try has PostgreSQL read a row's cells by their columns' types, and returns those
// that are not absent. A value that it refuses gives a [ValueError], and leaves tx
// usable. Nothing is written.
func (r *Rows) Try(ctx context.Context, tx pgx.Tx, row int, zone *time.Location) ([]Cell, error) {
	var cells []Cell
	for i, column := range r.columns {
		if r.hasValue(row, i) {
			cell := r.cell(row, i)
			cells = append(cells, Cell{column, new(copyUnescapes.Replace(string(cell[:len(cell)-1])))})
		} else if len(r.cell(row, i)) > 0 {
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
			return nil, &ValueError{cells[i].Column, refusal}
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
		if c.Column.Type.family == familyJSON && c.Text != nil {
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

// CheckNulls returns a [ValueError] if a NOT NULL column is sure to refuse the
// row, whatever rows the table has.
func (w *Writer) CheckNulls(rows *Rows, row int) error {
	if w.shape.Triggered || w.Mode == spec.Update || rows.deletes[row] { // a trigger may fill it
		return nil
	}
	for i, c := range w.columns {
		mayKeep := w.Mode == spec.Upsert || w.Mode == spec.Replace && c.PrimaryKey
		if absent := len(rows.cell(row, i)) == 0; c.notNull && !rows.hasValue(row, i) && (!absent || c.Default == "" && !mayKeep) {
			return &ValueError{c, errNotNull}
		}
	}
	return nil
}
