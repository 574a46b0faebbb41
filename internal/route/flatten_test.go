package route

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestAvroAndProtobufFlattenAlike(t *testing.T) {
	t.Parallel()
	proto := filepath.Join(t.TempDir(), "order.proto")
	if err := os.WriteFile(proto, []byte(`syntax = "proto3";
		message Order { int32 id = 1; Ship ship = 2; }
		message Ship { string city = 1; map<string, int32> tags = 2; Ship via = 3; }`), 0o600); err != nil {
		t.Fatal(err)
	}
	avro := avroFile(t, `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"ship","type":["null",{"type":"record","name":"Ship","fields":[
		{"name":"city","type":"string"},{"name":"tags","type":{"type":"map","values":"int"}},{"name":"via","type":["null","Ship"]}]}]}]}`)
	// Order 1 has no ship, order 2 has one with a tag, and order 3 has one and then loses it.
	for _, c := range []struct {
		format spec.Format
		file   string
		values []string
	}{
		{spec.Avro, avro, []string{"\x02\x00", "\x04\x02\x02a\x02\x02k\x0a\x00\x00", "\x06\x02\x02b\x00\x00", "\x06\x00"}},
		{spec.Protobuf, proto, []string{"\x08\x01", "\x08\x02\x12\x0a\x0a\x01a\x12\x05\x0a\x01k\x10\x05", "\x08\x03\x12\x03\x0a\x01b", "\x08\x03"}},
	} {
		f := setUp(t, "", spec.Route{Format: c.format, SchemaFile: c.file, Flatten: true, CreateTable: true, Mode: spec.Upsert, KeyColumns: []string{"id"}})
		f.write(records(c.values...))
		f.want(definitionOfT, "id integer", "ship_city text", "ship_tags jsonb")
		f.want("select id, ship_city, ship_tags::text from t order by 1", "1 | NULL | NULL", `2 | a | {"k": 5}`, "3 | NULL | NULL")
	}
}

func TestNestedFieldsReachInputsAndChildren(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, total numeric); create table lines(id int references t, sku_code text)", spec.Route{
		Mode: spec.Upsert, Flatten: true, Inputs: columns{"amount_cents": {Type: "int"}}, Columns: columns{"total": {SQL: "amount_cents / 100"}},
		Children: []spec.Route{{Table: "lines", Split: spec.MustSource("value.order.lines"), Flatten: true}}, RejectUnknown: true,
	})
	f.write(records(`{"id":1,"amount":{"cents":300},"order":{"lines":[{"sku":{"code":"A"}}]}}`, `{"id":2,"amount":{"cents":100}}`, `{"id":2,"amount":null}`))
	f.want("select id, total, sku_code from t left join lines using (id) order by 1", "1 | 3 | A", "2 | NULL | NULL")
}
