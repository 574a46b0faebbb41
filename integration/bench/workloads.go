package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

const (
	ordersColumns = "(" + orders.Columns + ", PRIMARY KEY (id))"
	ordersTable   = "CREATE TABLE orders " + ordersColumns
	envelopeName  = "Lockstep, Connect's envelope"
)

// plain is the goal of n different orders.
func plain(n int64) goal { return goal{n, ordersTable, n, fmt.Sprint("first ", n)} }

// A workload is those who compete, and the comparisons between them.
type workload struct {
	name        string
	contenders  []contender
	comparisons []comparison
	charted     bool
}

func (b *bench) run(ctx context.Context, t *topics, w workload) error {
	if t.err != nil {
		return t.err
	}
	var all []contender
	for _, c := range w.contenders {
		if all = append(all, c); c.twin != nil {
			all = append(all, *c.twin)
			w.comparisons = append(w.comparisons, comparison{byRate, c.name, c.twin.name}, comparison{byCPU, c.name, c.twin.name})
		}
	}
	w.contenders = all
	results, err := b.compete(ctx, w.contenders)
	if err != nil {
		return err
	}
	report(os.Stdout, w, results)
	if w.charted {
		b.chart = append(b.chart, newChartGroup(w.name, results))
	}
	return nil
}

func (b *bench) inserts(ctx context.Context) error {
	t, g, records := &topics{b: b, ctx: ctx}, plain(b.records), orders.First(b.records)
	asJSON, wrapped := t.fill("json", records, orders.Order.AppendJSON), t.fill("envelope", records, appendEnvelope)
	return b.run(ctx, t, workload{
		name: "Inserts", charted: true,
		contenders: []contender{
			b.alone(aloneName, g, records, orders.Order.AppendRow, copyStraight),
			b.barePoll(asJSON, b.records),
			b.lockstep(sinkName, g, route(asJSON, "")),
			b.lockstep(envelopeName, g, route(wrapped, "")),
			b.peer(g, wrapped, "insert"),
		},
		comparisons: []comparison{
			{byRate, sinkName, aloneName}, {byRate, sinkName, peerName}, {byRate, envelopeName, peerName},
			{byCPU, sinkName, peerName}, {byMemory, sinkName, peerName}, {byFirstRow, sinkName, peerName},
		},
	})
}

func (b *bench) upserts(ctx context.Context) error {
	const debezium, ragged, hot = "Lockstep, Debezium with schemas", "Lockstep, fields that differ", "Lockstep, 10 hot keys"
	t, n := &topics{b: b, ctx: ctx}, b.records/3*2
	g, records := goal{n, ordersTable, n / 2, "rewritten"}, rewritten(n)
	asJSON, wrapped := t.fill("json", records, orders.Order.AppendJSON), t.fill("envelope", records, appendEnvelope)
	half := goal{records: n / 4 * 2, tables: ordersTable, rows: n / 4}
	fewer, tenKeys := rewritten(half.records), rekeyed(n, func(i int64) int64 { return i % 10 })
	return b.run(ctx, t, workload{
		name: "Upserts", charted: true,
		contenders: []contender{
			b.alone(aloneName, g, records, orders.Order.AppendRow, copyThroughStage),
			b.lockstep(sinkName, g, route(asJSON, "mode: upsert")),
			b.lockstep(debezium, half, route(t.fill("debezium", fewer, appendDebezium), "envelope: debezium")),
			b.lockstep(ragged, half, route(t.fill("ragged", fewer, appendRagged), "mode: upsert")),
			b.lockstep(hot, goal{records: n, tables: ordersTable, rows: 10}, route(t.fill("hot", tenKeys, orders.Order.AppendJSON), "mode: upsert")),
			b.peer(g, wrapped, "upsert"),
		},
		comparisons: []comparison{
			{byRate, sinkName, aloneName}, {byRate, sinkName, peerName}, {byRate, debezium, peerName},
			{byRate, ragged, sinkName}, {byRate, hot, sinkName}, {byCPU, sinkName, peerName}, {byMemory, sinkName, peerName},
		},
	})
}

// variants are inserts that each differ from the plain ones in one way.
func (b *bench) variants(ctx context.Context) error {
	registry := startRegistry()
	defer registry.Close()
	withRegistry := fmt.Sprintf("schema_registry: {url: %q}\n", registry.URL)
	distantURL, closeRelay, err := startRelay(b.Postgres.URL())
	if err != nil {
		return err
	}
	defer closeRelay()

	t, n := &topics{b: b, ctx: ctx}, b.records/3
	g, records := plain(n), orders.First(n)
	asJSON := t.fill("json", records, orders.Order.AppendJSON)
	t.fillMany(100, 10, records)
	w := workload{name: "Variants of the inserts", contenders: []contender{
		b.lockstep("Plain JSON", g, route(asJSON, "")),
		b.lockstep("Avro", g, withRegistry+route(t.fill("avro", records, appendAvro), "format: avro")),
		b.lockstep("Protobuf", g, withRegistry+route(t.fill("protobuf", records, appendProtobuf), "format: protobuf")),
		b.lockstep("1 in 100 unreadable", goal{records: n, tables: ordersTable, rows: n - countPicked(n, 100)},
			route(t.fill("unreadable", records, appendSomeUnreadable), "")),
		b.lockstep("1 in 1,000 refused", goal{records: n, tables: ordersTable + "; ALTER TABLE orders ADD CHECK (quantity > 0)", rows: n - countPicked(n, 1000)},
			route(t.fill("refused", records, appendSomeRefused), "")),
		b.lockstep("Fields that differ", goal{records: n, tables: ordersTable, rows: n}, route(t.fill("ragged", records, appendRagged), "")),
		b.lockstep("100 topics, 1,000 partitions", goal{n, manyTables(100), n, g.values}, "routes: [{topic_pattern: many-.+}]"),
		b.lockstepAt(distantURL, "A database 5 ms away", g, route(asJSON, "")),
	}}
	for _, c := range w.contenders[1:] {
		w.comparisons = append(w.comparisons, comparison{byRate, c.name, w.contenders[0].name})
	}
	return b.run(ctx, t, w)
}

func manyTables(count int) string {
	var create, all []string
	for i := range count {
		create, all = append(create, fmt.Sprintf("CREATE TABLE many_%d %s;", i, ordersColumns)), append(all, fmt.Sprint("TABLE many_", i))
	}
	return strings.Join(create, "") + "CREATE VIEW orders AS " + strings.Join(all, " UNION ALL ")
}

func (b *bench) wide(ctx context.Context) error {
	t, n := &topics{b: b, ctx: ctx}, b.records/10
	g, records := goal{n, wideTable(), n, "wide"}, orders.First(n)
	topic := t.fill("wide", records, func(o orders.Order, b []byte) []byte { return appendWide(o, b, true) })
	return b.run(ctx, t, workload{
		name: "A table of 100 columns",
		contenders: []contender{
			b.alone(aloneName, g, records, func(o orders.Order, b []byte) []byte { return appendWide(o, b, false) }, copyStraight),
			b.lockstep(sinkName, g, route(topic, "")),
		},
		comparisons: []comparison{{byRate, sinkName, aloneName}},
	})
}

// length compares a load with one ten times as long.
func (b *bench) length(ctx context.Context) error {
	const longer = ", ten times as many"
	t, w := &topics{b: b, ctx: ctx}, workload{name: "A longer load"}
	for i, suffix := range []string{"", longer} {
		n := b.records / 3 * int64(1+9*i)
		g, records := goal{records: n, tables: ordersTable, rows: n}, orders.First(n)
		w.contenders = append(w.contenders, b.alone(aloneName+suffix, g, records, orders.Order.AppendRow, copyStraight),
			b.lockstep(sinkName+suffix, g, route(t.fill("json", records, orders.Order.AppendJSON), "")))
		w.comparisons = append(w.comparisons, comparison{byRate, sinkName + suffix, aloneName + suffix})
	}
	w.comparisons = append(w.comparisons, comparison{byMemory, sinkName + longer, sinkName})
	return b.run(ctx, t, w)
}
