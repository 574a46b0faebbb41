package route

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// sourceRow is a row of a source table whose key is id. Id 0 is no row.
type sourceRow struct{ id, a, b int }

func (r sourceRow) String() string {
	if r.id == 0 {
		return "null"
	}
	return fmt.Sprintf(`{"id":%d,"a":%d,"b":%d}`, r.id, r.a, r.b)
}

// rowChange is an insert, an update of a or of the key, or a delete.
type rowChange struct{ before, after sourceRow }

// word returns the one for an insert, an update or a delete.
func (c rowChange) word(insert, update, remove string) string {
	switch {
	case c.before.id == 0:
		return insert
	case c.after.id == 0:
		return remove
	}
	return update
}

func (c rowChange) row() sourceRow { return cmp.Or(c.after, c.before) }

// byKey spells a change for a producer that sends a new key as a delete and an insert.
func byKey(spell func(rowChange) []keyed) func(rowChange) []keyed {
	return func(c rowChange) []keyed {
		if c.word("", "update", "") != "" && c.before.id != c.after.id {
			return append(spell(rowChange{before: c.before}), spell(rowChange{after: c.after})...)
		}
		return spell(c)
	}
}

func one(key, format string, args ...any) []keyed {
	return []keyed{{key, fmt.Sprintf(format, args...)}}
}

func idKey(c rowChange) string { return fmt.Sprintf(`{"id":%d}`, c.row().id) }

// producers spell a change as each producer does, for a route that reads it.
var producers = map[string]struct {
	route spec.Route
	spell func(rowChange) []keyed
}{
	"debezium": {spec.Route{Envelope: spec.Debezium}, func(c rowChange) []keyed { // keyed by another column
		key := fmt.Sprint(c.row().b % 5)
		records := one(key, `{"op":%q,"before":%s,"after":%s,"source":{"connector":"mysql"}}`, c.word("c", "u", "d"), c.before, c.after)
		if c.after.id == 0 {
			records = append(records, keyed{key: key})
		}
		return records
	}},
	"flattened debezium": {spec.Route{Envelope: spec.Debezium}, byKey(func(c rowChange) []keyed {
		return one(idKey(c), `%s,"__deleted":%q}`, strings.TrimSuffix(c.row().String(), "}"), c.word("false", "false", "true"))
	})},
	"mongodb": {spec.Route{Envelope: spec.Debezium, Columns: columns{"id": {From: spec.MustSource("value._id")}}}, byKey(func(c rowChange) []keyed {
		after := c.word("%q", "%q", "%s")
		return one(fmt.Sprintf(`{"id":"%d"}`, c.row().id), `{"op":%q,"before":null,"after":`+after+`,"source":{"connector":"mongodb"}}`,
			c.word("c", "u", "d"), strings.Replace(c.after.String(), `"id"`, `"_id"`, 1))
	})},
	"maxwell": {spec.Route{Envelope: spec.Maxwell}, func(c rowChange) []keyed {
		old := c.word("", fmt.Sprintf(`,"old":{"id":%d,"a":%d}`, c.before.id, c.before.a), "")
		return one(fmt.Sprintf(`{"database":"d","table":"t","pk.id":%d}`, c.row().id),
			`{"database":"d","table":"t","type":%q,"ts":1,"data":%s%s}`, c.word("insert", "update", "delete"), c.row(), old)
	}},
	"canal": {spec.Route{Envelope: spec.Canal}, func(c rowChange) []keyed { // each row comes twice
		row := fmt.Sprintf(`{"id":"%d","a":"%d","b":"%d"}`, c.row().id, c.row().a, c.row().b)
		old := c.word("null", fmt.Sprintf(`[{"id":"%d"},{}]`, c.before.id), "null")
		return one("", `{"id":7,"database":"d","table":"t","type":%q,"isDdl":false,"pkNames":["id"],"old":%s,"data":[%s,%[3]s]}`, c.word("INSERT", "UPDATE", "DELETE"), old, row)
	}},
	"dms": {spec.Route{Envelope: spec.DMS}, func(c rowChange) []keyed {
		return one("d.t", `{"data":%s%s,"metadata":{"record-type":"data","operation":%q,"schema-name":"d","table-name":"t"}}`,
			c.row(), c.word("", fmt.Sprintf(`,"before-image":{"id":%d}`, c.before.id), ""), c.word("insert", "update", "delete"))
	}},
	"goldengate": {spec.Route{Envelope: spec.GoldenGate}, func(c rowChange) []keyed { // an update lacks b
		images := c.word(`"after":`+c.after.String(),
			fmt.Sprintf(`"before":{"ID":%d},"after":{"ID":%d,"A":%d}`, c.before.id, c.after.id, c.after.a), fmt.Sprintf(`"before":{"ID":%d}`, c.before.id))
		return one("1", `{"table":"D.T","op_type":%q,"op_ts":"2031-03-09 04:05:06.000000","pos":"01",%s}`, c.word("I", "U", "D"), images)
	}},
	"cockroach": {spec.Route{Envelope: spec.Cockroach}, byKey(func(c rowChange) []keyed {
		return one(fmt.Sprintf("[%d]", c.row().id), `{"after":%s}`, c.after)
	})},
	"cloudevents": {spec.Route{Envelope: spec.CloudEvents, Mode: spec.Upsert, DeleteWhen: when("source.type", "gone")}, byKey(func(c rowChange) []keyed {
		return one("", `{"specversion":"1.0","id":"e","source":"/s","type":%q,"data":%s}`, c.word("put", "put", "gone"), c.row())
	})},
	"row and delete_when": {spec.Route{Mode: spec.Upsert, Row: spec.MustSource("value.row"), DeleteWhen: when("value.type", "gone")}, byKey(func(c rowChange) []keyed {
		return one("", `{"type":%q,"row":%q}`, c.word("put", "put", "gone"), c.row().String())
	})},
}

// Each producer's events also join the test that batching is invisible. There they need
// not follow from one another, and some break a constraint.
func init() {
	for name, p := range producers {
		p.route.Table = "t"
		batchingCases["the events of "+name] = batchingCase{
			sql: `create table t(id int primary key, a int check (a >= 0), b int)`, query: `select t::text from t order by 1`, routes: []spec.Route{p.route},
			draw: func(r *rand.Rand, n int) keyed {
				before, after := sourceRow{1 + r.IntN(4), n, r.IntN(9)}, sourceRow{1 + r.IntN(4), pick(r, n, n, n, n, -1), n}
				return pick(r, p.spell(pick(r, rowChange{after: after}, rowChange{after: after}, rowChange{before, after}, rowChange{before: before}))...)
			},
		}
	}
}

func TestATableFollowsItsSourceUnderEachEnvelope(t *testing.T) {
	for name, p := range producers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, `create table t(id int primary key, a int, b int)`, p.route)
			r, source := rand.New(rand.NewPCG(1, 2)), map[int]sourceRow{}
			var all []sink.Record
			for n := range 80 {
				id, other := 1+r.IntN(12), 1+r.IntN(12)
				c := rowChange{source[id], sourceRow{id, n, cmp.Or(source[id].b, n+1)}}
				if _, taken := source[other]; c.before.id != 0 && !taken {
					c.after = pick(r, sourceRow{}, sourceRow{other, n, c.before.b})
				}
				if delete(source, id); c.after.id != 0 {
					source[c.after.id] = c.after
				}
				for _, k := range p.spell(c) {
					all = append(all, k.record(len(all)))
				}
			}
			var want []string
			for _, id := range slices.Sorted(maps.Keys(source)) {
				want = append(want, fmt.Sprintf("(%d,%d,%d)", id, source[id].a, source[id].b))
			}
			if got, bad := f.outcome(`select t::text from t order by id`, [][]sink.Record{all}); !slices.Equal(got, want) || bad != nil {
				t.Errorf("got  %q, bad %v\nwant %q", got, bad, want)
			}
		})
	}
}
