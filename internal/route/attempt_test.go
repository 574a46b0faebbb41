package route

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestAllBadRecordsAreNamedWithoutTheirValues(t *testing.T) {
	f := setUp(t, `create table t(quantity int)`, spec.Route{})
	err := f.handle(records(`{"quantity":1}`, `{"quantity":"secret"}`, `secret`, `{"other":1}`, `[{"quantity":1}]`, `null`, ``))
	wantError(t, err, `record 1: column "quantity" (integer): not a whole number`, "record 2: the value is not JSON",
		"record 3: the record fills no column", "record 4: the value is an array", "record 5: the value is null", "record 6:")
	if text := fmt.Sprint(err); strings.Contains(text, "secret") || strings.Contains(text, "record 0") || f.Counts() != (Counts{}) {
		t.Errorf("got %v with %+v", err, f.Counts())
	}
}

func TestColumnsTakeTheirSources(t *testing.T) {
	f := setUp(t, `create table t(o bigint, p int, topic text, k text, id int, raw bytea, at timestamptz, trace text,
		heads jsonb, city text default '?', region text, note text, twice bigint generated always as (o * 2) stored)`,
		spec.Route{RejectUnknown: true, Columns: columns{
			"o": {From: spec.MustSource("offset")}, "p": {From: spec.MustSource("partition")}, "topic": {From: spec.MustSource("topic")}, "k": {From: spec.MustSource("key")}, "id": {From: spec.MustSource("key.id")},
			"raw": {From: spec.MustSource("key")}, "at": {From: spec.MustSource("timestamp")}, "trace": {From: spec.MustSource("header.t")}, "heads": {From: spec.MustSource("headers")},
			"city": {From: spec.MustSource("value.ship.city")}, "region": {Const: `"eu"`}, "note": {Skip: true},
		}})
	all := records(`{"ship":{"city":"Oslo"},"note":"x","twice":7}`, `{"ship":null}`, `{}`)
	all[0].Key, all[0].Time = []byte(`{"id":5}`), time.UnixMilli(1500)
	all[0].Headers = []sink.Header{{Key: "t", Value: []byte("old")}, {Key: "t", Value: []byte("a\tb")}, {Key: "n"}}
	all[1].Key = []byte("007")
	f.write(all)
	f.want("table t",
		`0 | 0 | in | {"id":5} | 5 | \x7b226964223a357d | 1970-01-01 00:00:01.5+00 | `+"a\tb"+` | {"n": null, "t": "a\tb"} | Oslo | eu | NULL | 0`,
		`1 | 0 | in | 007 | NULL | \x303037 | NULL | NULL | {} | NULL | eu | NULL | 2`,
		`2 | 0 | in | NULL | NULL | NULL | NULL | NULL | {} | ? | eu | NULL | 4`)
	wantError(t, f.handle(records(`{"hue":1}`, `5`)), `record 0: field "hue" has no column`, "record 1: the value is a number")
}

func TestTheKeyFillsKeyColumnsThatTheValueLacks(t *testing.T) {
	f := setUp(t, `create table t(id int primary key, n int); create table log(id serial primary key, n int)`,
		spec.Route{}, spec.Route{Topic: "log", Table: "log"})
	all := records(`{"n":1}`, `{"n":2}`, `{"n":3}`, `{"id":7,"n":4}`)
	for i, key := range []string{`5`, `50`, `{"ID":6}`, `9`} {
		all[i].Key = []byte(key)
	}
	all[1].Topic = "log"
	f.write(all)
	f.want("table t", "5 | 1", "6 | 3", "7 | 4")
	f.want("table log", "1 | 2")
}

func TestWhatIsPassedOverIsCountedAndLoggedOnce(t *testing.T) {
	f := setUp(t, `create table t(n int)`, spec.Route{})
	all := records(`{"n":1,"hue":"secret"}`, `{"hue":1,"n":2}`, ``)
	all[2].Value = nil
	f.write(all)
	f.write(all)
	log := f.log.String()
	if f.Counts() != (Counts{Rows: 4, PassedOver: 2}) || f.UnknownFields() != 4 || strings.Count(log, "field=hue") != 1 || strings.Contains(log, "secret") {
		t.Errorf("got %+v and %d unknown fields, and the log:\n%s", f.Counts(), f.UnknownFields(), log)
	}
	for i := range 2 * mapping.MaxUnknownFields {
		all = append(all, records(fmt.Sprintf(`{"n":1,"f%d":1}`, i))...)
	}
	f.write(all)
	if lines := strings.Count(f.log.String(), "\n"); lines != mapping.MaxUnknownFields+1 {
		t.Errorf("logged %d lines", lines)
	}
}

const (
	ordersTable = `create table t(id bigint, customer_id bigint, quantity int, price numeric(10,2), paid bool,
		created_at timestamptz, sku text, status text, note text)`
	order = `{"id":1234567,"customer_id":7654321,"quantity":3,"price":1234.56,"paid":true,"created_at":"2031-03-09T04:05:06.123Z",` +
		`"sku":"SKU-0012345","status":"shipped","note":"leave it with the neighbour at no. 12"}`
)

// mapOrders returns a function that maps 1000 orders to rows.
func mapOrders(t testing.TB) func() {
	f := setUp(t, ordersTable, spec.Route{})
	all := records(order)
	f.write(all)
	all = slices.Repeat(all, 1000)
	tx := must(f.Pool.Begin(t.Context()))
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	a := f.newAttempt(tx)
	return func() { // only the first run locks the table
		if _, _, err := a.mapRecords(t.Context(), all, 0); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPlainRecordAllocatesNothing(t *testing.T) {
	// The race detector makes a reset allocate, but not once for each record.
	if allocs := testing.AllocsPerRun(5, mapOrders(t)); allocs > 5 {
		t.Errorf("%v allocations for 1000 records", allocs)
	}
}

func BenchmarkMapOrders(b *testing.B) {
	run := mapOrders(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/record")
}

func TestWhatNoRouteTakesOrAModeIgnoresIsCounted(t *testing.T) {
	t.Parallel()
	f := setUpRoutes(t, `create table a(id int primary key); create table b(id int)`,
		spec.Route{Table: "a", Mode: "insert_ignore", Match: ofType("a")}, spec.Route{Table: "b", Split: spec.MustSource("value.items")})
	f.write(append(records(`{"type":"a","id":1}`, `{"type":"a","id":1}`, `{"items":[]}`, `{"items":[{"id":1},{"id":2}]}`), sink.Record{Topic: "in"}))
	if got := f.Counts(); got != (Counts{Rows: 3, PassedOver: 3}) || f.UnknownFields() != 0 {
		t.Errorf("got %+v and %d unknown fields", got, f.UnknownFields())
	}
}
