package main

import (
	"bytes"
	"context"
	"iter"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

const (
	aloneName       = "PostgreSQL alone"
	copyConnections = 2
	// A transaction has about as many rows as the sink's batch of them, which ends at 8 MiB
	// of wide records.
	copyRows, wideCopyRows = 20_000, 4000
)

// A sender commits a chunk of rows in the text of COPY, and returns their number.
type sender func(ctx context.Context, conn *pgconn.PgConn, chunk []byte) (int64, error)

func copyStraight(ctx context.Context, conn *pgconn.PgConn, chunk []byte) (int64, error) {
	tag, err := conn.CopyFrom(ctx, bytes.NewReader(chunk), "COPY orders FROM STDIN")
	return tag.RowsAffected(), err
}

func copyThroughStage(ctx context.Context, conn *pgconn.PgConn, chunk []byte) (int64, error) {
	tag, err := conn.CopyFrom(ctx, bytes.NewReader(chunk),
		"BEGIN; CREATE TEMPORARY TABLE IF NOT EXISTS stage (LIKE orders) ON COMMIT DELETE ROWS; COPY stage FROM STDIN")
	if err != nil {
		return 0, err
	}
	return tag.RowsAffected(), conn.Exec(ctx, `SET LOCAL work_mem = '64MB';
		INSERT INTO orders SELECT DISTINCT ON (id) * FROM stage ORDER BY id, ctid DESC
		ON CONFLICT (id) DO UPDATE SET (customer_id, quantity, total, paid, created_at, sku, status, note) =
			(excluded.customer_id, excluded.quantity, excluded.total, excluded.paid, excluded.created_at,
			excluded.sku, excluded.status, excluded.note);
		COMMIT`).Close()
}

// alone sends ready-made rows, with no Kafka and no decoding. A key keeps to one
// connection, so that its rows stay in order.
func (b *bench) alone(name string, g goal, records iter.Seq[orders.Order], appendRow encoder, chunkRows int64, send sender) contender {
	var chunks [copyConnections][][]byte
	var counts [copyConnections]int64
	for order := range records {
		// In runs, so that the connections do not meet on each page of the index.
		to := order.ID / chunkRows % copyConnections
		if counts[to]%chunkRows == 0 {
			chunks[to] = append(chunks[to], nil)
		}
		last := &chunks[to][len(chunks[to])-1]
		*last = appendRow(order, *last)
		counts[to]++
	}
	return contender{name: name, goal: g, start: func(ctx context.Context) (load, error) {
		var loaded atomic.Int64
		senders, sending := errgroup.WithContext(ctx)
		for _, own := range chunks {
			senders.Go(func() error {
				conn, err := pgconn.Connect(sending, b.Postgres.URL())
				if err != nil {
					return err
				}
				defer conn.Close(sending)
				for _, chunk := range own {
					n, err := send(sending, conn, chunk)
					if err != nil {
						return err
					}
					loaded.Add(n)
				}
				return nil
			})
		}
		return load{
			loaded:  func() (int64, error) { return loaded.Load(), context.Cause(sending) },
			failure: func() error { return context.Cause(sending) },
			stop:    senders.Wait,
		}, nil
	}}
}
