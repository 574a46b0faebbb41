package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestFieldsFindTheirColumns(t *testing.T) {
	runAll(t, map[string]oneTable{
		"by a like name": {spec.Route{}, "order_id int, Größe text",
			list(`- {"orderId":1,"GRÖßE":"x"}`, "- \ufeff{\"ORDER ID\":9,\"ORDER ID\":2}\r\n"), list(`t insert (order_id=1 Größe=x) (order_id=2)`)},
		"the column's own name wins": {spec.Route{}, "order_id int, eMail text, email text",
			list(`- {"orderId":8,"order-id":9,"order_id":3,"eMail":"a","email":"b"}`, `- {"order_id":"x","order_id":4,"orderId":9}`),
			list(`t insert (order_id=3 eMail=a email=b) (order_id=4)`)},
		"a doubt is refused": {spec.Route{}, "order_id int, eMail text, email text",
			list(`- {"orderId":1,"ORDER_ID":2}`, `- {"EMAIL":"x"}`), list(`error fields "orderId" and "ORDER_ID"`, `error "EMAIL" matches more than one`)},
		"null is not absent": {spec.Route{}, "a int, b int", list(`- {"a":null}`), list(`t insert (a=\N)`)},
		"a source beats the field of its name": {spec.Route{RejectUnknown: true, Columns: from("order_id", "key")}, "order_id int, n int",
			list(`5 {"order_id":1,"n":1}`, `6 {"orderId":2,"n":2}`), list(`t insert (order_id=5 n=1) (order_id=6 n=2)`)},
		"an unknown field": {spec.Route{RejectUnknown: true}, "n int", list(`- {"n":1,"hue":2}`), list(`error field "hue" has no column`)},
		"no column filled": {spec.Route{}, "n int", list(`- {"hue":2}`, `- [1]`, `- 5`),
			list("error fills no column", "error the value is an array", "error the value is a number")},
	})
}

func TestKeysAndDeletesFindTheirRows(t *testing.T) {
	upsert, events := spec.Route{Mode: spec.Upsert}, spec.Route{Envelope: spec.Debezium}
	runAll(t, map[string]oneTable{
		"the key fills what the value lacks": {upsert, "id int key, n int",
			list(`5 {"n":1}`, `{"ID":6} {"n":2}`, `9 {"id":7}`), list(`t upsert (id=5 n=1) (id=6 n=2) (id=7)`)},
		"a scalar fills no key of two columns": {upsert, "a int key, b int key", list(`5 {"a":1}`), list(`error column "b" (integer): it is part of the key`)},
		"a tombstone":                          {upsert, "id int key, n int", list(`5 {"n":1}`, `5 -`), list(`t upsert (id=5 n=1) -(id=5)`)},
		"a tombstone with no key":              {upsert, "id int key", list(`- -`), list("error a tombstone needs a key")},
		"an insert passes it over":             {spec.Route{}, "id int key", list(`5 -`), nil},
		"so does on_delete: ignore":            {spec.Route{Mode: spec.Upsert, OnDelete: spec.IgnoreDelete}, "id int key", list(`5 -`), nil},
		"a version is required":                {spec.Route{Mode: spec.Upsert, VersionColumn: "v"}, "id int key, v int", list(`5 {"id":5}`), list("error version_column")},
		"before names the row, and the tombstone after it is no fault": {events, "id int key",
			list(`- {"op":"d","before":{"id":4}}`, `- -`), list(`t upsert -(id=4)`)},
		"a delete that names no row": {events, "id int key", list(`- {"op":"d"}`), list("error REPLICA IDENTITY FULL")},
		"a log keeps a delete as a row": {spec.Route{Envelope: spec.Debezium, Mode: spec.Insert, Columns: from("op", "op")}, "op text, id int",
			list(`- {"op":"c","after":{"id":4}}`, `- {"op":"d","before":{"id":4}}`, `4 -`, `- {"op":"d"}`), list(`t insert (op=c id=4) (op=d id=4) (op=d)`)},
		"a truncate stops": {events, "id int key", list(`- {"op":"t"}`), list("error set on_truncate")},
		"a truncate is overtaken by nothing": {spec.Route{Envelope: spec.Debezium, OnTruncate: spec.ApplyTruncate}, "id int key",
			list(`- {"op":"c","after":{"id":1}}`, `- {"op":"t"}`, `- {"op":"c","after":{"id":2}}`), list("t upsert (id=1)", "t truncate", "t upsert (id=2)")},
	})
}

func TestSplitAndMatchPickTheRows(t *testing.T) {
	lines := spec.MustSource("value.lines")
	runAll(t, map[string]oneTable{
		"a row for each item, and one delete for all": {spec.Route{Mode: spec.Upsert, Split: lines, Columns: from("id", "value.id", "pos", "index")},
			"id int key, pos int key, n int", list(`- {"id":1,"lines":[{"n":7},{"n":8}]}`, `- {"id":2,"lines":[]}`, `1 -`),
			list(`t upsert (id=1 pos=0 n=7) (id=1 pos=1 n=8)`, `t sweep (id=1)`)},
		"an error names its item": {spec.Route{Split: lines}, "n int", list(`- {"lines":[{"n":1},{"n":"x"}]}`, `- {"lines":5}`),
			list(`error item 1: column "n"`, "error value.lines is a number, not an array")},
		"several values in a record":                   {spec.Route{Split: spec.MustSource("value")}, "n int", list("- {\"n\":1}\n{\"n\":2}", `- {"n":3}`), list(`t insert (n=1) (n=2) (n=3)`)},
		"a condition on the item":                      {spec.Route{Split: lines, Match: when("item.n", "2")}, "n int", list(`- {"lines":[{"n":1},{"n":2}]}`), list(`t insert (n=2)`)},
		"a condition on the key comes before decoding": {spec.Route{Match: when("key", `"a"`)}, "n int", list(`b broken`, `a {"n":1}`), list(`t insert (n=1)`)},
		"a condition on the value lets a tombstone in": {spec.Route{Mode: spec.Upsert, Match: when("value.type", `"a"`)}, "id int key",
			list(`1 {"type":"b"}`, `1 -`), list(`t upsert -(id=1)`)},
		"rows far larger than their record": {spec.Route{Split: lines, Columns: from("doc", "value.doc")}, "doc text",
			list(`- {"doc":"` + strings.Repeat("x", 1<<20) + `","lines":[{}` + strings.Repeat(",{}", 70) + `]}`), list("error more than 64 MiB")},
	})
}

func TestARowAsksForTheColumnsThatItLacks(t *testing.T) {
	runAll(t, map[string]oneTable{
		"a table": {spec.Route{CreateTable: true, Columns: from("o", "offset")}, "", list(`- {"n":1,"s":"x","ok":true,"doc":[],"none":null}`),
			list(`grow [{n numeric} {s text} {ok boolean} {doc jsonb} {none text} {o bigint}] []`)},
		"its key from the record's": {spec.Route{CreateTable: true, Mode: spec.Upsert}, "", list(`{"id":1} {"n":1}`, `5 {"n":1}`),
			list(`grow [{n numeric} {id numeric}] [id]`, "error set key_columns")},
		"a column":                               {spec.Route{AddColumns: true}, "n int", list(`- {"n":1,"s":"x"}`), list(`grow [{s text}] []`)},
		"none for a null":                        {spec.Route{AddColumns: true}, "n int", list(`- {"n":1,"s":null}`), list(`t insert (n=1)`)},
		"none of a name that PostgreSQL refuses": {spec.Route{AddColumns: true}, "n int", list(`- {"xmin":1}`), list("error system column")},
	})
}

func TestAPlaceholderKeepsTheStoredValue(t *testing.T) {
	const columns, kept = "id int key, big text, n int", `"big":"__debezium_unavailable_value"`
	runAll(t, map[string]oneTable{
		"upsert": {spec.Route{Envelope: spec.Debezium}, columns, list(`- {"op":"u","after":{"id":1,` + kept + `}}`), list(`t upsert ?(id=1)`)},
		"replace": {spec.Route{Envelope: spec.Debezium, Mode: spec.Replace}, columns,
			list(`- {"op":"u","after":{"id":1,"n":2,`+kept+`}}`, `- {"op":"u","after":{"id":1,`+kept+`}}`, `- {"op":"u","after":{"id":1}}`),
			list(`t upsert ?(id=1 n=2)`, `t replace ?(id=1)`, `t replace (id=1)`)},
		"a new row has none": {spec.Route{Envelope: spec.Debezium}, columns, list(`- {"op":"c","after":{"id":1,` + kept + `}}`), list("error a new row")},
		"only in an event":   {spec.Route{}, columns, list(`- {` + kept + `}`), list(`t insert (big=__debezium_unavailable_value)`)},
	})
}

func TestRowsOvertakeOthersOnlyWhereThatCannotShow(t *testing.T) {
	typed := func(table string, mode spec.Mode, name string) spec.Route {
		return spec.Route{Table: table, Mode: mode, Match: when("value.type", `"`+name+`"`)}
	}
	tables := map[string]string{"t": "id int key", "u": "id int key"}
	two := []spec.Route{typed("t", spec.Upsert, "a"), typed("u", spec.Upsert, "b")}
	one := []spec.Route{typed("t", spec.Upsert, "a"), typed("t", spec.Update, "b")}
	a1, a2, b1, b2 := `1 {"type":"a"}`, `2 {"type":"a"}`, `1 {"type":"b"}`, `2 {"type":"b"}`
	for name, e := range map[string]example{
		"unrelated tables":              {two, tables, "", list(b1, a1, b2, `1 -`), list("t upsert (id=1) -(id=1)", "u upsert (id=1) (id=2) -(id=1)")},
		"a parent may come early":       {two, tables, "u", list(a1, b1, a2, b2), list("t upsert (id=1) (id=2)", "u upsert (id=1) (id=2)")},
		"a parent goes after its child": {two, tables, "u", list(a1, b1, `1 -`), list("t upsert (id=1)", "u upsert (id=1) -(id=1)", "t upsert -(id=1)")},
		"other keys of one table":       {one, tables, "", list(b1, a2), list("t upsert (id=2)", "t update (id=1)")},
		"one key in two spellings":      {one, tables, "", list(b1, `1.0 {"type":"a"}`), list("t update (id=1)", "t upsert (id=1)")},
	} {
		t.Run(name, func(t *testing.T) { e.run(t) })
	}
}

func TestAPlanIsAskedForOnceAndOnlyForARow(t *testing.T) {
	m, asked := example{
		routes:  []spec.Route{{Match: when("value.n", "1")}, {Table: "lines", Split: spec.MustSource("value.lines")}, {Table: "idle", Match: when("key", "1")}},
		tables:  map[string]string{"t": "n int", "lines": "n int"},
		records: list(`- {"n":1,"lines":[],"hue":1}`, `- {"n":1,"lines":[{"n":5},{"n":6}]}`, `- {"n":2}`),
		want:    list("t insert (n=1) (n=1)", "lines insert (n=5) (n=6)"),
	}.run(t)
	passedOver, unknown := m.Counts()
	names, _ := m.routes[0].TakeUnknownFields()
	if !slices.Equal(asked, list("t", "lines")) || passedOver != 1 || unknown != 1 || !slices.Equal(names, list("hue")) || len(m.changes) != 1 {
		t.Errorf("asked for %q, passed over %d, met %d unknown fields %q, and decodes %d times", asked, passedOver, unknown, names, len(m.changes))
	}
}

func TestNamesAreRememberedInBoundedMemory(t *testing.T) {
	records := list(`- {"` + strings.Repeat("x", maxFieldName+1) + `":0,"":0,"id":0}`)
	for i := range maxFields {
		records = append(records, fmt.Sprintf(`- {"f%d":0,"id":0}`, i))
	}
	m, _ := example{
		routes: []spec.Route{{}}, tables: map[string]string{"t": "id int"}, records: records,
		want: list("t insert" + strings.Repeat(" (id=0)", len(records))),
	}.run(t)
	if _, unknown := m.Counts(); unknown != maxFields+2 || len(m.fillers[0].fields.byName) > maxFields {
		t.Errorf("met %d unknown fields, and remembers %d", unknown, len(m.fillers[0].fields.byName))
	}
}
