package mapping

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// connect wraps a payload in a schema whose struct has the fields.
func connect(fields, payload string) string {
	return `- {"schema":{"type":"struct","fields":[` + fields + `]},"payload":` + payload + `}`
}

func TestFlatten(t *testing.T) {
	flat, upsert := spec.Route{Flatten: true}, spec.Route{Flatten: true, Mode: spec.Upsert}
	strict, grows := spec.Route{Flatten: true, RejectUnknown: true}, spec.Route{Flatten: true, CreateTable: true, AddColumns: true}
	events := spec.Route{Flatten: true, Envelope: spec.Debezium}
	const ship = `{"field":"id","type":"int32"},{"field":"ship","type":"struct","fields":[{"field":"city","type":"string"}]}`
	runAll(t, map[string]oneTable{
		"at any depth, beside the whole object": {flat, "ship_city text, ship_geo_lat numeric, ship_geo jsonb, ship_tags jsonb, ship_post_code text",
			list(`- {"ship":{"city":"Oban","geo":{"lat":56.4},"tags":[{"a":1}],"postCode":"P"}}`),
			list(`t insert (ship_city=Oban ship_geo_lat=56.4 ship_geo={"lat":56.4} ship_tags=[{"a":1}] ship_post_code=P)`)},
		"another delimiter": {spec.Route{Flatten: true, FlattenDelimiter: ".", Mode: spec.Upsert}, "a.id int key, b.c.d int, b_c_d int",
			list(`- {"a":{"id":1},"b":{"c":{"d":2}}}`, `- {"a":{"id":2},"b":null}`, `{"a":{"id":3}} -`),
			list(`t upsert (a.id=1 b.c.d=2) (a.id=2 b.c.d=\N) -(a.id=3)`)},
		"a name that only folds to the path is another column": {flat, "id int, username text",
			list(`- {"id":1,"user":{"name":"k"},"i":{"d":2}}`), list(`t insert (id=1)`)},
		"the last of two objects with one name counts": {flat, "a_b int, a_c int",
			list(`- {"a":{"b":1},"a":{"c":2}}`), list(`t insert (a_c=2)`)},
		"a column's own name beats one that resembles it": {flat, "a_id int",
			list(`- {"a":{"_id":1,"id":2}}`, `- {"a":{"id":3,"_id":4}}`), list(`t insert (a_id=2) (a_id=3)`)},
		"two fields reach one column": {flat, "a_b int",
			list(`- {"a_b":1,"a":{"b":2}}`, `- {"a":{"b":2},"aB":1}`),
			list(`error fields "a_b" and "a.b" both match it`, `error fields "a.b" and "aB" both match it`)},
		"a null object clears what is its own": {upsert, "ship_id int key, ship_city text, ship_date text, shipping text, ship_to_name text",
			list(`1 {"ship":null,"ship_date":"d","ship_to":{}}`), list(`t upsert (ship_id=1 ship_city=\N ship_date=d)`)},
		"a scalar's null clears nothing": {flat, "status text, status_reason text",
			list(`- {"status":null}`), list(`t insert (status=\N)`)},
		"a schema tells what a null object holds": {flat, "id int, ship_city text, ship_date text",
			list(connect(ship, `{"id":1,"ship":null}`)), list(`t insert (id=1 ship_city=\N)`)},
		"unknown fields go by their paths": {strict, "id int, a_b int, whole jsonb",
			list(`- {"a":{"b":1},"whole":{"x":1}}`, `- {"a":null}`, `- {"a":{"c":{"d":1}}}`), list(`error field "a.c.d" has no column`)},
		"a path that a source reads is not unknown, and its neighbour is": {spec.Route{Flatten: true, RejectUnknown: true, Columns: from("n", "value.a.b")}, "n jsonb",
			list(`- {"a":{"b":{"x":1}}}`, `- {"a":null}`, `- {"a":{"b":1,"c":2}}`), list(`error field "a.c" has no column`)},
		"a tombstone's key may be nested, flat or bare": {upsert, "order_id int key",
			list(`{"order":{"id":1}} -`, `{"order_id":2} -`, `3 -`), list(`t upsert -(order_id=1) -(order_id=2) -(order_id=3)`)},
		"two fields of a key reach one column": {upsert, "order_id int key",
			list(`{"order":{"id":1},"order_id":2} -`), list(`error 2 fields match it`)},
		"an event moves and deletes by a nested key": {events, "order_id int key",
			list(`- {"op":"u","source":{},"before":{"order":{"id":1}},"after":{"order":{"id":2}}}`, `- {"op":"d","source":{},"before":{"order":{"id":2}},"after":null}`),
			list(`t move -(order_id=1) (order_id=2)`, `t upsert -(order_id=2)`)},
		"the placeholder for a map keeps the columns under it": {spec.Route{Flatten: true, Envelope: spec.Debezium, Mode: spec.Replace, AddColumns: true}, "id int key, tags_size text",
			list(`- {"op":"u","source":{},"after":{"id":1,"tags":{"__debezium_unavailable_value":"__debezium_unavailable_value"}}}`), list(`t upsert ?(id=1)`)},
		"a nested part of the source's key that the table lacks": {events, "order_id int key",
			list(`{"order":{"id":1,"shop":2}} {"op":"c","source":{},"before":null,"after":{"order":{"id":1,"shop":2}}}`), list(`error also has "order_shop"`)},
		"nested fields get columns": {grows, "",
			list(`- {"a":{"b":1,"c":{"d":"x"},"e":[1],"f":null,"g":{}}}`, `- {"a":{"`+strings.Repeat("b", 62)+`":1}}`),
			list(`grow [{a_b numeric} {a_c_d text} {a_e jsonb}] []`, `error longer than PostgreSQL's 63 bytes`)},
		"typed objects stay whole, and a null has its schema's columns": {grows, "",
			list(connect(ship+`,{"field":"m","type":"map","values":{"type":"string"}},`+
				`{"field":"p","type":"struct","name":"io.debezium.data.geometry.Point","fields":[{"field":"x","type":"double"}]}`,
				`{"id":1,"ship":null,"m":{"k":"v"},"p":{"x":1}}`)),
			list(`grow [{id integer} {ship_city text} {m jsonb} {p point}] []`)},
		"a nested key for a table that is created": {spec.Route{Flatten: true, CreateTable: true, Mode: spec.Upsert, KeyColumns: list("a_id")}, "",
			list(`- {"n":1,"a":{"id":"x"}}`), list(`grow [{n numeric} {a_id text}] [a_id]`)},
		"an object that columns takes gets none under it": {spec.Route{Flatten: true, AddColumns: true, Columns: from("doc", "value.a")}, "doc jsonb",
			list(`- {"a":{"b":1},"c":{"d":1}}`), list(`grow [{c_d numeric}] []`)},
		"depth has a bound": {strict, "id int",
			list(`- ` + strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)), list(`error field "` + strings.Repeat("a.", 31) + `a" has no column`)},
	})
}

func firstOf(column string, sources ...string) map[string]spec.Column {
	var first *spec.Source
	for _, text := range slices.Backward(sources) {
		source := spec.MustSource(text)
		source.Else, first = first, source
	}
	return map[string]spec.Column{column: {From: first}}
}

func TestTheFirstSourceThatIsPresentCounts(t *testing.T) {
	renamed := firstOf("id", "value.no", "value.old")
	event := func(op, before, after string) string {
		return `- {"op":"` + op + `","source":{},"before":` + before + `,"after":` + after + `}`
	}
	runAll(t, map[string]oneTable{
		"null is present, and no listed field is unknown": {spec.Route{Columns: renamed, RejectUnknown: true}, "id int",
			list(`- {"old":1}`, `- {"no":2,"old":9}`, `- {"no":null,"old":3}`), list(`t insert (id=1) (id=2) (id=\N)`)},
		"tombstones": {spec.Route{Columns: renamed, Mode: spec.Upsert}, "id int key",
			list(`{"old":1} -`, `{"old":9,"no":2} -`, `3 -`), list(`t upsert -(id=1) -(id=2) -(id=3)`)},
		"the value, or else the key": {spec.Route{Columns: firstOf("id", "value.no", "key.k"), Mode: spec.Upsert}, "id int key, n int",
			list(`{"k":1} {"n":1}`, `{"k":9} {"no":2}`, `{"k":1} -`, `{"no":2,"k":9} -`), list(`t upsert (id=1 n=1) (id=2) -(id=1) -(id=2)`)},
		"moves and deletes": {spec.Route{Columns: renamed, Envelope: spec.Debezium}, "id int key",
			list(event("u", `{"old":1}`, `{"no":2}`), event("d", `{"old":3}`, "null")), list(`t move -(id=1) (id=2)`, `t upsert -(id=3)`)},
		"a change to a field that does not count is no move": {spec.Route{Columns: renamed, Envelope: spec.Debezium}, "id int key",
			list(event("u", `{"old":4}`, `{"no":1,"old":5}`)), list(`t upsert (id=1)`)},
		"growth": {spec.Route{Columns: renamed, CreateTable: true}, "", list(`- {"old":"x","n":1}`), list(`grow [{n numeric} {id text}] []`)},
	})
}

func TestAListIsUnfoundOnlyIfAllOfItIs(t *testing.T) {
	for record, want := range map[string]int{`- {"n":1,"old":1}`: 0, `- {"n":1}`: 1} {
		m, _ := example{
			routes: []spec.Route{{Columns: firstOf("id", "value.no", "value.old")}}, tables: map[string]string{"t": "n int, id int"},
			records: list(record), want: list("t insert (n=1" + strings.Repeat(" id=1", 1-want) + ")"),
		}.run(t)
		if got := m.routes[0].Unfound(); len(got) != want || want > 0 && got[0].Source != "value.no or value.old" {
			t.Errorf("%s: unfound is %v", record, got)
		}
	}
}
