package main

import (
	"context"
	"fmt"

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
	const children = `mode: upsert, children: [{table: lines, split: value.lines, columns: {position: index}}]`
	family, fewer := rewritten(b.records / 5)
	family = family.holding("").in(ordersTable + `; CREATE TABLE lines (
		order_id bigint REFERENCES orders, position integer, sku text, quantity integer, price numeric(10,2), PRIMARY KEY (order_id, position))`)
	family.lines = linesEach
	return b.run(ctx, t, besideTheFirst("Shaped upserts",
		b.lockstep("Plain upserts", g, route(asJSON, "mode: upsert")),
		b.lockstep("Two expressions and a where", g, route(asJSON, expressions)),
		b.lockstep("History", versions, route(asJSON, history)),
		b.lockstep("An order with five lines, in rows", family, route(t.fill("lines", fewer, appendWithLines), children)),
	))
}

const linesEach = 5

// appendWithLines appends the order as JSON, with an array of lines.
func appendWithLines(o orders.Order, b []byte) []byte {
	b = o.AppendJSON(b)
	b = append(b[:len(b)-1], `,"lines":[`...)
	for line := range linesEach {
		b = fmt.Appendf(b, `{"sku":"%s-%d","quantity":%d,"price":%d.%02d},`, o.SKU, line, o.Quantity+line, o.Cents/500, o.Cents%100)
	}
	return append(b[:len(b)-1], "]}"...)
}
