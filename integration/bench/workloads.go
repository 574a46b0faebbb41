package main

import (
	"context"
	"fmt"
	"iter"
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
func plain(n int64) goal { return keying(distinct).goal(n, nil).holding(fmt.Sprint("first ", n)) }

// rewritten is the goal of n upserts, and their records.
func rewritten(n int64) (goal, iter.Seq[orders.Order]) {
	return keying(rewriting).goal(n, nil).holding(fmt.Sprint("rewritten ", n)), keying(rewriting).orders(n)
}

func (g goal) holding(values string) goal { g.values = values; return g }

func (g goal) in(tables string) goal { g.tables = tables; return g }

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
		if all = append(all, c.builds()...); c.twin != nil {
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
			b.alone(aloneName, g, records, orders.Order.AppendRow, copyRows, copyStraight),
			b.lockstep(sinkName, g, route(asJSON, "")),
			b.lockstep(envelopeName, g, route(wrapped, "")),
			b.peer(peerName, g, wrapped, peerInserts),
		},
		comparisons: []comparison{
			{byRate, sinkName, aloneName}, {byRate, sinkName, peerName}, {byRate, envelopeName, peerName},
			{byCPU, sinkName, peerName}, {byMemory, sinkName, peerName},
		},
	})
}

func (b *bench) upserts(ctx context.Context) error {
	const debezium, peerOnDebezium = "Lockstep, Debezium with schemas", peerName + ", Debezium with schemas"
	t := &topics{b: b, ctx: ctx}
	g, records := rewritten(b.records / 3 * 2)
	fewer, events := rewritten(b.records / 4)
	asJSON, wrapped, changes := t.fill("json", records, orders.Order.AppendJSON), t.fill("envelope", records, appendEnvelope), t.fill("debezium", events, appendDebezium)
	return b.run(ctx, t, workload{
		name: "Upserts", charted: true,
		contenders: []contender{
			b.alone(aloneName, g, records, orders.Order.AppendRow, copyRows, copyThroughStage),
			b.lockstep(sinkName, g, route(asJSON, "mode: upsert")),
			b.peer(peerName, g, wrapped, peerUpserts),
			b.lockstep(debezium, fewer, route(changes, "envelope: debezium")),
			b.peer(peerOnDebezium, fewer, changes, peerDebezium),
		},
		comparisons: []comparison{
			{byRate, sinkName, aloneName}, {byRate, sinkName, peerName}, {byRate, debezium, peerOnDebezium},
			{byCPU, sinkName, peerName}, {byMemory, sinkName, peerName},
		},
	})
}

// besideTheFirst is a workload that compares each contender's rate with the first one's.
func besideTheFirst(name string, contenders ...contender) workload {
	w := workload{name: name, contenders: contenders}
	for _, c := range contenders[1:] {
		w.comparisons = append(w.comparisons, comparison{byRate, c.name, contenders[0].name})
	}
	return w
}

// variants are the same inserts in other formats, and from many partitions.
func (b *bench) variants(ctx context.Context) error {
	const tables, partitionsEach = 100, 10
	registry := startRegistry()
	defer registry.Close()
	withRegistry := fmt.Sprintf("schema_registry: {url: %q}\n", registry.URL)

	t, n := &topics{b: b, ctx: ctx}, b.records/3*2
	g, records := plain(n), orders.First(n)
	many := g.in(manyTables(tables))
	many.spread = tables
	t.fillMany("many", tables, partitionsEach, records)
	return b.run(ctx, t, besideTheFirst("Variants of the inserts",
		b.lockstep("Plain JSON", g, route(t.fill("json", records, orders.Order.AppendJSON), "")),
		b.lockstep("Avro", g, withRegistry+route(t.fill("avro", records, appendAvro), "format: avro")),
		b.lockstep("Protobuf", g, withRegistry+route(t.fill("protobuf", records, appendProtobuf), "format: protobuf")),
		b.lockstep("100 topics, 1,000 partitions", many, "routes: [{topic_pattern: many-.+}]"),
	))
}

// rough are loads with bad or uneven records, or a distant database.
func (b *bench) rough(ctx context.Context) error {
	distantURL, closeRelay, err := startRelay(b.Postgres.URL())
	if err != nil {
		return err
	}
	defer closeRelay()
	t, n := &topics{b: b, ctx: ctx}, b.records/3*2
	g, records := plain(n), orders.First(n)
	asJSON := t.fill("json", records, orders.Order.AppendJSON)
	if err := b.run(ctx, t, besideTheFirst("Rough inserts",
		b.lockstep("Plain inserts", g, route(asJSON, "")),
		b.lockstep("1 in 100 unreadable", keying(distinct).goal(n, oneIn(100)), route(t.fill("unreadable", records, unreadable(oneIn(100))), "")),
		b.lockstep("1 in 1,000 refused", keying(distinct).goal(n, oneIn(1000)).in(checkedTable), route(t.fill("refused", records, refused(oneIn(1000))), "")),
		b.lockstep("Fields that differ", g.holding(""), route(t.fill("ragged", records, appendRagged), "")),
		b.lockstepAt(distantURL, "A database 5 ms away", g, route(asJSON, "")),
	)); err != nil {
		return err
	}
	g, records = rewritten(n)
	return b.run(ctx, t, besideTheFirst("Rough upserts",
		b.lockstep("Plain upserts", g.holding(""), route(t.fill("json", records, orders.Order.AppendJSON), "mode: upsert")),
		b.lockstep("Fields that differ", g.holding(""), route(t.fill("ragged", records, appendRagged), "mode: upsert")),
		b.lockstep("10 hot keys", keying(hot).goal(n, nil), route(t.fill("hot", keying(hot).orders(n), orders.Order.AppendJSON), "mode: upsert")),
	))
}

func manyTable(i int) string { return fmt.Sprint("many_", i) }

func manyTables(count int) string {
	var create, all []string
	for i := range count {
		create, all = append(create, "CREATE TABLE "+manyTable(i)+ordersColumns+";"), append(all, "TABLE "+manyTable(i))
	}
	return strings.Join(create, "") + "CREATE VIEW orders AS " + strings.Join(all, " UNION ALL ")
}

func (b *bench) wide(ctx context.Context) error {
	t, n := &topics{b: b, ctx: ctx}, b.records/8
	g, records := plain(n).in(wideTable()).holding("wide"), orders.First(n)
	topic := t.fill("wide", records, func(o orders.Order, b []byte) []byte { return appendWide(o, b, true) })
	return b.run(ctx, t, workload{
		name: "A table of 100 columns",
		contenders: []contender{
			b.alone(aloneName, g, records, func(o orders.Order, b []byte) []byte { return appendWide(o, b, false) }, wideCopyRows, copyStraight),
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
		g, records := plain(n).holding(""), orders.First(n)
		w.contenders = append(w.contenders, b.alone(aloneName+suffix, g, records, orders.Order.AppendRow, copyRows, copyStraight),
			b.lockstep(sinkName+suffix, g, route(t.fill("json", records, orders.Order.AppendJSON), "")))
		w.comparisons = append(w.comparisons, comparison{byRate, sinkName + suffix, aloneName + suffix})
	}
	w.comparisons = append(w.comparisons, comparison{byMemory, sinkName + longer, sinkName})
	return b.run(ctx, t, w)
}
