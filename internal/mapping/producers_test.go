package mapping

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestWhatAProducerLeavesOpenIsRefusedOnlyWhereItMatters(t *testing.T) {
	const (
		code    = `- {"type":"INSERT","table":"t","mysqlType":{"e":"enum"},"sqlType":{"e":4},"data":[{"id":"1","e":"2"}]}`
		partial = `{"id":"7"} {"op":"u","updateDescription":{"updatedFields":"{\"n\":2}"},"source":{"connector":"mongodb"}}`
	)
	canal, debezium := spec.Route{Envelope: spec.Canal}, spec.Route{Envelope: spec.Debezium}
	needsWhole := list("error capture.mode")
	runAll(t, map[string]oneTable{
		"an ENUM's number is not its word": {canal, "id int key, e text", list(code), list("error content-compatible")},
		"an ENUM's number is a number":     {canal, "id int key, e int", list(code), list("t upsert (id=1 e=2)")},
		"a partial document fills fields":  {debezium, "_id int key, n int, m int", list(partial), list("t upsert (_id=7 n=2)")},
		"a partial document is not the value": {
			spec.Route{Envelope: spec.Debezium, Columns: from("doc", "value")}, "_id int key, doc jsonb", list(partial), needsWhole},
		"a partial document may lack a path": {
			spec.Route{Envelope: spec.Debezium, Columns: from("m", "value.n.m")}, "_id int key, m int", list(partial), needsWhole},
		"a partial document replaces no row": {
			spec.Route{Envelope: spec.Debezium, Mode: spec.Replace}, "_id int key, n int", list(partial), needsWhole},
		"a transform's fields are not unknown": {
			spec.Route{Envelope: spec.Debezium, RejectUnknown: true, Columns: from("lsn", "value.__lsn")}, "id int key, op text, lsn int",
			list(`- {"id":1,"op":"own","__op":"c","__lsn":5,"__deleted":"false"}`), list("t upsert (id=1 op=own lsn=5)")},
		"match would pass over the only deletes": {
			spec.Route{Envelope: spec.Debezium, Match: when("source.table", `"t"`)}, "id int key",
			list(`- {"id":1,"__table":"t"}`), list("error rewrite")},
	})
}
