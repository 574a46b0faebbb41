package integration

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// load is a topic of numbered records, and a table for them with no unique key,
// in which a repeated record would show.
type load struct {
	t          *testing.T
	topic, url string
	pool       *pgxpool.Pool
	partitions int
	produced   int
}

func newLoad(t *testing.T, partitions int) *load {
	t.Helper()
	l := &load{t: t, topic: stacktest.Topic(t, partitions, nil), url: stacktest.Database(t), partitions: partitions}
	l.pool = stacktest.Pool(t, l.url)
	l.rows(`create table t(arrival bigserial, id int, p int, o bigint)`)
	return l
}

func (l *load) rows(query string, args ...any) []string {
	l.t.Helper()
	return stacktest.Rows(l.t, l.pool, query, args...)
}

func (l *load) runScript(script string) {
	l.t.Helper()
	if _, err := l.pool.Exec(l.t.Context(), script); err != nil {
		l.t.Fatalf("%s: %v", script, err)
	}
}

func (l *load) want(query string, want ...string) {
	l.t.Helper()
	if got := l.rows(query); !slices.Equal(got, want) {
		l.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

// urlAs returns the database's URL for another role.
func (l *load) urlAs(role, password string) string {
	l.t.Helper()
	u, err := url.Parse(l.url)
	if err != nil {
		l.t.Fatal(err)
	}
	u.User = url.UserPassword(role, password)
	return u.String()
}

// shutGate holds each transaction that inserts into t in a trigger, until open is
// called. when is the trigger's FOR EACH and WHEN.
func (l *load) shutGate(when string) (open func()) {
	l.t.Helper()
	l.runScript(`create function gate() returns trigger language plpgsql as
			'begin set local lock_timeout = 0; perform pg_advisory_xact_lock_shared(1); return null; end';
		create trigger gate after insert on t ` + when + ` execute function gate()`)
	gate, err := l.pool.Begin(l.t.Context())
	if err != nil {
		l.t.Fatal(err)
	}
	open = func() { _ = gate.Rollback(l.t.Context()) }
	l.t.Cleanup(open)
	if _, err := gate.Exec(l.t.Context(), `select pg_advisory_xact_lock(1)`); err != nil {
		l.t.Fatal(err)
	}
	return open
}

func (l *load) produce(n int) {
	l.t.Helper()
	messages := make([]stacktest.Message, n)
	for i := range messages {
		id := l.produced + i
		messages[i] = stacktest.Message{Partition: int32(id % l.partitions), Value: fmt.Appendf(nil, `{"id":%d}`, id)}
	}
	stacktest.Produce(l.t, l.topic, messages...)
	l.produced += n
}

// config returns a file for the load's sink. Its group has the topic's name.
// properties go under kafka.properties, and more at the top level.
func (l *load) config(properties string, more ...string) string {
	l.t.Helper()
	return writeConfig(l.t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: [%[2]q], properties: {%[3]s}}
postgres: {url: %[4]q}
routes: [{topic: %[1]s, table: t, columns: {p: partition, o: offset}}]
%[5]s`, l.topic, stacktest.Brokers(l.t), properties, l.url, strings.Join(more, "\n")))
}

// stored is the sum of the stored offsets, or 0 before the schema is there.
func (l *load) stored() int {
	var n int
	_ = l.pool.QueryRow(l.t.Context(), `select coalesce(sum(next_offset), 0)::bigint from lockstep.offsets`).Scan(&n)
	return n
}

func (l *load) awaitStored(n int) {
	l.t.Helper()
	for stored := l.stored(); stored < n; { // the time limit is on progress, not on the whole load
		before := stored
		stacktest.Eventually(l.t, fmt.Sprintf("more than %d of %d records are stored", before, n), func() bool {
			stored = l.stored()
			return stored > before
		})
	}
}

// checkOnce fails unless each record has one row, in its partition's order.
func (l *load) checkOnce() {
	l.t.Helper()
	got := l.rows(`select count(*), count(distinct id), count(*) filter (where o <= previous),
			(select count(*) from lockstep.dead_letters)
		from (select id, o, lag(o) over (partition by p order by arrival) previous from t) rows`)
	if want := []string{fmt.Sprintf("%[1]d | %[1]d | 0 | 0", l.produced)}; !slices.Equal(got, want) {
		l.t.Errorf("rows, distinct records, rows out of order, dead letters: got %v, want %v", got, want)
	}
}

// patientBatches is for a transaction that the batch timeout must not be what ends.
const patientBatches = "batch: {timeout: 5m}"

// protocols are the properties for each way to rebalance, with short sessions.
var protocols = map[string]string{
	"eager":       "partition.assignment.strategy: range, session.timeout.ms: 4000",
	"cooperative": "session.timeout.ms: 4000",
	"consumer":    "group.protocol: consumer",
}
