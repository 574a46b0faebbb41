package write

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// script is mode sql. It runs the user's statements over a relation named batch, which holds the
// rows in their order. It is safe for concurrent use.
//
// The rows are in a stage, and each statement gets a WITH query that names it.
// A relation of that name would have to be made anew whenever a session goes
// from one route to another, so a view is there only for code that cannot have
// the WITH query: a DO block, or a function.
type script struct {
	columns    []shape.NewColumn
	statements []statement
	stage      stage
	// batch is the query that selects the stage's rows in their order.
	batch string
	zone  *time.Location
}

func newScript(columns []shape.NewColumn, sql string, zone *time.Location) (Writer, error) {
	statements, err := parseScript(sql)
	if err != nil {
		return nil, shape.Unfit("sql: %v", err)
	}
	for _, c := range columns {
		if len(c.Name) > spec.MaxName {
			return nil, shape.Unfit("columns: the name %q is longer than PostgreSQL's %d bytes", c.Name, spec.MaxName)
		}
	}
	b := scriptOver(columns, statements, zone)
	named, opaque := false, false
	for _, s := range statements {
		named, opaque = named || s.namesBatch, opaque || s.opaque
	}
	if opaque || !named {
		b.stage.prepare += "do " + spec.QuoteLiteral(fmt.Sprintf(`begin
			if obj_description(to_regclass('pg_temp.batch'), 'pg_class') is distinct from '%[1]s' then
				drop view if exists pg_temp.batch;
				create temporary view batch as %[2]s;
				comment on view pg_temp.batch is '%[1]s';
			end if;
		end`, b.stage.name, b.batch)) + "; "
	}
	return b, nil
}

// scriptOver gives the stage one more column than batch, the last, for the rows' numbers.
func scriptOver(columns []shape.NewColumn, statements []statement, zone *time.Location) *script {
	var definitions, names []string
	for _, c := range columns {
		definitions, names = append(definitions, definition(c)), append(names, spec.QuoteName(c.Name))
	}
	line := "_line"
	for slices.Contains(names, spec.QuoteName(line)) {
		line += "_"
	}
	// It is a stage for bulk writes even for few rows, or the view would have to go back and forth.
	stage := newStage(append(definitions, line+" integer"), "", "", true)
	return &script{columns: columns, statements: statements, stage: stage, zone: zone,
		batch: fmt.Sprintf("select %s from %s order by %s", strings.Join(names, ", "), stage.name, line)}
}

// Lock has nothing to lock: the config alone defines batch.
func (b *script) Lock(context.Context, pgx.Tx, *shape.Table) (catalog.Version, error) { return "", nil }

// Describe returns the shape of the relation batch.
func (b *script) Describe(ctx context.Context, tx pgx.Tx) (*shape.Table, error) {
	for _, c := range b.columns {
		if err := catalog.CheckType(ctx, tx, c.Name, c.Type); err != nil {
			return nil, err
		}
	}
	if err := b.Prepare(ctx, tx, nil); err != nil {
		return nil, catalog.AsUnfit("columns", err)
	}
	table := &shape.Table{Name: spec.Name(b.stage.name)}
	if err := catalog.ReadColumns(ctx, tx, table); err != nil {
		return nil, err
	}
	table.Name, table.Columns = "batch", table.Columns[:len(b.columns)]
	return table, nil
}

func (b *script) Inspect(ctx context.Context, tx pgx.Tx) (*shape.Table, error) {
	return catalog.Predict(ctx, tx, "batch", nil, b.columns, nil)
}

func (b *script) Prepare(ctx context.Context, tx pgx.Tx, _ *shape.Target) error {
	return tx.Conn().PgConn().Exec(ctx, b.stage.prepare).Close()
}

// Check has PostgreSQL plan the statements, after Describe in the same
// transaction, and returns an [shape.UnfitError] for one that it refuses. It stops at
// a statement that cannot be planned, since the next may depend on it.
func (b *script) Check(ctx context.Context, tx pgx.Tx) error {
	for i, s := range b.statements {
		if s.withAt < 0 {
			break
		}
		if _, err := tx.Conn().PgConn().ExecParams(ctx, "explain "+s.over(b.batch), nil, nil, nil, nil).Close(); err != nil {
			if pgerr.Code(err) == pgerr.Denied { // not a mistake in the config: the sink waits for the grant
				return fmt.Errorf("sql, statement %d: %w", i+1, err)
			}
			return catalog.AsUnfit(fmt.Sprintf("sql, statement %d", i+1), err)
		}
	}
	return nil
}

// Write runs the statements over rows, which have a cell for each column.
func (b *script) Write(ctx context.Context, tx pgx.Tx, _ *shape.Target, rows *shape.Rows) (Result, error) {
	if err := b.load(ctx, tx.Conn().PgConn(), rows); err != nil {
		return Result{}, err
	}
	return b.run(ctx, tx.Conn().PgConn(), rows)
}

func (b *script) load(ctx context.Context, conn *pgconn.PgConn, rows *shape.Rows) error {
	appendLine := func(dst []byte, row int) []byte { return appendNumber(rows.AppendCells(dst, row), row) }
	if _, err := b.stage.load(ctx, conn, settingsSQL(b.zone)+anyPlanSQL, "", rows.Len(), appendLine); err != nil {
		return fmt.Errorf("copy into batch: %w", err)
	}
	return nil
}

func (b *script) run(ctx context.Context, conn *pgconn.PgConn, rows *shape.Rows) (Result, error) {
	// In this protocol the server refuses a text that holds two statements, so one
	// that parseScript misread cannot slip in a COMMIT.
	var queries pgconn.Batch
	queries.ExecParams("set local jit = off", nil, nil, nil, nil)
	for _, s := range b.statements {
		queries.ExecParams(s.over(b.batch), nil, nil, nil, nil)
	}
	if isBulk(rows) {
		queries.ExecParams(b.stage.release, nil, nil, nil, nil)
	}
	results, done := conn.ExecBatch(ctx, &queries), 0
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err == nil {
			done++
		}
	}
	if err := results.Close(); err != nil {
		return Result{}, fmt.Errorf("sql, statement %d: %w", min(max(done, 1), len(b.statements)), err)
	}
	return Result{Written: int64(rows.Len())}, nil
}
