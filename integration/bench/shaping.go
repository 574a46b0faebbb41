package main

import (
	"context"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// shaping compares routes that shape their rows with plain upserts of the same records.
func (b *bench) shaping(ctx context.Context) error {
	// Every record meets the where, so that as many rows are written.
	const expressions = `mode: upsert, where: "status <> 'draft'", columns: {total: {sql: total * 1.2}, sku: {sql: lower(sku)}}`
	// Each record has a time of its own, and so leaves a row.
	const history = `mode: history, key_columns: [id], columns: {valid_from: {from: offset, unit: s}}`
	t := &topics{b: b, ctx: ctx}
	g, records := rewritten(b.records / 3 * 2)
	g, asJSON := g.holding(""), t.fill("json", records, orders.Order.AppendJSON)
	versions := g.in("CREATE TABLE orders (" + orders.Columns + ", valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (id, valid_from))")
	versions.rows = g.records
	return b.run(ctx, t, besideTheFirst("Shaped upserts",
		b.lockstep("Plain upserts", g, route(asJSON, "mode: upsert")),
		b.lockstep("Two expressions and a where", g, route(asJSON, expressions)),
		b.lockstep("History", versions, route(asJSON, history)),
	))
}
