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
