package route

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

func withRecordedRegistry(t *testing.T, sql string, route spec.Route) *fixture {
	t.Helper()
	f := setUp(t, sql, route)
	f.UseRegistry(must(registry.New(spec.Registry{URL: registrytest.Serve(t, new(registrytest.Registry))})))
	return f
}

func serialized(names ...string) (all []sink.Record) {
	for i, name := range names {
		recorded := registrytest.Named(name)
		record := sink.Record{Topic: "in", Offset: int64(i), Key: recorded.Key, Value: recorded.Value}
		for key, value := range recorded.Headers {
			record.Headers = append(record.Headers, sink.Header{Key: key, Value: value})
		}
		all = append(all, record)
	}
	return all
}

func TestEveryAvroTypeGetsItsColumnAndItsValue(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "", spec.Route{Format: "avro", CreateTable: true, TimeZone: zone("Asia/Tokyo")})
	f.write(serialized("every"))
	for column, want := range map[string]string{
		"flag": "boolean true", "small": "smallint -7", "big": "bigint -9223372036854775808",
		"single": "real 0.1", "wide": "double precision -Infinity", "words": "text é \"q\" \\ \n",
		"raw": `bytea \x00ff`, "pair": `bytea \x6162`, "suit": "text HEARTS",
		"fee": "numeric(8,3) -0.012", "huge": "numeric(38,2) -12345678901234567890123.45", "free": "numeric 123.45",
		"uid": "uuid 01234567-89ab-cdef-0123-456789abcdef", "uid16": "uuid 01234567-89ab-cdef-0123-456789abcdef",
		"day":      "date 1969-12-31",
		"clock_ms": "time without time zone 04:05:06.789",
		"clock_us": "time without time zone 04:05:06.789012",
		"at_ms":    "timestamp with time zone 1970-01-01 00:00:01+00",
		"at_us":    "timestamp with time zone 2031-03-09 04:05:06.789+00",
		"at_ns":    "timestamp with time zone 2031-03-09 04:05:06.789012+00",
		"local_ms": "timestamp without time zone 2031-03-09 04:05:06.789",
		"local_us": "timestamp without time zone 2031-03-09 04:05:06.789",
		"local_ns": "timestamp without time zone 2031-03-09 04:05:06.789012",
		"span":     "interval 1 mon 2 days 00:00:03.004", "odd": "text soon",
		"never": "timestamp with time zone", "either": "jsonb 5",
		"tags": "text[] {a,NULL}", "days": "date[] {2031-03-09}", "blobs": `bytea[] {"\\x00ff"}`,
		"counts": `jsonb {"a\"b": "NaN"}`,
		"chain":  `jsonb {"at": "2031-03-09T04:05:06.789Z", "raw": "AP8=", "next": {"at": "2031-03-09T04:05:06.789Z", "raw": "YWI=", "next": null}}`,
	} {
		f.want(`select concat_ws(' ', format_type(atttypid, atttypmod), t."`+column+`"::text)
			from t, pg_attribute where attrelid = 't'::regclass and attname = '`+column+`'`, want)
	}
}

func TestAvroSchemasChangeInMidTopicAndKeysAreRecognised(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(id int primary key, name text)", spec.Route{Format: "avro", Mode: "upsert", AddColumns: true})
	f.write(serialized("first", "second", "header", "scalar_key"))
	f.want("select id, name, age, pg_typeof(age)::text from t order by id",
		"1 | a | NULL | integer", "2 | b | 30 | integer", "3 | c | NULL | integer", "4 | d | NULL | integer")
	tombstones := serialized("first", "header")
	tombstones[0].Value, tombstones[1].Value = nil, nil
	f.write(tombstones)
	f.want("select id from t order by id", "2", "4")
}

func TestAnIDIsLookedUpUnderTheSubjectOfItsTopicAndSide(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(k jsonb, v jsonb)", spec.Route{Format: "avro", Columns: columns{"k": {From: spec.MustSource("key")}, "v": {From: spec.MustSource("value")}}})
	url := registrytest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		field := map[string]string{"in-key": "of_key", "in-value": "of_value", "": "of_another_context"}[r.URL.Query().Get("subject")]
		_, _ = fmt.Fprintf(w, `{"schema":%q}`, `{"type":"record","name":"R","fields":[{"name":"`+field+`","type":"int"}]}`)
	}))
	f.UseRegistry(must(registry.New(spec.Registry{URL: url})))
	all := records("\x00\x00\x00\x00\x01\x02")
	all[0].Key = all[0].Value
	f.write(all)
	f.want("select * from t", `{"of_key": 1} | {"of_value": 1}`)
}

func TestAGUIDIsBadOnARegistryThatHasNoRouteForIt(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(name text)", spec.Route{Format: "avro"})
	mux := http.NewServeMux()
	mux.Handle("/schemas/ids/", new(registrytest.Registry))
	f.UseRegistry(must(registry.New(spec.Registry{URL: registrytest.Serve(t, mux)})))
	err := f.handle(records("\x010123456789abcdef\x02a"))
	wantError(t, err, "record 0: ", "cannot look up a GUID") // a wait would name no record
}

func TestAvroReferencesAreReadByPath(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(city text, born jsonb)",
		spec.Route{Format: "avro", Columns: columns{"city": {From: spec.MustSource("value.home.city.name")}}})
	f.write(serialized("references"))
	f.want("select * from t", `Oslo | {"name": "Rome"}`)
}

func TestASchemaOfPlainBytesHasNoLength(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(v jsonb)", spec.Route{Format: "avro", Columns: columns{"v": {From: spec.MustSource("value")}}})
	f.write(serialized("bytes"))
	f.want("select * from t", `"AP8="`)
}

func TestJSONSchemaFramingIsReadWithOrWithoutARegistry(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "", spec.Route{CreateTable: true})
	f.write(slices.Concat(serialized("json"), records(`{"id":2}`)))
	f.want("select id, pg_typeof(id)::text, pg_typeof(at)::text, pg_typeof(score)::text from t order by id",
		"1 | bigint | timestamp with time zone | numeric", "2 | bigint | timestamp with time zone | numeric")
	wantError(t, f.handle(serialized("first")), "set format: avro")

	f.UseRegistry(nil)
	f.write(serialized("json"))
	f.want("select count(*) from t where id = 1", "2")
	wantError(t, f.handle(serialized("first")), "schema registry prefix: set format")
	wantError(t, f.handle(records("\x1f\x8b\x08\x00")), "gzip")
	wantError(t, f.handle(records("\x02a")), "binary")
}

func TestARecordThatIsNotAvroSaysWhatItLooksLike(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(name text)", spec.Route{Format: "avro"})
	for data, says := range map[string]string{
		`{"name":"a"}`: "set format: json", "Obj\x01\x04": "container file", "\x1f\x8b\x08": "gzip", "\xc3\x01": "single-object",
		"\x02a": "schema_file", "": "no id", "\x00\x00": "no id", "\x00\xff\xff\xff\xff\x02a": "no id",
		"\x00\x00\x00\x03\xe7\x02a":              "schema 999, which the registry does not know",
		string(registrytest.Named("json").Value): "set format: json",
	} {
		wantError(t, f.handle(records(data)), says)
	}
	corrupt := serialized("first")
	corrupt[0].Headers = []sink.Header{{Key: registry.ValueHeader, Value: []byte{1, 2}}}
	wantError(t, f.handle(corrupt), "holds no id")
}

func TestLocalAvroSchemasNeedNoRegistry(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, name text)", spec.Route{
		Mode: "upsert", Format: "avro", KeyFormat: "avro", KeySchemaFile: avroFile(t, `"int"`),
		SchemaFile: avroFile(t, `{"type":"record","name":"User","fields":[{"name":"name","type":"string"}]}`),
	})
	all := serialized("first")
	wantError(t, f.handle(all), "schema registry prefix")
	all[0].Key, all[0].Value = all[0].Key[5:], all[0].Value[5:]
	f.write(all)
	f.want("select * from t", "1 | a")

	_, err := New([]spec.Route{{Topic: "in", Table: "t", Format: "avro", SchemaFile: avroFile(t, "{")}}, f.Pool, f.Router.log)
	wantError(t, err, "schema.avsc", "not an Avro schema")
}

func TestDebeziumInAvroIsReadByConnectsNames(t *testing.T) {
	t.Parallel()
	key := avroFile(t, `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`)
	value := avroFile(t, `{"type":"record","name":"Envelope","namespace":"db.t","connect.name":"db.t.Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"id","type":"int"},
			{"name":"day","type":["null",{"type":"int","connect.name":"io.debezium.time.Date"}]},
			{"name":"fee","type":{"type":"bytes","logicalType":"decimal","precision":8,"scale":2,
				"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}}]}]},
		{"name":"after","type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","fields":[]}},
		{"name":"op","type":"string"}]}`)
	f := setUp(t, "", spec.Route{
		Envelope: "debezium", CreateTable: true, Format: "avro", SchemaFile: value, KeyFormat: "avro", KeySchemaFile: key,
	})
	events := records("\x00\x02\x02\x02\x02\x02\x7b\x02c", "\x00\x02\x04\x00\x02\x00\x02c", "\x02\x04\x00\x02\x00\x00\x02d")
	events[0].Key, events[1].Key, events[2].Key = []byte{2}, []byte{4}, []byte{4}
	f.write(events)
	f.want("select id, day, fee from t", "1 | 1970-01-02 | 1.23")
}

func avroFile(t *testing.T, schema string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schema.avsc")
	if err := os.WriteFile(path, []byte(schema), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAKeyWithASchemaFillsAByteaKeyWithoutItsFraming(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(id bytea primary key, name text)", spec.Route{Format: "avro", Mode: "upsert"})
	all := serialized("first")
	all[0].Key = serialized("bytes")[0].Value
	f.write(all)
	f.want("select id::text, name from t", `\x00ff | a`)
}
