package sink

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// guardedTx is the transaction as a handler sees it. It cannot be ended, and it
// takes no statement once the call is over or SQL has ended the transaction:
// such a statement would commit by itself, without the offsets.
type guardedTx struct {
	pgx.Tx
	tampered, expired atomic.Bool
	savepoints        atomic.Int32
}

func guard(tx pgx.Tx) *guardedTx { return &guardedTx{Tx: tx} }

func (g *guardedTx) expire() { g.expired.Store(true) }

var errNotYours = errors.New("only the sink may end a batch's transaction")

func (g *guardedTx) Commit(context.Context) error {
	g.tampered.Store(true)
	return errNotYours
}

func (g *guardedTx) Rollback(ctx context.Context) error { return g.Commit(ctx) }

// live returns ctx, or a cancelled one if no statement may run. pgx sends
// nothing under a cancelled context, and reports that in each method's own way.
func (g *guardedTx) live(ctx context.Context) context.Context {
	if !g.expired.Load() && g.Conn().PgConn().TxStatus() != 'I' {
		return ctx
	}
	g.tampered.Store(true)
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func (g *guardedTx) Begin(ctx context.Context) (pgx.Tx, error) {
	g.savepoints.Add(1)
	return g.Tx.Begin(g.live(ctx))
}

func (g *guardedTx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return g.Tx.Exec(g.live(ctx), sql, args...)
}

func (g *guardedTx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return g.Tx.Query(g.live(ctx), sql, args...)
}

func (g *guardedTx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return g.Tx.QueryRow(g.live(ctx), sql, args...)
}

func (g *guardedTx) SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults {
	return g.Tx.SendBatch(g.live(ctx), b)
}

func (g *guardedTx) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error) {
	return g.Tx.CopyFrom(g.live(ctx), table, columns, rows)
}
