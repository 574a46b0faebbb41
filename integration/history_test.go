package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// history is a topic of two partitions, and a table with no unique key. Records
// get rising ids and go to partition 1, so that a message which names it has
// not just named the first.
type history struct {
	t          *testing.T
	kafka      *stack.Kafka
	topic, url string
	pool       *pgxpool.Pool
	produced   int
}

func newHistory(t *testing.T, server *stack.Kafka, topicConfig map[string]string) *history {
	t.Helper()
	h := &history{t: t, kafka: server, url: stacktest.Database(t)}
	h.pool = stacktest.Pool(t, h.url)
	h.topic = "history_" + h.rows(`select current_database()`)[0]
	h.rows(`create table t(id int)`)
	h.must(server.CreateTopic(t.Context(), h.topic, 2, topicConfig))
	return h
}

func (h *history) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) rows(query string) []string {
	h.t.Helper()
	return stacktest.Rows(h.t, h.pool, query)
}

// next returns the next record. Ten keys take turns.
func (h *history) next() *kafka.Message {
	id := h.produced
	h.produced++
	return &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &h.topic, Partition: 1},
		Key:            fmt.Appendf(nil, "k%d", id%10), Value: fmt.Appendf(nil, `{"id":%d}`, id),
	}
}

func (h *history) produce(n int) {
	h.t.Helper()
	h.must(h.kafka.Produce(h.t.Context(), func(yield func(*kafka.Message) bool) {
		for i := 0; i < n && yield(h.next()); i++ {
		}
	}))
}

// transactions returns a function that sends so many records in a Kafka transaction.
func (h *history) transactions(records int) func(commit bool) {
	h.t.Helper()
	producer := stacktest.NewTransactor(h.t, h.kafka, h.topic, 1)
	return func(commit bool) {
		messages := make([]stacktest.Message, records)
		for i := range messages {
			m := h.next()
			messages[i] = stacktest.Message{Key: m.Key, Value: m.Value}
		}
		producer.Begin(messages...)
		producer.End(commit)
	}
}

func (h *history) awaitOffset(want int) {
	h.t.Helper()
	stacktest.Eventually(h.t, fmt.Sprint("the stored offset is ", want), func() bool {
		var next int
		_ = h.pool.QueryRow(h.t.Context(), `select next_offset from lockstep.offsets where partition = 1`).Scan(&next) // the schema comes later
		return next == want
	})
}

// config returns a file with the given keys under kafka.
func (h *history) config(brokers, keys string) string {
	return writeConfig(h.t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: [%[2]q], %[3]s}
postgres: {url: %[4]q}
routes: [{topic: %[1]s, table: t}]`, h.topic, brokers, keys, h.url))
}

func (h *history) onGap(policy string) string { return h.config(h.kafka.Brokers(), "on_gap: "+policy) }

func (h *history) start(config string) *process { return startSink(h.t, "run", "-c", config) }

// catchUp runs a sink to the end of the topic.
func (h *history) catchUp(config string) {
	h.t.Helper()
	if code := startSink(h.t, "run", "-c", config, "--until-caught-up").Wait(); code != 0 {
		h.t.Fatalf("exit status %d, want 0", code)
	}
}

// awaitLast waits until the running sink has stored the last record.
func (h *history) awaitLast(sink *process) {
	h.t.Helper()
	stacktest.Eventually(h.t, "the last record is stored", func() bool {
		return sink.Exited() || len(h.rows(fmt.Sprintf(`select 1 from t where id = %d`, h.produced-1))) > 0
	})
	if sink.Exited() {
		h.t.Fatalf("the sink exited with status %d", sink.Wait())
	}
}

// want compares the table with runs of ids, such as "0-9 20-29", and
// lockstep.gaps with the rows of partition 1.
func (h *history) want(ids string, gaps ...string) {
	h.t.Helper()
	runs := h.rows(`select min(id) || '-' || max(id) from (select id, id - row_number() over (order by id) run from t) ids
		group by run order by min(id)`)
	repeats := h.rows(`select id from t group by id having count(*) > 1`)
	if got := strings.Join(runs, " "); got != ids || len(repeats) > 0 {
		h.t.Errorf("the table has the ids %s, with %d repeated; want %s", got, len(repeats), ids)
	}
	got := h.rows(`select from_offset, to_offset, reason from lockstep.gaps where partition = 1 order by created_at`)
	if !slices.Equal(got, gaps) {
		h.t.Errorf("lockstep.gaps has %q, want %q", got, gaps)
	}
}
