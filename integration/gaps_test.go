package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/stack"
	"github.com/lockstep-sink/lockstep/internal/stack/stacktest"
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
	properties := *h.kafka.ClientConfig()
	properties["transactional.id"], properties["go.delivery.reports"] = h.topic, false
	producer, err := kafka.NewProducer(&properties)
	h.must(err)
	h.t.Cleanup(producer.Close)
	h.must(producer.InitTransactions(h.t.Context()))
	return func(commit bool) {
		h.must(producer.BeginTransaction())
		for range records {
			h.must(producer.Produce(h.next(), nil))
		}
		stacktest.Eventually(h.t, "the records are sent", func() bool { return producer.Flush(100) == 0 })
		if commit {
			h.must(producer.CommitTransaction(h.t.Context()))
		} else {
			h.must(producer.AbortTransaction(h.t.Context()))
		}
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

var namedCommand = regexp.MustCompile("`sink (offsets reset [^`]+)`")

// stops expects exit status 3 and the phrases, and returns the arguments of the
// command that the message names.
func (h *history) stops(sink *process, phrases ...string) []string {
	h.t.Helper()
	if code := sink.Wait(); code != 3 {
		h.t.Fatalf("exit status %d, want 3", code)
	}
	_, message, _ := strings.Cut(sink.Stderr(), "stopped to protect data")
	for _, phrase := range phrases {
		if !strings.Contains(message, phrase) {
			h.t.Errorf("the message lacks %q", phrase)
		}
	}
	command := namedCommand.FindStringSubmatch(message)
	if command == nil {
		h.t.Fatal("the message names no command")
	}
	return strings.Fields(command[1])
}

// mend runs a command that a message named, and then the sink.
func (h *history) mend(config string, command []string) {
	h.t.Helper()
	if code := startSink(h.t, append(command, "-c", config, "--yes")...).Wait(); code != 0 {
		h.t.Fatalf("%q: exit status %d, want 0", command, code)
	}
	h.catchUp(config)
}

// eachPolicy runs a test under both values of on_gap.
func eachPolicy(t *testing.T, name string, test func(h *history, config string, skip bool)) {
	for _, policy := range []string{"stop", "skip"} {
		t.Run(name+"/"+policy, func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, stacktest.SharedKafka(t), nil)
			test(h, h.onGap(policy), policy == "skip")
		})
	}
}

func TestRetentionPastTheStoredOffsetStopsTheSinkOrIsRecorded(t *testing.T) {
	t.Parallel()
	eachPolicy(t, "stopped", func(h *history, config string, skip bool) {
		h.produce(10)
		h.catchUp(config)
		h.produce(20)
		h.must(h.kafka.DeleteRecords(h.t.Context(), h.topic, 1, 25))
		if skip {
			h.catchUp(config)
			h.want("0-9 25-29", "10 | 25 | retention")
			return
		}
		command := h.stops(h.start(config), h.topic+"[1]", "offsets 10 to 24 were deleted")
		h.want("0-9")
		h.mend(config, command)
		h.want("0-9 25-29", "10 | 25 | reset")
	})

	// A partition that waits keeps a few records, which still go in.
	eachPolicy(t, "held", func(h *history, config string, skip bool) {
		sink := h.start(config)
		h.produce(10)
		h.awaitLast(sink)
		h.rows(`alter table t rename to away`)
		h.produce(10)
		sink.WaitForLog("waiting")
		h.produce(480)
		h.must(h.kafka.DeleteRecords(h.t.Context(), h.topic, 1, 400))
		h.rows(`alter table away rename to t`)
		if skip {
			h.awaitLast(sink)
		} else {
			sink.Wait()
		}
		var kept int
		h.must(h.pool.QueryRow(h.t.Context(), `select count(*) from t where id < 400`).Scan(&kept))
		if skip {
			h.want(fmt.Sprintf("0-%d 400-499", kept-1), fmt.Sprintf("%d | 400 | retention", kept))
			return
		}
		h.stops(sink, h.topic+"[1]", fmt.Sprintf("offsets %d to 399 were deleted", kept))
		h.want(fmt.Sprintf("0-%d", kept-1))
	})
}

func TestARecreatedTopicStopsTheSinkOrIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"running", "stopped"} {
		for name, length := range map[string]int{"shorter": 5, "longer": 50} {
			eachPolicy(t, state+"/"+name, func(h *history, config string, skip bool) {
				h.produce(20)
				var sink *process
				if state == "stopped" {
					h.catchUp(config)
				} else {
					sink = h.start(config)
					h.awaitLast(sink)
					// Frozen, it does not see the topic missing or empty, only replaced.
					sink.Signal(syscall.SIGSTOP)
				}
				h.must(h.kafka.DeleteTopic(h.t.Context(), h.topic))
				h.must(h.kafka.CreateTopic(h.t.Context(), h.topic, 2, nil))
				h.produce(length)
				if state == "stopped" {
					sink = h.start(config)
				}
				sink.Signal(syscall.SIGCONT)

				all := fmt.Sprintf("0-%d", h.produced-1)
				if skip {
					h.awaitLast(sink)
					h.want(all, "20 | 0 | topic_recreated")
					return
				}
				command := h.stops(sink, h.topic+"[", "deleted and re-created", "offsets 0 to ")
				h.want("0-19")
				if name == "longer" {
					h.mend(config, command)
					h.want(all, "20 | 0 | reset")
				}
			})
		}
	}
}

func TestARunningSinkWaitsForADeletedTopicAndSkipsToItsSuccessor(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	sink := h.start(h.onGap("skip"))
	h.produce(20)
	h.awaitLast(sink)
	h.must(h.kafka.DeleteTopic(t.Context(), h.topic))
	sink.WaitForLog("does not exist")
	h.must(h.kafka.CreateTopic(t.Context(), h.topic, 3, nil))
	h.produce(30)
	h.awaitLast(sink)
	h.want("0-49", "20 | 0 | topic_recreated")
}

func TestALogThatIsNotTheStoredOneStopsTheSinkEvenUnderSkip(t *testing.T) {
	t.Parallel()
	server := stacktest.LocalKafka(t, stack.KafkaOptions{})

	t.Run("another cluster", func(t *testing.T) {
		t.Parallel() // which runs it after the crash below
		h := newHistory(t, stacktest.SharedKafka(t), nil)
		h.produce(20)
		h.catchUp(h.onGap("skip"))
		h.kafka = server
		h.must(server.CreateTopic(t.Context(), h.topic, 2, nil))
		h.produce(30)
		config := h.onGap("skip")
		command := h.stops(h.start(config), h.topic+"[", "another cluster")
		h.want("0-19")
		h.mend(config, command)
		h.want("0-49", "20 | 0 | reset")
	})

	// Each log has 30 records stored, loses the last 20, and gets some new ones.
	// One crash of the broker serves all.
	type truncation struct {
		*history
		running bool
		regrown int
		cut     func() error
		sink    *process
	}
	cases := map[string]*truncation{
		"shorter, stopped":      {},
		"partly grown, running": {regrown: 5, running: true},
		"grown past, stopped":   {regrown: 40},
		"grown past, running":   {regrown: 40, running: true},
	}
	for _, c := range cases {
		c.history = newHistory(t, server, nil)
		c.sink = c.start(c.onGap("skip"))
		c.produce(10)
		var err error
		c.cut, err = server.MarkLog(c.topic, 1)
		c.must(err)
		c.produce(20)
	}
	for _, c := range cases {
		if c.awaitLast(c.sink); c.running {
			c.sink.Signal(syscall.SIGSTOP) // until the log has grown
		} else {
			stopCleanly(t, c.sink)
		}
	}
	if err := server.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		c.must(c.cut())
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		c.must(server.AwaitLeaders(t.Context(), c.topic, 2))
		if c.produce(c.regrown); !c.running {
			c.sink = c.start(c.onGap("skip"))
		}
		c.sink.Signal(syscall.SIGCONT)
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.t = t
			command := c.stops(c.sink, c.topic+"[1]", "truncated", "offsets 10 to 29")
			c.want("0-29")
			c.mend(c.onGap("skip"), command)
			c.want(fmt.Sprintf("0-%d", c.produced-1), "30 | 10 | reset")
		})
	}
}

func TestAnOffsetPastTheEndStopsTheSinkEvenWithoutAnEpoch(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	config := h.onGap("skip")
	h.produce(10)
	h.catchUp(config)
	h.rows(`update lockstep.offsets set next_offset = 15 where partition = 1`)
	h.stops(h.start(config), h.topic+"[1]", "truncated", "offsets 10 to 14", "--to 10")
}

func TestCompactionIsNoGap(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), map[string]string{
		"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0",
	})
	config := h.onGap("stop")
	produceKeyed := func(key string) {
		m := h.next()
		m.Key = []byte(key)
		h.must(h.kafka.Produce(t.Context(), slices.Values([]*kafka.Message{m})))
	}
	// Unlike Kafka, kfake moves the log's start up to the first batch that its cleaner
	// keeps, as retention would. A record that stays holds the start at 0.
	produceKeyed("first")
	h.produce(14)
	h.catchUp(config)
	h.produce(85)

	// The cleaner leaves the newest segment alone, so a record of another key begins one.
	produceKeyed("last")
	topic := kafka.TopicPartition{Topic: &h.topic, Partition: 1, Offset: 1}
	stacktest.Eventually(t, "the cleaner has left one record of each key", func() bool {
		properties := *h.kafka.ClientConfig()
		properties["group.id"], properties["enable.auto.commit"], properties["fetch.wait.max.ms"] = "reader", false, 10
		reader, err := kafka.NewConsumer(&properties)
		h.must(err)
		defer reader.Close()
		h.must(reader.Assign([]kafka.TopicPartition{topic}))
		first, ok := reader.Poll(5000).(*kafka.Message)
		return ok && first.TopicPartition.Offset == 90
	})
	h.catchUp(config)
	h.want("0-14 90-100")
}

func TestTransactionMarkersAreNoGapEvenOnceRetentionHasTakenThem(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	transaction := h.transactions(5)
	config := h.onGap("stop")
	sink := h.start(config)
	for _, commit := range []bool{true, false, true, false} {
		transaction(commit)
	}
	const end = 4 * (5 + 1)
	h.awaitOffset(end)
	stopCleanly(t, sink)
	h.must(h.kafka.DeleteRecords(t.Context(), h.topic, 1, end))
	transaction(true)
	stacktest.Eventually(t, "the last transaction is stored", func() bool { // its marker follows the commit's answer
		h.catchUp(config)
		return len(h.rows(`select 1 from t where id = 24`)) > 0
	})
	h.want("0-4 10-14 20-24")
}
