package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestPreviewShowsChildren(t *testing.T) {
	t.Parallel()
	l := &load{t: t, url: stacktest.Database(t)}
	l.pool = stacktest.Pool(t, l.url)
	l.runScript(`create table orders(id int primary key);
		create table lines(id serial primary key, order_id int references orders, sku varchar(3), unique (order_id, sku));
		create table options(line_id int not null references lines, name text)`)
	config := writeConfig(t, fmt.Sprintf(`
postgres: {url: %q}
routes:
  - topic: o
    table: orders
    mode: upsert
    children:
      - {table: lines, split: value.lines, key_columns: sku, columns: {sku: {sql: lower(sku)}},
         children: [{table: options, split: item.options, columns: {name: item}}]}`, l.url))
	p := newSink(t, "preview", "-c", config, "--file", "-")
	p.cmd.Stdin = strings.NewReader(`{"id":1,"lines":[{"sku":"A","options":["red"]}]}
{"id":2,"lines":[{"sku":"long"}]}
{"id":3,"lines":[{"sku":"A"},{"sku":"a"}]}
{"id":4,"lines":[]}
`)
	p.start().expect(0, `(?s)^line 1
  upsert orders
    id  1
  replace lines
    order_id  1
    sku       a
  insert options
    name  red
.*line 2
  dead letter: table "lines": column "sku" .*?too long.*?
line 3
  dead letter: table "lines": two elements have the same key.*?
line 4
  upsert orders
    id  4
  lines: the record's 0 rows here will be all that its parent has
`)
}

func TestChildrenRunOnTheGrantsThatCheckPrints(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	stacktest.Produce(t, l.topic, keyedMessages(`1=>{"id":1,"lines":[{"sku":"A"}]}`, `2=>{"id":2,"lines":[{"sku":"B"}]}`, `1=>`)...)
	role := "parent_" + l.topic
	startSink(t, "migrate", "--postgres", l.url).expect(0, "up to date")
	l.runScript(fmt.Sprintf(`create role %s login password 'hunter2';
		create table orders(id int primary key); create table lines(line serial primary key, order_id int references orders, sku text, unique (sku, order_id));
		create table log(n serial primary key, id int); create table logged(n int references log, sku text)`, role))
	config := writeConfig(t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: %[2]q}
postgres: {url: %[3]q}
routes:
  - {topic: %[1]s, table: orders, mode: upsert, children: [{table: lines, split: value.lines}]}
  - {topic: %[1]s, table: log, children: [{table: logged, split: value.lines}]}`, l.topic, stacktest.Brokers(t), l.urlAs(role, "hunter2")))
	_, remedies := wantFindings(t, config, 4, "GRANT SELECT, INSERT, UPDATE, DELETE ON public.lines", "GRANT INSERT ON public.logged")
	l.runScript(strings.Join(remedies, "\n"))
	wantFindings(t, config, 0, `has no index on its link, so each batch reads all of it -> run CREATE INDEX ON "lines" ("order_id")`, "DEFERRABLE")
	startSink(t, "run", "-c", config, "--until-caught-up", "--give-up-after", "5m").expect(0, "0 dead letters")
	l.want(`select order_id, sku from lines union all (select id, sku from log join logged using (n) order by n)`, "2 | B", "1 | A", "2 | B")
	l.want(`select distinct target from lockstep.feeds order by 1`, "public.lines", "public.log", "public.logged", "public.orders")
}

func TestChildrenPartitionsAndWideningThroughPgBouncerAndInReplay(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.runScript(`create table orders(id int, at date, primary key (id, at)) partition by range (at);
		create table lines(id bigint, at date, qty smallint constraint few check (qty < 100), foreign key (id, at) references orders)`)
	order := func(integer string, id int64, at string, qty int) stacktest.Message {
		return stacktest.Message{Value: fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"id","type":%[1]q},{"field":"at","type":"string"},
			{"field":"lines","type":"array","items":{"type":"struct","fields":[{"field":"qty","type":%[1]q}]}}]},
			"payload":{"id":%d,"at":%q,"lines":[{"qty":%d}]}}`, integer, id, at, qty)}
	}
	stacktest.Produce(t, l.topic, order("int16", 1, "2020-01-05", 1), order("int32", 1, "2020-01-05", 2), order("int32", 2, "2020-02-05", 3),
		order("int64", 5_000_000_000, "2020-03-05", 100))
	config := verifyConfig(t, stacktest.PgBouncer(t, l.url, 2), fmt.Sprintf(
		`{topic: %s, table: orders, mode: upsert, widen: true, create_partitions: month, children: [{table: lines, split: value.lines}]}`, l.topic))
	const stored = `select orders.tableoid::regclass::text, id, qty, pg_typeof(qty)::text from orders join lines using (id, at) order by 1`

	startSink(t, "run", "-c", config, "--until-caught-up").expect(4, "1 dead letter")
	l.want(stored, "orders_2020_01 | 1 | 2 | integer", "orders_2020_02 | 2 | 3 | integer")
	l.runScript(`alter table lines drop constraint few`)
	startSink(t, "dead-letters", "-c", config, "replay", "--all", "--allow-overwrite").expect(0, "Replayed 1 dead letter")
	l.want(stored, "orders_2020_01 | 1 | 2 | bigint", "orders_2020_02 | 2 | 3 | bigint", "orders_2020_03 | 5000000000 | 100 | bigint")
}
