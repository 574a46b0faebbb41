package route

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestAKeyWithASchemaFillsAByteaKeyWithoutItsFraming(t *testing.T) {
	t.Parallel()
	f := withRecordedRegistry(t, "create table t(id bytea primary key, name text)", spec.Route{Format: "avro", Mode: "upsert"})
	all := serialized("first")
	all[0].Key = serialized("bytes")[0].Value
	f.write(all)
	f.want("select id::text, name from t", `\x00ff | a`)
}
