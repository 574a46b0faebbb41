package monitor

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/lockstep-sink/lockstep/sink"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lockstep_"+name, help, labels, nil)
}

var (
	buildInfo = describe("build_info", "Always 1, with the sink's version as a label.", "version")
	isReady   = describe("ready", "1 if /readyz says that the sink is ready, and otherwise 0.")
	waitCount = describe("waits", "What cannot go on at the moment, by kind. The log and the page say why.", "kind")

	recordsTotal     = describe("records_total", "Records committed, with dead letters and those passed over.")
	rowsTotal        = describe("rows_total", "Rows written or deleted.")
	deadLettersTotal = describe("dead_letters_total", "Records that became dead letters.")
	passedOverTotal  = describe("passed_over_total", "Records that gave no row by design, and rows that their mode left without effect.")
	unknownTotal     = describe("unknown_fields_total", "Fields of committed records that filled no column.")

	batchDuration = describe("batch_duration_seconds", "Time of the transactions that moved a stored offset.")
	lastCommit    = describe("last_commit_timestamp_seconds", "When this process last moved a stored offset, or 0.")
	buffered      = describe("buffered_records", "Records that are read and not yet committed.")

	assigned   = describe("assigned_partitions", "Partitions that are assigned to this process.")
	nextOffset = describe("next_offset", "The stored offset of an assigned partition: the next one to read.", "topic", "partition")
	lagOffsets = describe("lag_offsets", "Offsets from the stored one to the end of an assigned partition.", "topic", "partition")
)

// waitKinds are reported at 0 too, so that a rule finds its series.
var waitKinds = []sink.WaitKind{
	sink.WaitStart, sink.WaitPostgres, sink.WaitKafka, sink.WaitToken, sink.WaitWriters, sink.WaitClaims, sink.WaitTopic, sink.WaitPartition,
}

func (s *Server) metrics(status func() sink.Status) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	prometheus.WrapRegistererWith(prometheus.Labels{"group": labelValue(s.Group)}, registry).MustRegister(collector{s, status})
	return registry
}

// labelValue returns text as the client library takes it without a panic.
func labelValue(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// collector makes all the metrics of a scrape from one status. So they agree with each
// other, and a partition's metrics disappear when it is revoked.
type collector struct {
	*Server
	status func() sink.Status
}

// Describe sends nothing, since the partitions' metrics come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	counter := func(d *prometheus.Desc, n int64) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n))
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	status, counts := c.status(), c.Router.Counts()

	gauge(buildInfo, 1, labelValue(c.Version))
	var ready, committedAt float64
	if c.stateOf(status).ready() {
		ready = 1
	}
	gauge(isReady, ready)
	waits := map[sink.WaitKind]float64{}
	for _, wait := range status.Waits {
		waits[wait.Kind]++
	}
	for _, kind := range waitKinds {
		gauge(waitCount, waits[kind], string(kind))
	}

	counter(recordsTotal, status.Records)
	counter(rowsTotal, counts.Rows)
	counter(deadLettersTotal, status.DeadLetters)
	counter(passedOverTotal, counts.PassedOver)
	counter(unknownTotal, c.Router.UnknownFields())
	out <- prometheus.MustNewConstSummary(batchDuration, uint64(status.Batches), status.BatchTime.Seconds(), nil)
	if !status.LastCommit.IsZero() {
		committedAt = float64(status.LastCommit.UnixMilli()) / 1000
	}
	gauge(lastCommit, committedAt)

	var records int
	for _, p := range status.Partitions {
		records += p.Buffered
		topic, number := labelValue(p.Topic), strconv.Itoa(int(p.Partition))
		if p.NextOffset >= 0 {
			gauge(nextOffset, float64(p.NextOffset), topic, number)
		}
		if lag, known := c.ends.lag(p); known {
			gauge(lagOffsets, float64(lag), topic, number)
		}
	}
	gauge(buffered, float64(records))
	gauge(assigned, float64(len(status.Partitions)))
}
