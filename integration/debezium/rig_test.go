package debezium

import (
	"flag"
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

var (
	enabled = flag.Bool("debezium", false, "run Kafka Connect with Debezium")
	record  = flag.Bool("record", false, "write the recording in "+recording+" anew")
	seed    = flag.Uint64("seed", 1, "the seed of the random changes")
	changes = flag.Int("changes", 4000, "the number of random changes")
)

const recording = "../../internal/route/testdata/debezium/"

func TestMain(m *testing.M) { stacktest.Main(m) }

// forms are the connectors' settings beyond Debezium's defaults. A form's name
// is also that of its slot, its topics' prefix, its group and its target schema.
var forms = map[string]map[string]string{
	"with_schemas": {
		"interval.handling.mode": "string", // The default turns months into a number of microseconds.
	},
	"without_schemas": {
		"key.converter":                  "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"key.converter.schemas.enable":   "false",
		"value.converter.schemas.enable": "false",
		"interval.handling.mode":         "string",
		"decimal.handling.mode":          "string",
		"time.precision.mode":            "isostring",
	},
}

// partitions has the number for each table's topic. A truncate is in order only
// where there is one.
var partitions = map[string]int{"sample": 1, "refilled": 1, "moved": 1, "default_identity": 4, "full_identity": 4}

func tableTopic(form, table string) string { return form + ".public." + table }
func heartbeatTopic(form string) string    { return "__debezium-heartbeat." + form }
func messageTopic(form string) string      { return form + ".message" }

// rig is a broker and a database, which holds the source and the targets.
type rig struct {
	kafka *stack.Kafka
	url   string
	pool  *pgxpool.Pool
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	postgres := stacktest.LocalPostgres(t, stack.PostgresOptions{Settings: map[string]string{
		"wal_level": "logical", "max_wal_senders": "10", "max_replication_slots": "10",
	}})
	r := &rig{kafka: stacktest.LocalKafka(t, stack.KafkaOptions{}), url: postgres.URL(), pool: stacktest.Pool(t, postgres.URL())}
	r.exec(t, string(must(os.ReadFile(recording+"schema.sql"))))
	r.exec(t, "create publication dbz_publication for tables in schema public")
	for form := range forms {
		r.exec(t, "create schema "+form)
		check(t, r.kafka.CreateTopic(t.Context(), heartbeatTopic(form), 1, nil))
		check(t, r.kafka.CreateTopic(t.Context(), messageTopic(form), 1, nil))
		for table, n := range partitions {
			check(t, r.kafka.CreateTopic(t.Context(), tableTopic(form, table), n, nil))
			r.exec(t, "create table "+form+"."+table+" (like "+table+" including all)")
		}
	}
	return r
}

func (r *rig) exec(t *testing.T, sql string) {
	t.Helper()
	if _, err := r.pool.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%v, in:\n%s", err, sql)
	}
}

func (r *rig) script(t *testing.T, path string) {
	t.Helper()
	for paragraph := range strings.SplitSeq(string(must(os.ReadFile(path))), "\n\n") {
		r.exec(t, paragraph)
	}
}

func (r *rig) number(t *testing.T, query string, args ...any) (n int64) {
	t.Helper()
	check(t, r.pool.QueryRow(t.Context(), query, args...).Scan(&n))
	return n
}

// startWorker starts Kafka Connect with a folder of jars, until the test ends.
func (r *rig) startWorker(t *testing.T, plugin string) *stack.Connect {
	options := stack.ConnectOptions{Plugins: []string{plugin}, JVMFlags: []string{"-Xms256m", "-Xmx2g"}}
	worker, err := stack.StartConnect(t.Context(), r.kafka.Brokers(), options)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Kafka Connect:\n%s", worker.Log())
		}
		check(t, worker.Close())
	})
	return worker
}

// connect starts a connector for each form, and returns once their snapshots are over.
func (r *rig) connect(t *testing.T) {
	source := must(url.Parse(r.url))
	password, _ := source.User.Password()
	var connectors []map[string]string
	for form, settings := range forms {
		connector := map[string]string{
			"name": form, "slot.name": form, "topic.prefix": form,
			"connector.class":       "io.debezium.connector.postgresql.PostgresConnector",
			"plugin.name":           "pgoutput",
			"database.hostname":     source.Hostname(),
			"database.port":         source.Port(),
			"database.user":         source.User.Username(),
			"database.password":     password,
			"database.dbname":       "postgres",
			"schema.include.list":   "public",
			"skipped.operations":    "none", // The default leaves out truncates.
			"heartbeat.interval.ms": "500",
		}
		maps.Copy(connector, settings)
		connectors = append(connectors, connector)
	}
	worker := r.startWorker(t, must(stack.DebeziumJars(t.Context())))
	for _, connector := range connectors {
		check(t, worker.Add(t.Context(), connector))
	}
	stacktest.Eventually(t, "the connectors stream", func() bool {
		return r.number(t, "select count(*) from pg_stat_replication where state = 'streaming'") == int64(len(forms))
	})
}

// drain returns once every change so far is in Kafka. Debezium confirms a
// position only when the broker has acknowledged all events before it.
func (r *rig) drain(t *testing.T) {
	t.Helper()
	const mark = "select pg_logical_emit_message(true, 'test', 'mark')"
	position := stacktest.Rows(t, r.pool, mark)[0]
	r.exec(t, mark)
	stacktest.Eventually(t, "Debezium has sent every change", func() bool {
		return r.number(t, "select count(*) from pg_replication_slots where confirmed_flush_lsn >= $1::text::pg_lsn", position) == int64(len(forms))
	})
}
