package integration

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestAWrongPasswordIsNotBlamedOnTLS(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	server, err := url.Parse(l.url)
	if err != nil {
		t.Fatal(err)
	}
	server.User = url.UserPassword(server.User.Username(), "hunter2")
	config := func(sslmode string) string {
		server.RawQuery = "sslmode=" + sslmode
		l.url = server.String()
		return l.config("")
	}
	prefer := config("prefer")
	cause := regexp.MustCompile("database=\\w+`: [^;\n]*password authentication failed")
	for _, command := range []string{"check", "status --json", "offsets list"} {
		p := startSink(t, append(strings.Fields(command), "-c", prefer)...)
		p.Wait()
		if said := p.Stdout() + p.Stderr(); !cause.MatchString(said) || strings.Contains(said, "TLS") {
			t.Errorf("%s says: %s", command, said)
		}
	}
	running := startSink(t, "run", "-c", prefer)
	running.WaitForLog("password authentication failed")
	if strings.Contains(running.Stderr(), "TLS") {
		t.Errorf("run says: %s", running.Stderr())
	}

	p := startSink(t, "offsets", "list", "-c", config("require"))
	if p.expect(1, `^$`); !strings.Contains(p.Stderr(), "server refused TLS") {
		t.Errorf("under sslmode=require: %s", p.Stderr())
	}
}

// scriptedKafka returns a broker that has the topic t, of one partition.
func scriptedKafka(t *testing.T) *kfake.Cluster {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker
}

func TestAMemberThatMayNotJoinItsGroupIsNotReady(t *testing.T) {
	t.Parallel()
	broker := scriptedKafka(t)
	config := writeConfig(t, fmt.Sprintf(`
group: g
kafka: {brokers: [%q]}
postgres: {url: %q}
routes: [{topic: t, create_table: true}]
%s`, broker.ListenAddrs()[0], stacktest.Database(t), monitorOnAnyPort))
	refusal := broker.Fault(kfake.Fault{Group: "g", Err: kerr.GroupAuthorizationFailed, Count: -1})
	one, other := startMonitored(t, config), startMonitored(t, config)
	for _, m := range []monitored{one, other} {
		m.await("/readyz", `^503 not ready: waiting\n`, `the group: .*Group authorization failed.*Read on group "g"`)
	}
	one.await("/metrics", `lockstep_ready\S+ 0\n`, `lockstep_waits\S+"kafka"\} 1\n`)

	// One of the two gets no partition, and so no word that it has joined.
	refusal.Remove()
	stacktest.Eventually(t, "one member runs, and one stands by", func() bool {
		both := one.get("/readyz") + other.get("/readyz")
		return strings.Contains(both, "200 ready: running") && strings.Contains(both, "200 ready: standby")
	})
}
