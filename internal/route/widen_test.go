package route

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// typed is a record whose one field, v, has a schema of Connect's.
func typed(schema, value string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"v",` + schema + `}]},"payload":{"v":` + value + `}}`
}

func decimalOf(precision, scale int) string {
	return fmt.Sprintf(`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"%d","connect.decimal.precision":"%d"}`, scale, precision)
}

const microTime = `"type":"int64","name":"io.debezium.time.MicroTimestamp"`

func TestAColumnFollowsItsSchema(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t()", spec.Route{Widen: true})
	for _, c := range []struct{ from, stored, schema, value, to, rows string }{
		{"smallint", "1", `"type":"int64"`, "2", "bigint", "1 2"},
		{"bigint", "1", `"type":"int16"`, "2", "bigint", "1 2"},
		{"smallint", "1", decimalOf(5, 0), "99999", "integer", "1 99999"},
		{"bigint", "1", decimalOf(20, 0), "2", "numeric(20,0)", "1 2"},
		{"int[]", "{1}", `"type":"array","items":{"type":"int64"}`, "[5000000000]", "bigint[]", "{1} {5000000000}"},
		{"real", "0.1", `"type":"double"`, "0.123456789012", "double precision", "0.1 0.123456789012"},
		{"numeric(8,2)", "1", decimalOf(5, 4), "1.2345", "numeric(10,4)", "1.0000 1.2345"},
		{"numeric(8,2)", "1", `"type":"int64"`, "2", "numeric(8,2)", "1.00 2.00"},
		{"numeric(8,2)", "1", decimalOf(0, 4), "1.2345", "numeric", "1.00 1.2345"},
		{"varchar(2)", "a", `"type":"string"`, `"éé"`, "character varying(2)", "a éé"},
		{"varchar(2)", "a", `"type":"string"`, `"bcd"`, "character varying", "a bcd"},
		{"varchar(2)", "a", `"type":"string","parameters":{"__debezium.source.column.type":"VARCHAR","__debezium.source.column.length":"9"}`, `"b"`, "character varying(9)", "a b"},
		{"bit(2)", "01", `"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"4"}`, `"CQ=="`, "bit(4)", "0001 1001"},
		{"timestamp(3)", "1970-01-01", microTime, "1000001", "timestamp(6) without time zone", "1970-01-01 00:00:00 1970-01-01 00:00:01.000001"},
	} {
		f.exec(fmt.Sprintf("drop table t; create table t(v %s); insert into t values ('%s')", c.from, c.stored))
		f.write(records(typed(c.schema, c.value)))
		f.want(definitionOfT, "v "+c.to)
		f.want("select string_agg(v::text, ' ' order by v) from t", c.rows)
	}
}

func TestAChildIsWidenedAndSoIsTheKeyOfADelete(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(v int primary key); create table lines(parent bigint references t, n smallint)", spec.Route{
		Mode: spec.Upsert, Widen: true, Children: []spec.Route{{Table: "lines", Split: spec.MustSource("value.lines")}},
	})
	f.write(records(`{"schema":{"type":"struct","fields":[{"field":"v","type":"int32"},{"field":"lines","type":"array",` +
		`"items":{"type":"struct","fields":[{"field":"n","type":"int32"}]}}]},"payload":{"v":1,"lines":[{"n":70000}]}}`))
	f.write([]sink.Record{keyed{key: typed(`"type":"int64"`, "5000000000")}.record(0)})
	f.want("select pg_typeof(v)::text, n from t, lines", "bigint | 70000")
}

func TestWithoutWidenAValueIsNotRounded(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t()", spec.Route{AddColumns: true})
	for _, c := range []struct{ column, schema, fits, rounded, to string }{
		{"numeric(8,2)", decimalOf(10, 4), "1.2300", "1.2345", "numeric(10,4)"},
		{"numeric(8,2)[]", `"type":"array","items":{` + decimalOf(10, 4) + `}`, "[1.2]", "[1,1.001]", "numeric(10,4)[]"},
		{"real", `"type":"double"`, "0.1", "0.123456789012", "double precision"},
		{"timestamp(3)", microTime, "1001000", "1000001", "timestamp(6)"},
	} {
		f.exec("drop table t; create table t(v " + c.column + ")")
		f.write(records(typed(c.schema, c.fits)))
		wantError(t, f.handle(records(typed(c.schema, c.rounded))), "record 0:", `ALTER TABLE "t" ALTER COLUMN "v" TYPE `+c.to)
	}
}

func TestAViewThatBlocksWideningIsNoRecordsFault(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(v int); create view report as table t", spec.Route{Widen: true})
	err := f.handle(records(typed(`"type":"int64"`, "1")))
	if wantError(t, err, "TYPE bigint", "view report"); pgerr.FaultOf(err) != pgerr.Outside {
		t.Errorf("%v blames the record", err)
	}
}

func TestMembersThatRaceToWidenNeverNarrow(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(v numeric(4,2))", spec.Route{Widen: true})
	reader := must(f.Pool.Begin(t.Context()))
	defer reader.Rollback(t.Context())
	must(reader.Exec(t.Context(), "select from t"))
	rivals := make(chan error)
	go func() { rivals <- f.handle(records(typed(decimalOf(6, 5), "1.23456"))) }()
	go func() { rivals <- f.handle(records(typed(decimalOf(6, 1), "12345.6"))) }()
	f.awaitWaiters(2)
	for _, err := range []error{reader.Commit(t.Context()), <-rivals, <-rivals} {
		if err != nil {
			t.Fatal(err)
		}
	}
	f.want("select v from t order by 1", "1.23456", "12345.60000")
}

func init() {
	batchingCases["a column that is widened"] = batchingCase{
		sql:    `create table t(v timestamp(0) check (v >= '1970-01-01'))`, // which is widened with no rewrite, and so quickly
		query:  `select v::text from t union all select format_type(atttypid, atttypmod) from pg_attribute where attrelid = 't'::regclass and attnum = 1 order by 1`,
		routes: []spec.Route{{Table: "t", Widen: true}},
		draw: func(r *rand.Rand, _ int) keyed {
			const plain = `{"v":"2020-01-01 00:00:00.123456"}`
			milliTime := strings.Replace(microTime, "Micro", "", 1)
			return keyed{"", pick(r, plain, plain, plain, plain, plain, typed(milliTime, "1001"), typed(microTime, "1000001"), typed(microTime, "-1"))}
		},
	}
}
