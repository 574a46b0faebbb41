package route

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// orderRow, orderLine and their arrays are both a record and what the model stores. A nil array is absent.
type orderRow struct {
	ID    int          `json:"id"`
	Rev   int          `json:"rev"`
	Lines *[]orderLine `json:"lines,omitempty"`
}

type orderLine struct {
	SKU     int    `json:"sku"`
	Qty     *int   `json:"qty,omitempty"`
	Options *[]int `json:"options,omitempty"`
}

func drawOrder(r *rand.Rand, n int) keyed {
	o := orderRow{ID: r.IntN(5), Rev: n - pick(r, 0, 0, 0, 9)}
	if r.IntN(7) == 0 {
		return keyed{key: fmt.Sprint(o.ID)}
	}
	lines := []orderLine{}
	for _, sku := range r.Perm(5)[:r.IntN(4)] {
		line := orderLine{SKU: sku, Qty: pick(r, &n, &n, nil), Options: pick(r, nil, &[]int{}, &[]int{n}, &[]int{n, n})}
		switch r.IntN(30) {
		case 0:
			line.Qty = new(-1)
		case 1:
			line.Options = &[]int{-1}
		case 2:
			lines = append(lines, line)
		}
		lines = append(lines, line)
	}
	o.Lines = pick(r, &lines, &lines, &lines, nil)
	return keyed{fmt.Sprint(o.ID), string(must(json.Marshal(o)))}
}

// orderModel applies one record at a time, as the manual says.
type orderModel struct {
	mode spec.Mode
	// lineKey is own for (order_id, sku), shared for sku alone, or empty.
	lineKey string
	orders  map[int]orderRow
}

func items[T any](array *[]T) []T { return *cmp.Or(array, new([]T)) }

func (m *orderModel) apply(k keyed) (bad bool) {
	traits := m.mode.Traits()
	if k.value == "" {
		if traits.Deletes {
			delete(m.orders, must(strconv.Atoi(k.key)))
		}
		return false
	}
	var o orderRow
	_ = json.Unmarshal([]byte(k.value), &o) // drawOrder has made it
	old, stored := m.orders[o.ID]
	if stored && (!traits.Updates || o.Rev < old.Rev) || !stored && !traits.Inserts {
		return stored && m.mode == spec.Insert
	}
	if o.Lines == nil && !traits.Resets {
		m.orders[o.ID] = orderRow{o.ID, o.Rev, old.Lines}
		return false
	}
	next, lines := maps.Clone(m.orders), items(o.Lines)
	for i := range lines {
		line := &lines[i]
		same := func(other orderLine) bool { return m.lineKey != "" && other.SKU == line.SKU }
		if line.Qty != nil && *line.Qty < 0 || slices.Contains(items(line.Options), -1) || slices.ContainsFunc(lines[:i], same) {
			return true
		}
		for id, other := range next {
			at := slices.IndexFunc(items(other.Lines), same)
			if at < 0 || id != o.ID && m.lineKey != "shared" {
				continue
			}
			if line.Options == nil && !traits.Resets {
				line.Options = (*other.Lines)[at].Options
			}
			next[id] = orderRow{id, other.Rev, new(slices.Delete(slices.Clone(*other.Lines), at, at+1))}
		}
	}
	next[o.ID], m.orders = o, next
	return false
}

func (m *orderModel) rows() (rows []string) {
	for _, o := range m.orders {
		rows = append(rows, fmt.Sprintf("order %d %d", o.ID, o.Rev))
		for _, line := range items(o.Lines) {
			rows = append(rows, fmt.Sprintf("line %d %d %d", o.ID, line.SKU, *cmp.Or(line.Qty, new(1))))
			for _, option := range items(line.Options) {
				rows = append(rows, fmt.Sprintf("option %d %d %d", o.ID, line.SKU, option))
			}
		}
	}
	slices.Sort(rows)
	return rows
}

const ordersSQL = `create table t(id int primary key, rev int); `

// lineTables are by the model's lineKey. The view has each option with its line's order and sku.
var lineTables = map[string]string{
	"own": `create table lines(order_id int references t, sku int, qty int default 1 check (qty >= 0), primary key (order_id, sku));
		create table options(order_id int, sku int, n int check (n >= 0), foreign key (order_id, sku) references lines);
		create view placed as select order_id, sku, n from options`,
	"shared": `create table lines(order_id int references t, sku int primary key, qty int default 1 check (qty >= 0)); create index on lines (order_id);
		create table options(sku int references lines, n int check (n >= 0)); create index on options (sku);
		create view placed as select order_id, sku, n from options join lines using (sku)`,
	"": `create table lines(line serial primary key, order_id bigint references t, sku int, qty int default 1 check (qty >= 0));
		create table options(line int references lines, n int check (n >= 0));
		create view placed as select order_id, sku, n from options join lines using (line)`,
}

const orderRowsSQL = `select * from (select concat_ws(' ', 'order', id, rev) from t union all select concat_ws(' ', 'line', order_id, sku, qty) from lines
	union all select concat_ws(' ', 'option', order_id, sku, n) from placed) r (text) order by text collate "C"`

func child(table, split string, children ...spec.Route) spec.Route {
	return spec.Route{Table: table, Split: spec.MustSource(split), Children: children}
}

func ordersRoute(mode spec.Mode) spec.Route {
	options := child("options", "item.options")
	options.Columns = columns{"n": {From: spec.MustSource("item")}}
	r := spec.Route{Table: "t", Mode: mode, Children: []spec.Route{child("lines", "value.lines", options)}}
	if mode.Traits().Overwrites {
		r.VersionColumn = "rev"
	}
	return r
}

func init() {
	counts := spec.Route{Table: "counts", Mode: spec.Upsert, OnDelete: spec.IgnoreDelete}
	batchingCases["children beside a table whose trigger reads them"] = batchingCase{
		sql: ordersSQL + lineTables["own"] + `; create table counts(id int primary key, rev int, seen int);
			create function look() returns trigger language plpgsql as 'begin new.seen := (select count(*) from lines); return new; end';
			create trigger look before insert or update on counts for each row execute function look()`,
		query:  `select l::text from lines l union all select c::text from counts c order by 1`,
		routes: []spec.Route{ordersRoute(spec.Upsert), counts}, draw: drawOrder,
	}
	for name, key := range map[string]string{"with": ", primary key (order_id, sku)", "without": ""} {
		batchingCases["children "+name+" a key, of which only the last are written"] = batchingCase{
			sql:   ordersSQL + `create table lines(order_id int references t, sku int, qty varchar(2) not null default 'x'` + key + `); create table notes(order_id int references t, n int)`,
			query: `select l::text from lines l union all select n::text from notes n union all select t::text from t order by 1`,
			routes: []spec.Route{{Table: "t", Mode: spec.Upsert, VersionColumn: "rev", Where: "rev % 11 <> 0",
				Children: []spec.Route{child("lines", "value.lines"), child("notes", "value.notes")}}},
			draw: func(r *rand.Rand, n int) keyed {
				k := drawOrder(r, n)
				k.value = strings.Replace(k.value, `"qty":-1`, pick(r, `"qty":null`, `"qty":"long"`), 1)
				k.value = strings.Replace(k.value, `"rev"`, pick(r, `"rev"`, fmt.Sprintf(`"notes":[{"n":%d}],"rev"`, n)), 1)
				return k
			},
		}
	}
	batchingCases["children with a value that is unique across parents"] = batchingCase{
		sql:    ordersSQL + `create table lines(order_id int references t, sku int unique, qty int)`,
		query:  `select l::text from lines l order by 1`,
		routes: []spec.Route{{Table: "t", Mode: spec.Upsert, Children: []spec.Route{child("lines", "value.lines")}}}, draw: drawOrder,
	}
}

func TestChildrenFollowAModelAtAnyBatchSize(t *testing.T) {
	for _, m := range []orderModel{
		{mode: spec.Upsert, lineKey: "own"}, {mode: spec.Upsert, lineKey: "shared"}, {mode: spec.Upsert},
		{mode: spec.Replace, lineKey: "own"}, {mode: spec.Update, lineKey: "shared"}, {mode: spec.InsertIgnore, lineKey: "own"}, {mode: spec.Insert},
	} {
		t.Run(fmt.Sprintf("%s, key %q", m.mode, m.lineKey), func(t *testing.T) {
			t.Parallel()
			f := setUp(t, ordersSQL+lineTables[m.lineKey]+"; insert into t values (0, 0), (1, 0)", ordersRoute(m.mode))
			for seed := range uint64(3) {
				r := rand.New(rand.NewPCG(seed, 5))
				m.orders = map[int]orderRow{0: {}, 1: {ID: 1}}
				var all, good []sink.Record
				var wantBad []int64
				for n := range 24 {
					k := drawOrder(r, n)
					if all = append(all, k.record(n)); m.apply(k) {
						wantBad = append(wantBad, int64(n))
					} else {
						good = append(good, k.record(n))
					}
				}
				got, bad := f.outcome(orderRowsSQL, slices.Collect(slices.Chunk(all, 1+r.IntN(8))))
				if !slices.Equal(got, m.rows()) || !slices.Equal(bad, wantBad) {
					t.Fatalf("seed %d:\ngot  %q, bad %v\nwant %q, bad %v", seed, got, bad, m.rows(), wantBad)
				}
				if got, bad = f.outcome(orderRowsSQL, [][]sink.Record{good}); !slices.Equal(got, m.rows()) || bad != nil {
					t.Fatalf("seed %d, in one batch:\ngot  %q, bad %v\nwant %q", seed, got, bad, m.rows())
				}
			}
		})
	}
}
