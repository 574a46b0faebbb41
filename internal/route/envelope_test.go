package route

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// keyedEvents takes lines of a key, a space and a value. A dash is no key, or a tombstone.
func keyedEvents(lines ...string) []sink.Record {
	all := records(lines...)
	for i, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		all[i].Key, all[i].Value = []byte(key), []byte(value)
		if key == "-" {
			all[i].Key = nil
		}
		if value == "-" {
			all[i].Value = nil
		}
	}
	return all
}

func rowEvent(op string, id int, more string) string {
	return fmt.Sprintf(`{"id":%d} {"op":%q,"after":{"id":%[1]d%[3]s}}`, id, op, more)
}

func TestEnvelopeValuesLandRightOrAreRefused(t *testing.T) {
	t.Parallel()
	named := func(base, name, more string) string {
		name = strings.NewReplacer("c:", "org.apache.kafka.connect.data.", "d:", "io.debezium.").Replace(name)
		return fmt.Sprintf(`"type":%q,"name":%q%s`, base, name, more)
	}
	cents := named("bytes", "c:Decimal", `,"parameters":{"scale":"2"}`)
	micros := named("int64", "d:time.MicroTimestamp", "")
	parts := `,"fields":[]`
	// With a schema the route's envelope is auto, and without one debezium. A want that starts with ! is an error.
	cases := []struct {
		sql, schema, value, want string
		column                   spec.Column
	}{
		{sql: "numeric", schema: cents, value: `"/w=="`, want: "-0.01"},
		{sql: "numeric", schema: cents, value: `12.5`, want: "12.5"},
		{sql: "numeric", schema: cents, value: `"/wAAAAAAAAAA"`, want: "-184467440737095516.16"},
		{sql: "numeric", schema: cents, value: `"?"`, want: "!not base64"},
		{sql: "numeric[]", schema: `"type":"array","items":{` + cents + `}`, value: `["AJY=",null]`, want: "{1.50,NULL}"},
		{sql: "jsonb", schema: `"type":"map","values":{` + cents + `}`, value: `[[7,"AJY="]]`, want: `{"7": 1.50}`},
		{sql: "numeric", schema: named("struct", "d:data.VariableScaleDecimal", parts), value: `{"scale":-2,"value":"MDk="}`, want: "1234500"},
		{sql: "timestamp", schema: named("int64", "c:Timestamp", ""), value: `1000`, want: "1970-01-01 09:00:01"},
		{sql: "time", schema: named("int64", "c:Timestamp", ""), value: `1000`, want: "09:00:01"},
		{sql: "text", schema: named("int32", "c:Date", ""), value: `-1`, want: "1969-12-31"},
		{sql: "time", schema: named("int32", "c:Date", ""), value: `0`, want: "!another kind"},
		{sql: "timestamp", schema: micros, value: `-1`, want: "1969-12-31 23:59:59.999999"},
		{sql: "timestamptz", schema: micros, value: `0`, want: "1969-12-31 15:00:00+00"},
		{sql: "date", schema: micros, value: `86399000000`, want: "1970-01-01"},
		{sql: "timestamp", schema: micros, value: `-9223372036832400000`, want: "-infinity"},
		{sql: "interval", schema: named("int64", "d:time.MicroDuration", ""), value: `-1500000`, want: "-00:00:01.5"},
		{sql: "timestamp", schema: named("string", "d:time.IsoTimestamp", ""), value: `"2031-03-09T04:05:06Z"`, want: "2031-03-09 04:05:06"},
		{sql: "timestamptz", schema: named("struct", "d:time.StructuredZonedTimestamp", parts),
			value: `{"year":2031,"month":3,"day":9,"hour":4,"minute":5,"second":6,"nanos":5000,"offsetSeconds":-3600}`, want: "2031-03-09 05:05:06.000005+00"},
		{sql: "interval", schema: named("struct", "d:time.StructuredDuration", parts), value: `{"years":-1,"days":2,"seconds":3}`, want: "-1 years +2 days 00:00:03"},
		{sql: "jsonb", schema: named("string", "d:data.Json", ""), value: `"[1]"`, want: "[1]"},
		{sql: "jsonb", schema: `"type":"bytes"`, value: `"AP8="`, want: `"AP8="`},
		{sql: "bit(11)", schema: named("bytes", "d:data.Bits", ""), value: `"BgQ="`, want: "10000000110"},
		{sql: "bit(3)", value: `""`, want: "000"},
		{sql: "date", value: `2146033979`, want: "infinity"},
		{sql: "timestamp(3)", value: `2146033979`, want: "!set unit"},
		{sql: "date", value: `22347`, want: "2031-03-09"},
		{sql: "timestamp", value: `1930795506000000`, want: "2031-03-09 04:05:06"},
		{sql: "timestamp(3)", value: `-1000`, want: "1969-12-31 23:59:59"},
		{sql: "timestamp", value: `1930795506000`, want: "!set unit"},
		{sql: "timestamp", value: `1930795506000`, want: "2031-03-09 04:05:06", column: spec.Column{Unit: spec.Millis}},
		{sql: "time(3)", value: `14706000`, want: "04:05:06"},
		{sql: "time(3)", value: `14706000000`, want: "!set unit"},
		{sql: "numeric", value: `"1234"`, want: "!encoding"},
		{sql: "numeric", value: `"1234"`, want: "1234", column: spec.Column{Encoding: "text"}},
		{sql: "numeric(8,2)", value: `"MDk="`, want: "123.45", column: spec.Column{Encoding: "base64"}},
		{sql: "numeric", value: `-1234`, want: "-1.234", column: spec.Column{Scale: new(3)}},
		{sql: "numeric[]", value: `["1.50","NAN","NEGATIVE_INFINITY",{"scale":1,"value":"MDk="}]`, want: "{1.50,NaN,-Infinity,1234.5}"},
		{sql: "bytea", value: `"00ff"`, want: `\x00ff`, column: spec.Column{Encoding: "hex"}},
		{sql: "json", value: `" {\"a\": \"\\n\"}"`, want: ` {"a": "\n"}`},
		{sql: "jsonb", value: `"plain"`, want: "!document"},
		{sql: "hstore", value: `"{\"a\":null}"`, want: `"a"=>NULL`},
		{sql: "point", value: `{"x":1,"y":2,"wkb":"AQ==","srid":null}`, want: "(1,2)"},
		{sql: "circle", value: `{"center":{"x":1,"y":2},"radius":3}`, want: "<(1,2),3>"},
		{sql: "line", value: `{"a":1,"b":2,"c":3}`, want: "{1,2,3}"},
		// These stand in for the extensions' types, which go by name.
		{sql: "geometry", value: `{"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAABA","srid":4326}`, want: "0101000020e6100000000000000000f03f0000000000000040"},
		{sql: "sparsevec", value: `{"dimensions":5,"vector":[[1,0.5],[4,2]]}`, want: "{1:0.5,4:2}/5"},
	}
	sql := "create extension hstore;"
	for _, name := range []string{"geometry", "sparsevec"} {
		sql += strings.ReplaceAll(`create type X;
			create function X_in(cstring) returns X language internal strict immutable as 'textin';
			create function X_out(X) returns cstring language internal strict immutable as 'textout';
			create type X (input = X_in, output = X_out, like = text);`, "X", name)
	}
	var routes []spec.Route
	for i, c := range cases {
		r := spec.Route{Topic: fmt.Sprint("t", i), Table: fmt.Sprint("t", i), Mode: "insert", TimeZone: zone("Asia/Tokyo"), Columns: columns{"v": c.column}}
		if c.schema == "" {
			r.Envelope = "debezium"
		}
		routes, sql = append(routes, r), sql+fmt.Sprintf("create table t%d(v %s);", i, c.sql)
	}
	f := setUp(t, sql, spec.Route{}, routes...)
	for i, c := range cases {
		value := `{"op":"c","after":{"v":` + c.value + `}}`
		if c.schema != "" {
			value = `{"schema":{"type":"struct","fields":[{"field":"v",` + c.schema + `}]},"payload":{"v":` + c.value + `}}`
		}
		err := f.handle([]sink.Record{{Topic: routes[i].Topic, Value: []byte(value)}})
		if says, refused := strings.CutPrefix(c.want, "!"); refused {
			wantError(t, err, says)
		} else if err != nil {
			t.Errorf("%s into %s: %v", c.value, c.sql, err)
		} else {
			f.want("select v from "+routes[i].Table, c.want)
		}
	}
}

func TestEnvelopeAutoUnwrapsOnlyConnectsAndRefusesAnEvent(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, schema jsonb, op text)", spec.Route{Mode: "upsert"})
	f.write(keyedEvents(
		`- {"payload":{"id":1},"schema":null}`,
		`2 {"schema":{"name":"x"},"payload":1}`,
		`- {"schema":null,"payload":1,"id":3}`,
		`- {"op":"c","after":{},"id":4}`,
		`- {"id":5}`,
		`{"schema":{"type":"int32"},"payload":5} {"schema":null,"payload":null}`))
	f.want("select * from t order by id", "1 | NULL | NULL", `2 | {"name": "x"} | NULL`, "3 | NULL | NULL", "4 | NULL | c")
	wantError(t, f.handle(keyedEvents(rowEvent("c", 6, ""))), "envelope: debezium")
}

func TestEnvelopePlaceholdersKeepTheStoredValueUnderReplace(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, big text, ns int[], us uuid[], n int default 7)", spec.Route{Envelope: "debezium", Mode: "replace"})
	const word = "__debezium_unavailable_value"
	kept := fmt.Sprintf(`,"big":%q,"ns":%s,"us":["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, word, strings.ReplaceAll(fmt.Sprintf("%d", []byte(word)), " ", ","))
	lines := []string{rowEvent("c", 1, `,"big":"a","ns":[1],"us":[],"n":1`), rowEvent("c", 2, `,"big":"b","n":1`), rowEvent("c", 3, `,"big":"c"`)}
	for i := range 40 {
		lines = append(lines, rowEvent("u", 1, fmt.Sprintf(`%s,"n":%d`, kept, i)))
	}
	f.write(keyedEvents(append(lines, rowEvent("u", 2, kept), `{"id":9} -`, rowEvent("u", 3, `,"n":3`))...))
	f.want("select * from t order by id", "1 | a | {1} | {} | 39", "2 | b | NULL | NULL | 7", "3 | NULL | NULL | NULL | 3")
	wantError(t, f.handle(keyedEvents(rowEvent("c", 4, kept))), "REPLICA IDENTITY FULL")
}

func TestEnvelopePlaceholderNeedsAStoredRow(t *testing.T) {
	t.Parallel()
	const kept = `,"big":"__debezium_unavailable_value"`
	create := func(id int) string { return rowEvent("c", id, `,"big":"a","n":0`) }
	remove := func(id int) string { return fmt.Sprintf(`{"id":%d} {"op":"d"}`, id) }
	// So many updates of one key are merged.
	updates := func(id int) []string { return slices.Repeat([]string{rowEvent("u", id, kept+`,"n":1`)}, 40) }
	for name, c := range map[string]struct{ mode, big string }{
		"upsert": {"upsert", "text"}, "replace": {"replace", "text default 'x'"}, "not null": {"upsert", "text not null"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, "create table t(id int primary key, big "+c.big+", n int)", spec.Route{Envelope: "debezium", Mode: spec.Mode(c.mode)})
			f.write(keyedEvents(create(1), create(2), rowEvent("u", 2, kept)))
			f.write(keyedEvents(slices.Concat(updates(1), []string{rowEvent("u", 3, `,"big":"a"`), remove(2), create(2)}, updates(2), updates(3))...))
			for _, lines := range [][]string{
				{rowEvent("u", 9, kept)},
				{create(8), rowEvent("u", 9, kept+`,"n":1`), create(9)},
				{remove(1), rowEvent("u", 1, kept+`,"n":1`)},
				append(updates(9), create(9)),
				slices.Concat(updates(1), []string{remove(1)}, updates(1)),
			} {
				err := f.handle(keyedEvents(lines...))
				if wantError(t, err, `column "big"`, "the table has no row"); pgerr.FaultOf(err) != pgerr.OfRecord {
					t.Errorf("%v is not laid to a record", err)
				}
			}
			f.want("select * from t order by id", "1 | a | 1", "2 | a | 1", "3 | a | 1")
		})
	}
}

func TestEnvelopePlaceholderNeedsNoRowWhereNoValueIsLost(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id text primary key, big text); create table updated(like t including all)",
		spec.Route{Envelope: "debezium", Columns: columns{"big": {Skip: true}}},
		spec.Route{Topic: "in", Table: "updated", Envelope: "debezium", Mode: "update"})
	f.write(keyedEvents(`{"id":"a"} {"op":"u","after":{"id":"__debezium_unavailable_value","big":"__debezium_unavailable_value"}}`))
	f.want("select * from t union all select * from updated", "a | NULL")
}

func TestEnvelopeEventsAreRoutedVersionedAndTruncatedInOrder(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, lsn bigint); create table log(n serial, op text, id int)",
		spec.Route{Envelope: "debezium", OnTruncate: "apply", VersionColumn: "lsn",
			Match: []spec.Condition{{Source: spec.MustSource("source.table"), Values: []string{`"t"`}}}, Columns: columns{"lsn": {From: spec.MustSource("source.lsn")}}},
		spec.Route{Topic: "in", Table: "log", Envelope: "debezium", Mode: "insert", OnTruncate: "ignore", Columns: columns{"op": {From: spec.MustSource("op")}}})
	event := func(op, table string, id, lsn int) string {
		return fmt.Sprintf(`- {"op":%q,"before":{"id":%d},"after":{"id":%[2]d},"source":{"table":%[3]q,"lsn":%[4]d}}`, op, id, table, lsn)
	}
	f.write(keyedEvents(event("r", "t", 1, 1), event("t", "t", 0, 2), event("c", "t", 2, 5), event("u", "t", 2, 4),
		event("c", "t", 3, 6), event("d", "t", 3, 7), `- -`, event("d", "other", 2, 8), `{"id":2} -`, event("t", "other", 0, 9),
		`- {"ts_ms":1}`, `- {"status":"END","id":"5:7","event_count":1,"data_collections":[],"ts_ms":1}`))
	f.want("select * from t", "2 | 5")
	f.want("select string_agg(op || id, ' ' order by n) from log", "r1 c2 u2 c3 d3 d2")
	wantError(t, f.handle(records(`{"after":{"id":1},"ts_ms":1}`)), "no op")
}

func TestEnvelopeSchemaGivesACreatedTableItsTypesAndKey(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", spec.Route{Envelope: "debezium", CreateTable: true, AddColumns: true})
	event := func(fields, row string) string {
		return `{"schema":{"type":"struct","fields":[{"field":"id","type":"int64"}]},"payload":{"id":1}} ` +
			`{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"id","type":"int64"},` + fields + `]}]},` +
			`"payload":{"op":"u","after":{"id":1,` + row + `}}}`
	}
	if err := f.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.write(keyedEvents(
		event(`{"field":"fee","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"8"}}`, `"fee":null`),
		event(`{"field":"days","type":"array","items":{"type":"int32","name":"io.debezium.time.Date"}}`, `"days":null`)))
	f.want("select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute where attrelid = 't'::regclass and attnum > 0 order by attnum",
		"id | bigint | t", "fee | numeric(8,2) | f", "days | date[] | f")
	f.want("select count(*) from t", "1")
}

func TestEnvelopeInAvroGoesByConnectsNames(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "event.avsc")
	const schema = `{"type":"record","name":"Envelope","fields":[{"name":"op","type":"string"},{"name":"after","type":["null",
		{"type":"record","name":"Value","fields":[
			{"name":"id","type":"int"},
			{"name":"at","type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]},
			{"name":"day","type":["null",{"type":"int","connect.name":"io.debezium.time.Date"}]},
			{"name":"amount","type":{"type":"record","name":"VariableScaleDecimal","connect.name":"io.debezium.data.VariableScaleDecimal",
				"fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}},
			{"name":"raw","type":"bytes"}]}]}]}`
	if err := os.WriteFile(path, []byte(schema), 0o600); err != nil {
		t.Fatal(err)
	}
	encode := func(parts ...any) string {
		var data []byte
		for _, part := range parts {
			switch part := part.(type) {
			case int:
				data = binary.AppendVarint(data, int64(part))
			case string:
				data = append(binary.AppendVarint(data, int64(len(part))), part...)
			}
		}
		return string(data)
	}
	f := setUp(t, "select", spec.Route{Envelope: "debezium", Format: "avro", SchemaFile: path, CreateTable: true, KeyColumns: []string{"id"}, TimeZone: zone("Asia/Tokyo")})
	if err := f.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.write(records(encode("c", 1, 7, 0, 0, 0, "\x01", "\x00\xff"), encode("u", 1, 7, 1, 1500000, 0, 2, "\xfb\x2e", "__debezium_unavailable_value")))
	f.want("select *, pg_typeof(at), pg_typeof(day) from t", `7 | 1970-01-01 00:00:01.5 | NULL | -12.34 | \x00ff | timestamp without time zone | date`)
}
