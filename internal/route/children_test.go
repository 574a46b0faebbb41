package route

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

const linesSQL = ordersSQL + `create table lines(order_id int references t, sku text, qty int, primary key (order_id, sku));`

// withLines gives a route the child lines, as change leaves that.
func withLines(r spec.Route, change ...func(*spec.Route)) spec.Route {
	lines := child("lines", "value.lines")
	for _, c := range change {
		c(&lines)
	}
	r.Table, r.Children = "t", []spec.Route{lines}
	return r
}

func changeEvent(op, before, after string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"connector":"postgresql"}}`, op, before, after)
}

// familyFixture runs each case of a test in a schema of its own, since a database costs far more.
func familyFixture(f *fixture, sql string, r spec.Route) *fixture {
	f.exec("drop schema public cascade; create schema public; " + sql)
	r.Topic = "in"
	f.Router = must(New([]spec.Route{r}, f.Pool, f.Router.log))
	return f
}

func TestWhatBecomesOfChildren(t *testing.T) {
	t.Parallel()
	upsert, debezium := spec.Route{Mode: spec.Upsert}, spec.Route{Envelope: spec.Debezium}
	const ab, unchanged = `"lines":[{"sku":"A"},{"sku":"B"}]}`, `"lines":"__debezium_unavailable_value"}`
	mongo := func(document string) string {
		return fmt.Sprintf(`{"op":"u","before":null,"after":%q,"source":{"connector":"mongodb"}}`, document)
	}
	shared := setUp(t, "", spec.Route{})
	for name, c := range map[string]struct {
		sql     string
		route   spec.Route
		records []string
		query   string // the default reads lines
		want    string
		bad     []int64
	}{
		"null removes them, and the link is the parent's": {linesSQL, withLines(upsert),
			[]string{`{"id":1,` + ab, `{"id":2,"lines":[{"sku":"C","order_id":"x"}]}`, `{"id":1,"lines":null}`}, "", "(2,C,)", nil},
		"a row that others refer to is updated in place": {linesSQL + `create table notes(order_id int, sku text, foreign key (order_id, sku) references lines);
			insert into t values (1); insert into lines values (1, 'A', 1); insert into notes values (1, 'A')`, withLines(upsert),
			[]string{`{"id":1,"lines":[{"sku":"B"},{"sku":"A","qty":2}]}`, `{"id":1,"lines":[]}`}, "", "(1,A,2) (1,B,)", []int64{1}},
		"positions are traded under a deferrable constraint": {linesSQL + `alter table lines add unique (order_id, qty) deferrable`,
			withLines(upsert, func(c *spec.Route) { c.Columns = columns{"qty": {From: spec.MustSource("index")}} }),
			[]string{`{"id":1,` + ab, `{"id":1,"lines":[{"sku":"C"},{"sku":"B"},{"sku":"A"}]}`}, "", "(1,A,2) (1,B,1) (1,C,0)", nil},
		"serials stand for keys": {`create table t(id serial primary key, code numeric unique);
			create table lines(id serial primary key, order_id int references t, sku text, unique (order_id, sku))`,
			withLines(spec.Route{Mode: spec.Upsert, KeyColumns: []string{"code"}}, func(c *spec.Route) { c.KeyColumns = []string{"sku"} }),
			[]string{`{"code":7,` + ab, `{"code":8,` + ab, `{"code":7.0,"lines":[{"sku":"B"},{"sku":"C"}]}`},
			`select concat(code, sku) from t join lines on order_id = t.id order by lines.id`, "7B 8A 8B 7C", nil},
		"an inserted parent has an identity": {`create table t(id int generated always as identity primary key, n int); create table lines(order_id int references t, sku text)`,
			withLines(spec.Route{}), []string{`{"n":1,` + ab, `{"n":2}`, `{"n":3,"lines":[{"sku":"C"}]}`},
			`select concat(n, sku) from t join lines on order_id = id order by 1`, "1A 1B 3C", nil},
		"a marked parent keeps them": {linesSQL + `alter table t add gone bool`,
			withLines(spec.Route{Envelope: spec.Debezium, OnDelete: spec.MarkDeleted, DeletedColumn: "gone"}),
			[]string{changeEvent("c", "null", `{"id":1,`+ab), changeEvent("d", `{"id":1}`, "null")}, "", "(1,A,) (1,B,)", nil},
		"JSON text, and a placeholder under replace": {linesSQL, withLines(spec.Route{Envelope: spec.Debezium, Mode: spec.Replace}),
			[]string{changeEvent("c", "null", `{"id":1,"lines":"[{\"sku\":\"A\"}]"}`), changeEvent("u", "null", `{"id":1,`+unchanged),
				changeEvent("u", "null", `{"id":2,`+unchanged), changeEvent("c", "null", `{"id":1,`+unchanged)}, "", "(1,A,)", []int64{2, 3}},
		"a whole document lacks them": {linesSQL, withLines(spec.Route{Envelope: spec.Debezium, Columns: columns{"id": {From: spec.MustSource("value._id")}}}),
			[]string{mongo(`{"_id":1,` + ab), mongo(`{"_id":2,` + ab), mongo(`{"_id":1}`)}, "", "(2,A,) (2,B,)", nil},
		"a truncate removes them": {linesSQL, withLines(spec.Route{Envelope: spec.Debezium, OnTruncate: spec.ApplyTruncate}),
			[]string{changeEvent("c", "null", `{"id":1,`+ab), changeEvent("t", "null", "null"), changeEvent("c", "null", `{"id":2,`+ab)}, "", "(2,A,) (2,B,)", nil},
		"they follow a key that moves, at all depths": {linesSQL + `create table options(order_id int, sku text, n int, foreign key (order_id, sku) references lines on update cascade)`,
			withLines(debezium, func(c *spec.Route) { c.Children = []spec.Route{child("options", "item.options")} }),
			[]string{changeEvent("c", "null", `{"id":1,"lines":[{"sku":"A","options":[{"n":1}]},{"sku":"B","options":[{"n":2}]}]}`),
				changeEvent("c", "null", `{"id":2,"lines":[{"sku":"A","options":[{"n":3}]}]}`),
				changeEvent("u", `{"id":1}`, `{"id":2}`), changeEvent("u", `{"id":2}`, `{"id":3,"lines":[{"sku":"A"}]}`)},
			`select o::text from options o`, "(3,A,1)", nil},
		"a move onto a newer row removes them": {linesSQL, withLines(spec.Route{Envelope: spec.Debezium, VersionColumn: "rev"}),
			[]string{changeEvent("c", "null", `{"id":1,"rev":1,`+ab), changeEvent("c", "null", `{"id":2,"rev":5,"lines":[{"sku":"C"}]}`),
				changeEvent("u", `{"id":1}`, `{"id":2,"rev":2,`+ab)}, "", "(2,C,)", nil},
		"a parent that fails where loses them, unless it is stale": {linesSQL, withLines(spec.Route{Mode: spec.Upsert, VersionColumn: "rev", Where: "rev % 2 = 0"}),
			[]string{`{"id":1,"rev":2,` + ab, `{"id":2,"rev":2,` + ab, `{"id":1,"rev":1}`, `{"id":2,"rev":3,"lines":"bad"}`, `{"id":3,"rev":2,"lines":"bad"}`},
			"", "(1,A,) (1,B,)", []int64{4}},
		"expressions, where and flatten come to them": {linesSQL + `alter table lines add size_cm int`,
			withLines(spec.Route{Mode: spec.Upsert, Columns: columns{"id": {SQL: "id + 10"}}}, func(c *spec.Route) {
				c.Flatten, c.Where, c.Inputs = true, "sku <> 'X'", columns{"each": {Type: "int"}}
				c.Columns = columns{"qty": {SQL: `order_id / "each"`}, "sku": {SQL: "lower(sku)"}}
			}),
			[]string{`{"id":1,` + ab, `{"id":1,"lines":[{"sku":"X","size":{"cm":"bad"}},{"sku":"B","each":2,"size":{"cm":4}}]}`,
				`{"id":2,"lines":[{"sku":"A","each":0}]}`, `{"id":3,"lines":[{"sku":"A"},{"sku":"a"}]}`, `{"id":4,"lines":[{"sku":"A","size":{"cm":"bad"}}]}`},
			"", "(11,b,5,4)", []int64{2, 3, 4}},
		"a new field is a column of the child, and the array none of the parent": {linesSQL, withLines(spec.Route{Mode: spec.Upsert, AddColumns: true}),
			[]string{`{"id":1,"lines":[{"sku":"A","gift":true}]}`}, `select t::text || l::text from t, lines l`, "(1,)(1,A,,t)", nil},
		"a split parent loses them with all its rows": {`create table t(batch int, id int, primary key (batch, id));
			create table lines(batch int, id int, sku text, foreign key (batch, id) references t)`,
			withLines(spec.Route{Envelope: spec.Debezium, Split: spec.MustSource("value.orders"), Columns: columns{"batch": {From: spec.MustSource("value.batch")}}},
				func(c *spec.Route) { c.Split = spec.MustSource("item.lines") }),
			[]string{changeEvent("c", "null", `{"batch":1,"orders":[{"id":1,`+ab+`,{"id":2,`+ab+`]}`), changeEvent("c", "null", `{"batch":2,"orders":[{"id":1,`+ab+`]}`),
				changeEvent("d", `{"batch":1}`, "null")}, "", "(2,1,A) (2,1,B)", nil},
		"an expression reads the parent as its own record left it": {linesSQL,
			withLines(upsert, func(c *spec.Route) { c.Columns = columns{"qty": {SQL: "(select rev from t where id = order_id)"}} }),
			[]string{`{"id":1,"rev":1,` + ab, `{"id":1,"rev":2}`}, "", "(1,A,1) (1,B,1)", nil},
		"a key too long for its index is bad, though the next record replaces it": {linesSQL, withLines(upsert),
			[]string{`{"id":1,"lines":[{"sku":"` + strings.Repeat("x", 1<<20) + `"}]}`, `{"id":1,` + ab}, "", "(1,A,) (1,B,)", []int64{0}},
		"a trigger that changes the key leaves no orphans": {ordersSQL + `create table lines(order_id int, sku text);
			create function shift() returns trigger language plpgsql as 'begin new.id := abs(new.id); return new; end';
			create trigger shift before insert on t for each row execute function shift()`,
			withLines(upsert, func(c *spec.Route) { c.Link = map[string]string{"order_id": "id"} }), []string{`{"id":-1,` + ab, `{"id":2,` + ab}, "", "(2,A) (2,B)", []int64{0}},
	} {
		if c.query == "" {
			c.query = "select l::text from lines l order by 1"
		}
		f := familyFixture(shared, c.sql, c.route)
		if err := f.Start(t.Context()); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, bad := f.outcome(c.query, [][]sink.Record{records(c.records...)}); strings.Join(got, " ") != c.want || !slices.Equal(bad, c.bad) {
			t.Errorf("%s:\ngot  %q, bad %v\nwant %q, bad %v", name, got, bad, c.want, c.bad)
		}
	}
}

func TestChildrenThatDoNotFitAreRefusedAtStart(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table t(a int, b int, note text, primary key (a, b)); create table lines(a int, b int, note text);
		create table twice(a int, b int, c int, foreign key (a, b) references t, foreign key (a, c) references t)`, spec.Route{})
	linked := func(link map[string]string) spec.Route {
		c := child("lines", "value.lines")
		c.Link = link
		return c
	}
	whole := linked(map[string]string{"a": "a", "b": "b"})
	keyed := whole
	keyed.KeyColumns = []string{"note"}
	for want, children := range map[string][]spec.Route{
		"has 0 foreign keys":         {linked(nil)},
		"has 2 foreign keys":         {child("twice", "value.lines")},
		"does not exist":             {child("missing", "value.lines")},
		`has no column "c"`:          {linked(map[string]string{"c": "a"})},
		"does not hold all of":       {linked(map[string]string{"a": "a"})},
		"is not part of the key":     {linked(map[string]string{"a": "a", "b": "b", "note": "note"})},
		"cannot be compared":         {linked(map[string]string{"a": "a", "note": "b"})},
		"comes twice":                {whole, whole},
		"no unique index on exactly": {keyed},
	} {
		router := must(New([]spec.Route{{Topic: "in", Table: "t", Mode: spec.Upsert, Children: children}}, f.Pool, f.Router.log))
		wantError(t, router.Start(t.Context()), ErrMismatch.Error(), want)
	}
}

func TestALinkThatWouldRoundIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table t(at timestamptz primary key); create table lines(at timestamptz(0) references t)`, withLines(spec.Route{Mode: spec.Upsert}))
	wantError(t, f.Start(t.Context()), ErrMismatch.Error(), "would round")
}

func TestAPatternNamesTheTablesOfChildren(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table eu(id int primary key); create table eu_lines(order_id int references eu, sku text)`, spec.Route{},
		spec.Route{TopicPattern: `shop\.(.+)`, Table: "{1}", Mode: spec.Upsert, Children: []spec.Route{child("{1}_lines", "value.lines")}})
	f.write([]sink.Record{{Topic: "shop.eu", Value: []byte(`{"id":1,"lines":[{"sku":"A"}]}`)}})
	f.want("select l::text from eu_lines l", "(1,A)")
}
