package table

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// BatchColumn is a column of the relation batch, with its type as in SQL.
type BatchColumn struct{ Name, Type string }

// Batch runs the user's statements over a relation named batch, which holds the
// rows in their order. It is safe for concurrent use.
//
// The rows are in a stage, and each statement gets a WITH query that names it.
// A relation of that name would have to be made anew whenever a session goes
// from one route to another, so a view is there only for code that cannot have
// the WITH query: a DO block, or a function.
type Batch struct {
	columns    []BatchColumn
	statements []statement
	stage      stage
	prepare    string
}

// NewBatch does no I/O. Its error is an [UnfitError].
func NewBatch(columns []BatchColumn, sql string) (*Batch, error) {
	statements, err := parseScript(sql)
	if err != nil {
		return nil, unfit("sql: %v", err)
	}
	var definition []string
	for _, c := range columns {
		if len(c.Name) > spec.MaxName {
			return nil, unfit("columns: the name %q is longer than PostgreSQL's %d bytes", c.Name, spec.MaxName)
		}
		definition = append(definition, spec.QuoteName(c.Name)+" "+c.Type+"\n") // a type may end in a comment
	}
	b := &Batch{columns: columns, statements: statements, stage: newStage(definition, "", "")}
	b.prepare = b.stage.prepare
	named, opaque := false, false
	for _, s := range statements {
		named, opaque = named || s.namesBatch, opaque || s.opaque
	}
	if opaque || !named {
		b.prepare += "do " + spec.QuoteLiteral(fmt.Sprintf(`begin
			if obj_description(to_regclass('pg_temp.batch'), 'pg_class') is distinct from '%[1]s' then
				drop view if exists pg_temp.batch;
				create temporary view batch as select * from %[1]s;
				comment on view pg_temp.batch is '%[1]s';
			end if;
		end`, b.stage.name)) + "; "
	}
	return b, nil
}

// Describe returns the shape of the relation batch. It returns an [UnfitError]
// for a type that does not exist.
func (b *Batch) Describe(ctx context.Context, tx pgx.Tx) (*Shape, error) {
	for _, c := range b.columns {
		// This takes one type's name and nothing else, so the text is safe in DDL.
		if _, err := tx.Exec(ctx, "select $1::text::regtype", c.Type); err != nil {
			return nil, asUnfit(fmt.Sprintf("column %q: type", c.Name), err)
		}
	}
	if err := tx.Conn().PgConn().Exec(ctx, b.prepare).Close(); err != nil {
		return nil, asUnfit("columns", err)
	}
	shape := &Shape{Name: spec.Name(b.stage.name)}
	if err := shape.readColumns(ctx, tx); err != nil {
		return nil, err
	}
	shape.Name = spec.Name("batch")
	return shape, nil
}

// Check has PostgreSQL plan the statements, after [Batch.Describe] in the same
// transaction, and returns an [UnfitError] for one that it refuses. It stops at
// a statement that cannot be planned, since the next may depend on it.
func (b *Batch) Check(ctx context.Context, tx pgx.Tx) error {
	for i, s := range b.statements {
		if s.withAt < 0 {
			break
		}
		if _, err := tx.Conn().PgConn().ExecParams(ctx, "explain "+s.over(b.stage.name), nil, nil, nil, nil).Close(); err != nil {
			if pgerr.Code(err) == pgerr.Denied { // a grant is waited for
				return fmt.Errorf("sql, statement %d: %w", i+1, err)
			}
			return asUnfit(fmt.Sprintf("sql, statement %d", i+1), err)
		}
	}
	return nil
}

// asUnfit tells a mistake in the config's SQL from trouble with the server.
func asUnfit(where string, err error) error {
	if pgerr.WrongSQL(err) {
		return unfit("%s: %v", where, err)
	}
	return fmt.Errorf("%s: %w", where, err)
}

// Prepare is like [Writer.Prepare].
func (b *Batch) Prepare(ctx context.Context, tx pgx.Tx) error {
	return tx.Conn().PgConn().Exec(ctx, b.prepare).Close()
}

// Write runs the statements over rows, which have a cell for each column. After an
// error that closes the connection, rows may still be being read.
func (b *Batch) Write(ctx context.Context, tx pgx.Tx, rows *Rows, zone *time.Location) (Result, error) {
	if rows.count == 0 {
		return Result{}, nil
	}
	conn := tx.Conn().PgConn()
	if err := (stage{b.stage.name, b.prepare}).load(ctx, conn, settingsSQL(zone), rows.count, rows.appendCells); err != nil {
		return Result{}, fmt.Errorf("copy into batch: %w", err)
	}
	// In this protocol the server refuses a text that holds two statements, so one
	// that parseScript misread cannot slip in a COMMIT.
	var script pgconn.Batch
	script.ExecParams("set local jit = off", nil, nil, nil, nil)
	for _, s := range b.statements {
		script.ExecParams(s.over(b.stage.name), nil, nil, nil, nil)
	}
	results, done := conn.ExecBatch(ctx, &script), 0
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil {
			done++
		}
	}
	if err := results.Close(); err != nil {
		return Result{}, fmt.Errorf("sql, statement %d: %w", max(done, 1), err)
	}
	return Result{Written: int64(rows.count)}, nil
}
