package integration

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// zeroID is what a broker without topic ids reports, and earlier releases stored.
const zeroID = "AAAAAAAAAAAAAAAAAAAAAA"

// agingBroker is a load on a fake broker that can come back as another version
// of Kafka, with the same records.
type agingBroker struct {
	*load
	port    *stack.Port
	data    string
	cluster *kfake.Cluster
	config  string
}

// newOldBroker begins as Kafka 2.7, the last without topic ids.
func newOldBroker(t *testing.T) *agingBroker {
	t.Helper()
	l := &load{t: t, topic: "in", url: stacktest.Database(t)}
	l.pool = stacktest.Pool(t, l.url)
	l.rows(`create table t(arrival bigserial, id int, p int, o bigint)`)
	b := &agingBroker{load: l, port: stacktest.Port(t), data: t.TempDir()}
	b.config = writeConfig(t, fmt.Sprintf(`
group: g
kafka: {brokers: [%q], properties: {session.timeout.ms: 6000}}
postgres: {url: %q}
routes: [{topic: in, table: t, columns: {p: partition, o: offset}}]`, b.port.Addr(), l.url))
	b.restart(kfake.MaxVersions(kversion.V2_7_0()), kfake.SeedTopics(1, l.topic))
	t.Cleanup(func() { b.cluster.Close() })
	return b
}

func (b *agingBroker) restart(options ...kfake.Opt) {
	b.t.Helper()
	if b.cluster != nil {
		b.cluster.Close()
	}
	cluster, err := kfake.NewCluster(append(options, kfake.ClusterID("aging"), kfake.DataDir(b.data),
		kfake.Ports(int(netip.MustParseAddrPort(b.port.Addr()).Port())),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return b.port.Listen() }))...)
	if err != nil {
		b.t.Fatal(err)
	}
	b.cluster = cluster
}

func (b *agingBroker) produceOne() {
	b.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.port.Addr()))
	if err != nil {
		b.t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(b.t.Context(), &kgo.Record{Topic: b.topic, Value: fmt.Appendf(nil, `{"id":%d}`, b.produced)}).FirstErr(); err != nil {
		b.t.Fatal(err)
	}
	b.produced++
}

func (b *agingBroker) run(status int, output string, args ...string) *process {
	b.t.Helper()
	p := startSink(b.t, append(args, "-c", b.config)...)
	p.expect(status, output)
	return p
}

const storedID = `select topic_id from lockstep.offsets`

func TestABrokerWithoutTopicIDsContradictsNoStoredID(t *testing.T) {
	t.Parallel()
	b := newOldBroker(t)
	b.produceOne()
	b.run(0, "Caught up: 1 row", "run", "--until-caught-up")
	b.want(storedID, "NULL") // not '', which a member of an earlier release would never replace

	b.rows(`update lockstep.offsets set topic_id = 'known'`)
	b.produceOne()
	b.run(0, "Caught up: 1 row", "run", "--until-caught-up")
	b.want(storedID, "known")
	b.run(0, `lag 0`, "status")
	b.run(0, ``, "verify")
	b.run(0, `the log holds the stored offsets`, "check")
	file := writeConfig(t, b.run(0, `"topic_id": "known"`, "offsets", "export").Stdout())
	b.run(0, ``, "offsets", "import", "--from-file", file, "--yes")
	b.want(`select count(*) from lockstep.gaps`, "0")
	b.checkOnce()
}

func TestTheZeroIDOfAnEarlierReleaseIsNoOtherTopic(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	config := l.config("")
	l.produce(2)
	startSink(t, "run", "--until-caught-up", "-c", config).expect(0, "Caught up")
	id := l.rows(storedID)[0]
	forget := func() { l.rows(`update lockstep.offsets set topic_id = $1`, zeroID) }

	forget()
	startSink(t, "status", "-c", config).expect(0, `lag 0`)
	startSink(t, "verify", "-c", config).expect(0, ``)
	wantFindings(t, config, 0, "the log holds the stored offsets")
	export := startSink(t, "offsets", "export", "-c", config)
	if export.expect(0, `"next_offset": 2`); strings.Contains(export.Stdout(), "topic_id") {
		t.Errorf("the export has an id: %s", export.Stdout())
	}
	file := writeConfig(t, fmt.Sprintf(`{"offsets": [{"topic": %q, "partition": 0, "next_offset": 2, "topic_id": %q}]}`, l.topic, zeroID))
	startSink(t, "offsets", "import", "-c", config, "--from-file", file, "--yes").expect(0, ``)
	l.want(`select start_offset, (select count(*) from lockstep.gaps) from lockstep.offsets`, "0 | 0")

	forget()
	l.produce(1)
	startSink(t, "run", "--until-caught-up", "-c", config).expect(0, "Caught up: 1 row")
	l.want(storedID, id)
	l.checkOnce()
}

func TestARunningSinkAdoptsTheIDThatAnUpgradeGivesItsTopic(t *testing.T) {
	t.Parallel()
	b := newOldBroker(t)
	b.produceOne()
	sink := startSink(t, "run", "-c", b.config)
	b.awaitStored(1)
	b.restart()
	stacktest.Eventually(t, "the row has a real id", func() bool {
		id := b.rows(storedID)[0]
		return sink.Exited() || id != "NULL" && id != zeroID
	})
	if sink.Exited() {
		t.Fatal("the sink stopped")
	}
	b.produceOne()
	b.awaitStored(2)
	b.checkOnce()
	b.want(`select count(*) from lockstep.gaps`, "0")
}
