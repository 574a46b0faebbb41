package route

import (
	"errors"
	"fmt"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestChildrenAreFoundByIndexInTablesThatWereAnalyzedEmpty(t *testing.T) {
	t.Parallel()
	f := setUp(t, ordersSQL+lineTables["own"]+`; create index on options (order_id, sku);
		insert into t select generate_series(1, 2000), 0; insert into lines select id, 1 from t; insert into options select id, 1, 1 from t;
		update pg_class set reltuples = 0, relpages = 1 where relnamespace = 'public'::regnamespace`, ordersRoute(spec.Upsert))
	batch := []sink.Record{keyed{key: "100"}.record(0)}
	for id := range 10 {
		batch = append(batch, records(fmt.Sprintf(`{"id":%d,"rev":%d,"lines":[{"sku":%d,"options":[2]}]}`, id+1, id-1, id%2))...)
	}
	tx := must(f.Pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	read := func() (rows int) {
		const sql = `select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where relname ~ '^(lines|options)'`
		if err := tx.QueryRow(t.Context(), sql).Scan(&rows); err != nil {
			t.Fatal(err)
		}
		return rows
	}
	before := read()
	if bad := f.apply(tx, batch); bad != nil {
		t.Fatalf("records %v are bad", bad)
	}
	if rows := read() - before; rows == 0 || rows >= 2000 {
		t.Errorf("eleven records read %d rows of children", rows)
	}
}

// The parent has only its key, so that a write to it changes nothing, and locks nothing by itself.
func TestTwoTransactionsDoNotMixTheirChildren(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table t(id int primary key); insert into t values (1); create table lines(order_id int, sku text)`,
		withLines(spec.Route{Mode: spec.Upsert}, func(c *spec.Route) { c.Link = map[string]string{"order_id": "id"} }))
	for _, c := range []struct {
		second keyed
		want   []string
	}{{keyed{"1", `{"lines":[{"sku":"B"}]}`}, []string{"B"}}, {keyed{key: "1"}, nil}} {
		first := must(f.Pool.Begin(t.Context()))
		defer first.Rollback(t.Context())
		f.apply(first, records(`{"id":1,"lines":[{"sku":"A"}]}`))
		done := make(chan error, 1)
		go func() { done <- f.handle([]sink.Record{c.second.record(0)}) }()
		stacktest.Eventually(t, "the second transaction waits", func() bool {
			return len(stacktest.Rows(t, f.Pool, `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`)) > 0
		})
		if err := errors.Join(first.Commit(t.Context()), <-done); err != nil {
			t.Fatal(err)
		}
		f.want("select sku from lines", c.want...)
	}
}
