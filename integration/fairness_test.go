package integration

import (
	"fmt"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// The gate never opens and no batch times out, so the healthy topic's record can only get
// through beside the other's, which would fill the buffer many times over.
func TestATopicWhoseBatchesHangHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 16)
	l.runScript(`create table healthy(id int)`)
	open := l.shutGate("for each statement")
	l.produce(20_000)
	healthy := stacktest.Topic(t, 1, nil)
	p := startSink(t, "run", "-c", writeConfig(t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: %[2]q}
postgres: {url: %[3]q}
batch: {max_bytes: 256KiB, timeout: 5m}
routes: [{topic: %[1]s, table: t, columns: {p: partition, o: offset}}, {topic: %[4]s, table: healthy}]`,
		l.topic, stacktest.Brokers(t), l.url, healthy)))
	stacktest.Eventually(t, "batches hang", func() bool {
		return l.rows(`select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`)[0] == "t"
	})
	for id := range 3 {
		stacktest.Produce(t, healthy, stacktest.Message{Value: fmt.Appendf(nil, `{"id":%d}`, id)})
		l.awaitStored(id + 1)
	}
	l.want(`select (select count(*) from healthy), count(*) from t`, "3 | 0")

	// What was trimmed from the buffer to make room is fetched again.
	open()
	l.awaitStored(l.produced + 3)
	stopCleanly(t, p)
	l.checkOnce()
}
