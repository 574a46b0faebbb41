package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestARegistryThatIsDownOrEmptyIsWaitedForAndAnUnknownIDIsADeadLetter(t *testing.T) {
	t.Parallel()
	var registry registrytest.Registry
	registry.Down.Store(true)
	topic, url := stacktest.Topic(t, 1, nil), stacktest.Database(t)
	pool := stacktest.Pool(t, url)
	first, second := registrytest.Named("first"), registrytest.Named("second")
	stacktest.Produce(t, topic,
		stacktest.Message{Key: first.Key, Value: first.Value},
		stacktest.Message{Key: first.Key, Value: []byte("\x00\x00\x00\x03\xe7\x02a")},
		stacktest.Message{Key: first.Key, Value: first.Value[:5]},
		stacktest.Message{Key: second.Key, Value: second.Value})
	if _, err := pool.Exec(t.Context(), "create table t(id int primary key, name text, age int)"); err != nil {
		t.Fatal(err)
	}
	p := startSink(t, "run", "--until-caught-up", "--give-up-after", "5m", "-c", writeConfig(t, fmt.Sprintf(`
group: %s
kafka: {brokers: %q}
postgres: {url: %q}
schema_registry: {url: %q, username: sink, password: s3cret}
routes: [{topic: %[1]s, table: t, format: avro, mode: upsert}]
`, topic, stacktest.Brokers(t), url, registrytest.Serve(t, &registry))))
	p.WaitForLog("the schema registry is not available")
	registry.Empty.Store(true)
	registry.Down.Store(false)
	p.WaitForLog("may be loading or failing over")
	registry.Empty.Store(false)
	if code := p.Wait(); code != 4 || strings.Contains(p.Stderr(), "s3cret") {
		t.Fatalf("exit status %d, want 4 and no password in:\n%s", code, p.Stderr())
	}
	for query, want := range map[string][]string{
		"select * from t order by id": {"1 | a | NULL", "2 | b | 30"},
		"select length(value) from lockstep.dead_letters where record_offset <> 1": {"5"},
		"select error from lockstep.dead_letters where record_offset = 1":          {"the value is written with schema 999, which the registry does not know"},
	} {
		if got := stacktest.Rows(t, pool, query); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}
