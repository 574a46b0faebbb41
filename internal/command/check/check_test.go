package check

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
)

func statuses(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Status)
	}
	return strings.Join(all, " ")
}

func TestAFindingIsOneLineAndIsReportedOnce(t *testing.T) {
	r := &report{check: "postgres"}
	for range 2 {
		r.fail("mend it", "%v", errors.New("cannot connect:\n\tfirst host\n\tsecond host"))
	}
	if want := []Finding{{"postgres", Failed, "cannot connect: first host; second host", "mend it"}}; !slices.Equal(r.findings, want) {
		t.Errorf("got %q", r.findings)
	}
}

func TestChecksGoOnAfterAFailureAndEndAtASignal(t *testing.T) {
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	findings := runChecks(ctx, []namedCheck{
		{"first", func(_ context.Context, r *report) { r.fail("mend it", "broken") }},
		{"second", func(_ context.Context, r *report) { r.ok("fine"); signal() }},
		{"third", func(_ context.Context, r *report) { r.ok("fine") }},
	})
	if got := statuses(findings); got != "failed ok" {
		t.Errorf("got %q", got)
	}
}

func TestChecksThatNeedAServerWhichIsDownAreSkipped(t *testing.T) {
	c := &checker{config: &config.Config{}}
	findings := runChecks(t.Context(), []namedCheck{{"topics", c.checkTopics}, {"tables", c.checkTables}, {"offsets", c.checkOffsets}})
	if got := statuses(findings); got != "skipped skipped skipped" {
		t.Errorf("got %q", findings)
	}
}

func TestAGapFailsUnlessTheConfigSkipsIt(t *testing.T) {
	for skip, want := range map[bool]string{false: Failed, true: Warning} {
		c, r := &checker{config: &config.Config{Kafka: config.Kafka{SkipGaps: skip}}}, &report{}
		if c.gap(r, &resume.Stop{Problem: "a gap"}); statuses(r.findings) != want {
			t.Errorf("with SkipGaps %v: got %q", skip, r.findings)
		}
	}
}

func TestAPartitionAtItsLimitOfBadRecordsIsNamed(t *testing.T) {
	for _, c := range []struct {
		limit int
		bad   int64
		want  string
	}{{5, 4, ""}, {5, 5, Warning}, {0, 999, ""}, {0, 1000, Warning}, {-1, 5000, ""}} {
		r := &report{}
		(&checker{config: &config.Config{MaxBadInARow: c.limit}}).checkBadRun(r, address.Partition{Topic: "t"}, store.Row{BadInARow: c.bad})
		if statuses(r.findings) != c.want {
			t.Errorf("%+v: got %q", c, r.findings)
		}
	}
}

func TestStartFromNoneFailsOnlyForATopicWithNoOffsetAtAll(t *testing.T) {
	first, second := address.Partition{Topic: "t"}, address.Partition{Topic: "t", Number: 1}
	c := &checker{
		config: &config.Config{Kafka: config.Kafka{StartFrom: config.Start{StoredOnly: true}}},
		topics: map[string]cluster.Topic{"t": {Partitions: []address.Partition{first, second}}},
	}
	for want, rows := range map[string]store.Rows{Failed: {}, "": {first: {}}} {
		r := &report{}
		if c.checkStart(t.Context(), r, "t", rows, nil); statuses(r.findings) != want {
			t.Errorf("with %d rows: got %q", len(rows), r.findings)
		}
	}
}

func TestEachFailureOfKafkaHasItsRemedy(t *testing.T) {
	c := &checker{config: &config.Config{Kafka: config.Kafka{Brokers: []string{"given:1"}, TokenCommand: []string{"get"}}}}
	for want, err := range map[string]error{
		"check kafka.brokers":          cluster.ErrNoListener,
		"run kafka.token_command":      errors.New("cannot get a token"),
		"check sasl.mechanism":         kafka.NewError(kafka.ErrAuthentication, "given:1", false),
		"check ssl.ca.location":        kafka.NewError(kafka.ErrSsl, "given:1", false),
		"check that the port is Kafka": kafka.NewError(kafka.ErrTransport, "given:1", false),
		mendListeners:                  kafka.NewError(kafka.ErrResolve, "advertised:1", false),
	} {
		if got := c.kafkaRemedy(err); !strings.HasPrefix(got, want) {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}

func TestARouteNeedsOnlyThePrivilegesThatItsModeUses(t *testing.T) {
	for want, route := range map[string]spec.Route{
		"INSERT":                      {},
		"INSERT DELETE":               {OnTruncate: spec.ApplyTruncate},
		"SELECT INSERT":               {Mode: spec.InsertIgnore},
		"SELECT UPDATE DELETE":        {Mode: spec.Update},
		"SELECT INSERT UPDATE DELETE": {Mode: spec.Upsert},
		"SELECT INSERT UPDATE":        {Mode: spec.Upsert, OnDelete: spec.MarkDeleted, OnTruncate: spec.ApplyTruncate},
	} {
		if got := strings.Join(privilegesFor(route), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
