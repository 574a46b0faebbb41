package mapping

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// mapperOf returns a mapper with the plan of one route, into a table of an id, a number and a text.
func mapperOf(cfg spec.Route) (*Mapper, *Plan) {
	cfg.Table = "t"
	routes, m := must(NewRoutes([]spec.Route{cfg})), new(Mapper)
	plan := example{tables: map[string]string{"t": "id int key, n int, s text"}}.plan(routes[0])
	m.Reset(routes, nil)
	m.SetPlan(plan)
	return m, plan
}

func TestTheFateOfADeleteIsWhatMappingDoesWithIt(t *testing.T) {
	debezium := spec.Route{Envelope: spec.Debezium}
	for _, c := range []struct {
		route              spec.Route
		record, says, plan string
	}{
		{debezium, `{"id":2} {"op":"d","before":{"id":1}}`, `"id" from the event's row`, "or else the Kafka key"},
		{debezium, `{"id":2} {"op":"d","source":{}}`, `"id" from the Kafka key`, "removes the row"},
		{debezium, `2 -`, "its key does not name", "removes the row"},
		{spec.Route{Envelope: spec.Canal}, `- {"type":"DELETE","data":[{"id":"1"},{"id":"2"}]}`, "from the event's row", "from the event's row"},
		{spec.Route{Envelope: spec.Debezium, Mode: spec.Insert, Columns: from("s", "op")}, `- {"op":"d","before":{"id":1}}`, "stored as a row", "stored as a row"},
		{spec.Route{}, `1 -`, "mode insert does not delete", "mode insert does not delete"},
		{spec.Route{Mode: spec.Upsert, OnDelete: spec.IgnoreDelete}, `1 -`, "on_delete is ignore", "on_delete is ignore"},
		{spec.Route{Mode: spec.Upsert, Split: spec.MustSource("value.a"), Columns: from("id", "index")}, `1 -`, noOwner, noOwner},
		{spec.Route{Mode: spec.Upsert, DeleteWhen: when("value.n", "0")}, `- {"id":1,"n":0}`, "from the record's row", "meets delete_when"},
	} {
		m, plan := mapperOf(c.route)
		if fate, _ := plan.DeleteFate(); !strings.Contains(fate.Text, c.plan) {
			t.Errorf("%s: the plan says %q, want %q", c.record, fate.Text, c.plan)
		}
		_, err := m.Map(recordOf(c.record))
		passedOver, _ := m.Counts()
		fates := m.DeleteFates(recordOf(c.record))
		if err != nil || len(fates) != 1 || !strings.Contains(fates[0].Text, c.says) || fates[0].Applied != (passedOver == 0) {
			t.Errorf("%s: got %v and %v with %d passed over, want %q", c.record, fates, err, passedOver, c.says)
		}
	}
}

func TestAPathThatFindsNothingGetsTheNearestField(t *testing.T) {
	for path, want := range map[string]string{"value.cost.totl": "total", "value.Cost.total": "cost", "value.cost.vat": ""} {
		m, plan := mapperOf(spec.Route{Columns: from("n", path)})
		must(m.Map(recordOf(`- {"id":1,"cost":{"tax":1,"total":2}}`)))
		if got := plan.route.Unfound(); len(got) != 1 || got[0].Nearest != want {
			t.Errorf("%s: got %#v, want %q", path, got, want)
		}
	}
}

func TestACreatedTableHasTheKeyThatTheEventNames(t *testing.T) {
	creating := func(e spec.Envelope) spec.Route { return spec.Route{CreateTable: true, Envelope: e} }
	const insert = `{"database":"d","table":"t","type":"insert","data":{"ID":1}}`
	runAll(t, map[string]oneTable{
		"Maxwell": {creating(spec.Maxwell), "", list(`{"table":"t","pk.id":1} `+insert, `{"table":"t"} `+insert),
			list(`grow [{ID numeric}] [ID]`, "error set key_columns")},
		"Canal": {creating(spec.Canal), "", list(`{"x":1} {"type":"INSERT","pkNames":["b","a"],"data":[{"a":"1","b":"2"}]}`),
			list(`grow [{a text} {b text}] [b a]`)},
		"MongoDB": {creating(spec.Debezium), "", list(`{"id":"1"} {"op":"c","source":{"connector":"mongodb"},"after":"{\"id\":2,\"_id\":1}"}`),
			list(`grow [{id numeric} {_id numeric}] [_id]`)},
		"StringConverter": {creating(spec.Debezium), "", list(`Struct{id=1} {"op":"c","after":{"id":1}}`), list(`grow [{id numeric}] [id]`)},
	})
}
