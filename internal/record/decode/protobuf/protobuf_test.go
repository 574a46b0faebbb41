package protobuf

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// recording is what testdata/generate.py got from Confluent's serializer.
type recording struct {
	Records             map[string]struct{ File, Message, Hex string }
	Schemas, References map[string]string
}

func recorded(t testing.TB) (r recording) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/records.json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func unframe(record string) (indexes []int, body []byte) {
	data := must(hex.DecodeString(record))[5:]
	count := int(data[0] / 2)
	for _, index := range data[1 : 1+count] {
		indexes = append(indexes, int(index/2))
	}
	return indexes, data[1+count:]
}

// read returns the record as JSON, or the error.
func read(m *Message, data []byte) string {
	v, err := m.Decode(new(decode.Builder), data)
	if err != nil {
		return err.Error()
	}
	return string(must(v.AppendJSON(nil, true)))
}

func nested(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func TestRecordsOfConfluentsSerializerAreRead(t *testing.T) {
	t.Parallel()
	want := map[string]string{
		"order": `{"id":7,"name":"Zoë \"Z\"","status":"PAID","rank":0,"ship":{"city":"Oslo","floor":0,"since":"2023-11-14T22:13:20Z"},` +
			`"counts":{"a":0,"b":2},"lines":[{"sku":"x","quantity":2},{"sku":"","quantity":0}],"card":"visa","points":null,"packed":[-1,0,300]}`,
		"order_cleared": `{"id":7,"name":"","status":42,"rank":null,"ship":null,"counts":{},"lines":[],"card":null,"points":0,"packed":[]}`,
		"order_empty":   `{"id":0,"name":"","status":"NEW","rank":null,"ship":null,"counts":{},"lines":[],"card":null,"points":null,"packed":[]}`,
		"line":          `{"sku":"x","quantity":2}`,
		"key":           `{"id":7}`,
		"scalars": `{"flag":true,"i32":-2147483648,"s64":-9223372036854775808,"u32":4294967295,"u64":18446744073709551615,` +
			`"f64":18446744073709551614,"sf32":-5,"single":0.1,"wide":1e+300,"blob":"AP8=","floats":[1.5,16777216],` +
			`"by_number":{"-3":"PAID"},"by_flag":{"true":"aGk="}}`,
		"not_finite": `{"flag":false,"i32":0,"s64":0,"u32":0,"u64":0,"f64":0,"sf32":0,"single":"NaN","wide":"-Infinity","blob":"",` +
			`"floats":["Infinity"],"by_number":{},"by_flag":{}}`,
		"known": `{"at":"2023-11-14T22:13:20.123456Z","took":-90.5,"count":0,"note":"hi","doc":{"k":[null,true]},"loose":5,` +
			`"mask":["a.b_c","d"],"nothing":{},"extras":[{"@type":"type.googleapis.com/shop.Address","city":"Rome","floor":0,"since":null},` +
			`{"@type":"type.googleapis.com/google.protobuf.Duration","value":1},{"@type":"example.com/other.Thing","value":"CAE="}],` +
			`"day":"2024-02-29","clock":"13:05:00.25","price":-123.45}`,
		"known_unset": `{"at":null,"took":null,"count":null,"note":null,"doc":null,"loose":null,"mask":null,"nothing":null,"extras":[],` +
			`"day":null,"clock":null,"price":null}`,
		"legacy":  `{"id":1,"unset":null,"retries":null,"part":[{"n":2}],"tag":"t"}`,
		"edition": `{"explicit":null,"implicit":0,"inner":{"explicit":0,"implicit":0,"inner":null}}`,
	}
	r := recorded(t)
	var readers sync.WaitGroup
	for file, descriptor := range r.Schemas {
		registered := must(Compile(t.Context(), descriptor, r.References))
		local := must(CompileFile(t.Context(), "testdata/"+file))
		for name, record := range r.Records {
			if record.File != file {
				continue
			}
			indexes, body := unframe(record.Hex)
			for how, m := range map[string]*Message{
				"descriptor": must(registered.At(indexes)), "text": must(local.At(indexes)), "name": must(local.Named(record.Message)),
			} {
				readers.Go(func() {
					if got := read(m, body); got != want[name] {
						t.Errorf("%s by %s:\ngot  %s\nwant %s", name, how, got, want[name])
					}
				})
			}
		}
	}
	readers.Wait()
	if len(r.Records) != len(want) {
		t.Errorf("%d records for %d cases", len(r.Records), len(want))
	}
}

func TestIndexesCountMapEntriesAsTheWriterDid(t *testing.T) {
	t.Parallel()
	const (
		rest  = `message A { int32 a = 1; } message B { string b = 1; } }`
		short = `syntax = "proto3"; message M { map<string, int32> my_map = 1; ` + rest
		long  = `syntax = "proto3"; package p; import "confluent/meta.proto"; message M {
			repeated .p.M.MyMapEntry my_map = 1 [json_name = "m", (confluent.field_meta) = { params: [{ key: "k", value: "v" }] }];
			message MyMapEntry { option map_entry = true; optional string key = 1; optional int32 value = 2; } ` + rest
	)
	for _, c := range []struct {
		schema     string
		indexes    []int
		data, want string
	}{
		{short, []int{0, 0}, "\x08\x01", `{"a":1}`},
		{short, []int{0, 1}, "\x0a\x01x", `{"b":"x"}`},
		{short, []int{0, 1}, "\x08\x01", `{"a":1}`},
		{short, []int{0, 1}, "", `{"b":""}`},
		{short, []int{0, 2}, "", `{"b":""}`},
		{long, []int{0, 1}, "", `{"a":0}`},
		{long, []int{0, 2}, "", `{"b":""}`},
		{long, []int{0}, "\x0a\x03\x0a\x01k", `{"my_map":{"k":0}}`},
	} {
		if got := read(must(must(Compile(t.Context(), c.schema, nil)).At(c.indexes)), []byte(c.data)); got != c.want {
			t.Errorf("%v %q: got %s, want %s", c.indexes, c.data, got, c.want)
		}
	}
	file := must(Compile(t.Context(), short, nil))
	for _, indexes := range [][]int{{1}, {-1}, {0, 3}, {0, 0, 0}} {
		if _, err := file.At(indexes); err == nil {
			t.Errorf("%v selects a message", indexes)
		}
	}
	if _, err := file.Named("N"); err == nil || !strings.Contains(err.Error(), "it has [M]") {
		t.Errorf("got %v", err)
	}
}

func TestEveryBuiltInImportCompiles(t *testing.T) {
	t.Parallel()
	for name := range builtIn {
		if _, err := Compile(t.Context(), `syntax = "proto3"; import "`+name+`";`, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestCustomOptionsNeedNoDefinition(t *testing.T) {
	t.Parallel()
	file := must(Compile(t.Context(), `syntax = "proto3"; option (a) = 1;
		message M { option (b).c = "x"; repeated int32 n = 1 [(d) = { e: 1 }, packed = false]; }`, nil))
	if got := read(must(file.Named("M")), []byte("\x08\x01")); got != `{"n":[1]}` {
		t.Errorf("got %s", got)
	}
}

func TestAFilesImportsMayStartAboveIt(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"v1/a.proto": {Data: []byte(`syntax = "proto3"; import "v1/b.proto"; message A { E e = 1; }`)},
		"v1/b.proto": {Data: []byte(`syntax = "proto3"; enum E { NONE = 0; }`)},
	}); err != nil {
		t.Fatal(err)
	}
	if got := read(must(must(CompileFile(t.Context(), root+"/v1/a.proto")).Named("")), nil); got != `{"e":"NONE"}` {
		t.Errorf("got %s", got)
	}
}

func TestABadSchemaSaysWhy(t *testing.T) {
	t.Parallel()
	for schema, want := range map[string]string{
		`{"type":"record"}`:                                         "not a Protobuf schema",
		`import "gone.proto";`:                                      `"gone.proto" is missing`,
		`import "loop.proto";`:                                      "cycle",
		"syntax = 'proto3';\nmessage M { N n = 1; }":                ":2:13: field M.n: unknown type N",
		"syntax = 'proto3'; message M { int32 a = 1; bool b = 1; }": "same tag",
	} {
		_, err := Compile(t.Context(), schema, map[string]string{"loop.proto": `import "loop.proto";`})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func TestOddAndBadRecords(t *testing.T) {
	t.Parallel()
	file := must(CompileFile(t.Context(), "testdata/order.proto"))
	var deep, boxed []byte
	for range maxDepth + 1 {
		deep = nested(1, deep)
		boxed = nested(2, append(nested(1, []byte("/shop.Tree")), nested(2, boxed)...))
	}
	const minusOne = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	for _, c := range []struct{ message, data, want string }{
		{"Order.Key", "\x08\x01\x08\x02\x78\x01", `{"id":2}`},
		{"Order", "\x50\x01\x52\x01\x02", `"packed":[-1,1]`},
		{"Order", "\x42\x01x\x48\x01", `"card":null,"points":1`},
		{"Order", "\x2a\x02\x10\x01\x2a\x03\x0a\x01x", `"city":"x","floor":1`},
		{"Order", "\x32\x00", `"counts":{"":0}`},
		{"Known", "\x2a\x05\x0a\x03\x0a\x01k", `"doc":{"k":null}`},
		{"google.protobuf.Timestamp", "", `"1970-01-01T00:00:00Z"`},
		{"google.protobuf.Timestamp", "\x08\xff\xff\xff\xff\xff\x7f", `{"seconds":4398046511103,"nanos":0}`},
		{"google.protobuf.Duration", "\x08" + minusOne + "\x10\x01", "-0.999999999"},
		{"google.type.Date", "\x10\x02\x18\x03", `{"year":0,"month":2,"day":3}`},
		{"google.type.Date", "", "null"},
		{"confluent.type.Decimal", "\x0a\x01\x05\x18\x03", "0.005"},
		{"confluent.type.Decimal", "\x0a\x01\x80\x18" + minusOne, "-128e1"},
		{"confluent.type.Decimal", "\x18\xff\xff\xff\xff\x07", "0e-2147483647"},

		{"Order", "\x12\xff\xff\xff\xff\x0f", "ends too soon"},
		{"Order", "\x08", "ends too soon"},
		{"Order", "\x0f", "not in Protobuf's encoding"},
		{"Order", "\x0a\x01x", "field 1 is not written as the int64 that shop.Order.id is"},
		{"Order", "\x2a\x02\x08\x01", "shop.Address.city"},
		{"Order", "\x78\x01", "none of its fields"},
		{"Order", "\x12\x01\xff", "invalid UTF-8"},
		{"Order", `{"id":1}`, "not a Protobuf shop.Order"},
		{"Order", "\x00\x00\x00\x00\x01\x00\x08\x01", "not in Protobuf's encoding"},
		{"Order", strings.Repeat("\x3a\x00", maxValues/6+1), "holds more than"},
		{"Order", strings.Repeat("\x7b", 20000), "not in Protobuf's encoding"},
		{"Tree", string(deep), "messages deep"},
		{"Tree", string(boxed), "messages deep"},
	} {
		if got := read(must(file.Named(c.message)), []byte(c.data)); !strings.Contains(got, c.want) {
			t.Errorf("%s %.20q: got %.200s, want %s", c.message, c.data, got, c.want)
		}
	}
	legacy := must(must(CompileFile(t.Context(), "testdata/legacy.proto")).Named(""))
	if got := read(legacy, nil); !strings.Contains(got, "required field legacy.Legacy.id") {
		t.Errorf("got %s", got)
	}
}

func TestAWellKnownNameOnAnotherShapeIsAnObject(t *testing.T) {
	t.Parallel()
	file := must(Compile(t.Context(), `syntax = "proto3"; package google.type; message Date { string year = 1; }`, nil))
	if got := read(must(file.Named("")), nil); got != `{"year":""}` {
		t.Errorf("got %s", got)
	}
}

func BenchmarkDecode(b *testing.B) {
	m := must(must(CompileFile(b.Context(), "testdata/order.proto")).Named(""))
	_, body := unframe(recorded(b).Records["order"].Hex)
	var builder decode.Builder
	b.ReportAllocs()
	for b.Loop() {
		must(m.Decode(&builder, body))
	}
}
