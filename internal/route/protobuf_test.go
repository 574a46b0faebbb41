package route

import (
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

const protobufData = "../record/decode/protobuf/testdata/"

// protobufFixture has the records of Confluent's serializer, and a registry
// that answers every id with their schema.
type protobufFixture struct {
	*fixture
	Records             map[string]struct{ Hex string }
	Schemas, References map[string]string
}

func setUpProtobuf(t *testing.T, sql string, route spec.Route) *protobufFixture {
	t.Helper()
	route.Format = "protobuf"
	f := &protobufFixture{fixture: setUp(t, sql, route)}
	if err := json.Unmarshal(must(os.ReadFile(protobufData+"records.json")), f); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := `"schema":"` + f.References["shop/common.proto"] + `"`
		if strings.HasPrefix(r.URL.Path, "/schemas/") {
			answer = `"schema":"` + f.Schemas["order.proto"] + `","references":[{"name":"shop/common.proto","subject":"shop/common.proto","version":1}]`
		}
		_, _ = w.Write([]byte(`{"schemaType":"PROTOBUF",` + answer + `}`))
	}))
	t.Cleanup(server.Close)
	f.UseRegistry(must(registry.New(spec.Registry{URL: server.URL})))
	return f
}

func (f *protobufFixture) framed(name string) []byte {
	return must(hex.DecodeString(f.Records[name].Hex))
}

func (f *protobufFixture) values(names ...string) []sink.Record {
	all := records(names...)
	for i, name := range names {
		all[i].Value = f.framed(name)
	}
	return all
}

func TestAProtobufUpsertStoresZerosAndClearsWhatIsUnset(t *testing.T) {
	t.Parallel()
	f := setUpProtobuf(t, `create table t(id bigint primary key, name text default 'none', status text, rank int, city text,
		since timestamptz, counts jsonb, lines jsonb, card text, points int, packed int[])`, spec.Route{
		Mode: "upsert", KeyFormat: "protobuf",
		Columns: columns{"id": {From: spec.MustSource("key.id")}, "city": {From: spec.MustSource("value.ship.city")}, "since": {From: spec.MustSource("value.ship.since")}},
	})
	all := f.values("order", "order_cleared", "order")
	for i := range all {
		all[i].Key = f.framed("key")
	}
	all[2].Value = nil
	f.write(all[:1])
	f.want("select id, name, status, rank, city, since::text, counts::text, lines->0->>'sku', card, points, packed::text from t",
		`7 | Zoë "Z" | PAID | 0 | Oslo | 2023-11-14 22:13:20+00 | {"a": 0, "b": 2} | x | visa | NULL | {-1,0,300}`)
	f.write(all[1:2])
	f.want("select t::text from t", `(7,"",42,,,,{},[],,0,{})`)
	f.write(all[2:])
	f.want("table t")
}

func TestACreatedTableTakesProtobufsTypes(t *testing.T) {
	t.Parallel()
	f := setUpProtobuf(t, "", spec.Route{CreateTable: true, AddColumns: true})
	f.write(f.values("known_unset"))
	f.write(f.values("known", "scalars", "not_finite", "order_empty"))
	f.want(definitionOfT, "at timestamp with time zone", "took interval", "count bigint", "note text", "doc jsonb", "loose jsonb",
		"mask text[]", "nothing jsonb", "extras jsonb", "day date", "clock time without time zone", "price numeric",
		"flag boolean", "i32 integer", "s64 bigint", "u32 bigint", "u64 numeric(20,0)", "f64 numeric(20,0)", "sf32 integer",
		"single real", "wide double precision", "blob bytea", "floats real[]", "by_number jsonb", "by_flag jsonb",
		"id bigint", "name text", "status text", "rank integer", "ship jsonb", "counts jsonb", "lines jsonb", "card text",
		"points integer", "packed integer[]")
	f.want("select concat_ws(' ', at, took, count, note, doc, loose, mask, nothing, extras->0->>'city', day, clock, price) from t where at is not null",
		`2023-11-14 22:13:20.123456+00 -00:01:30.5 0 hi {"k": [null, true]} 5 {a.b_c,d} {} Rome 2024-02-29 13:05:00.25 -123.45`)
	f.want("select concat_ws(' ', s64, u64, single, wide, blob, floats, by_flag) from t where flag is not null order by flag",
		`0 0 NaN -Infinity \x {Infinity} {}`, `-9223372036854775808 18446744073709551615 0.1 1e+300 \x00ff {1.5,1.6777216e+07} {"true": "aGk="}`)
	f.want("select status from t where id = 0", "NEW")
}

func TestProtobufIsReadByALocalFileAndSplit(t *testing.T) {
	t.Parallel()
	f := setUpProtobuf(t, "create table t(id int, sku text, quantity int)", spec.Route{
		SchemaFile: protobufData + "order.proto", Message: "shop.Order", Split: spec.MustSource("value.lines"), Columns: columns{"id": {From: spec.MustSource("value.id")}},
	})
	order := string(f.framed("order"))
	f.write(records(order[6:]))
	f.want("select t::text from t order by quantity", `(7,"",0)`, "(7,x,2)")
	wantError(t, f.handle(records(order)), "record 0:", "schema registry prefix")
	wantError(t, f.handle(records(`{"id":1}`)), "record 0:", "set format: json")
	wantError(t, f.handle(records(order[6:len(order)-1])), "record 0:", "ends too soon")
	wantError(t, f.handle(records(string(f.framed("line")[8:]))), "record 0:", "shop.Order.id")
}
