package config

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/defaults"
	"github.com/lockstep-sink/lockstep/sink"
)

// readEngine reads the keys that concern neither PostgreSQL nor a route.
func readEngine(top *section, c *sink.Config) {
	c.Group = readGroup(top.get("group"))
	c.StopOnBadRecord = top.get("on_bad_record").oneOf("dead_letter", "stop") == "stop"
	if limit := top.get("max_bad_in_a_row"); limit.isSet() {
		// To the engine 0 is the default, and a negative number is no limit.
		c.MaxBadInARow = cmp.Or(limit.integer(0, math.MaxInt32), -1)
	}
	c.Batch = readBatch(top.get("batch").section())

	kafka := top.get("kafka").section()
	c.Brokers = readBrokers(kafka.get("brokers"))
	c.StartFrom = readStart(kafka.get("start_from"))
	c.SkipGaps = kafka.get("on_gap").oneOf("stop", "skip") == "skip"
	c.Properties = kafka.get("properties").textMap(cluster.CheckProperty)
	c.Token = readTokenCommand(kafka.get("token_command"), c.Properties)
}

func readGroup(v value) string {
	group := v.required().name()
	if len(group) > 255 || !utf8.ValidString(group) || strings.ContainsFunc(group, unicode.IsControl) {
		v.fail("must be text of at most 255 bytes, with no control characters")
	}
	return group
}

func readBatch(s *section) sink.Batch {
	timeout := s.get("timeout")
	b := sink.Batch{
		MaxRecords: s.get("max_records").integer(1, 1<<30),
		MaxBytes:   s.get("max_bytes").size(1 << 30),
		TargetTime: s.get("target_time").duration(time.Millisecond),
		Timeout:    timeout.duration(time.Millisecond),
	}
	if wait := s.get("max_wait"); wait.isSet() {
		// To the engine 0 is the default, and a negative duration is no wait.
		b.MaxWait = cmp.Or(wait.duration(0), -1)
	}
	if b.Timeout != 0 && b.Timeout <= cmp.Or(b.TargetTime, defaults.TargetTime) {
		timeout.fail("must be longer than target_time")
	}
	return b
}

// readBrokers takes a list or a single value. Each may hold several addresses,
// since that is how a variable holds them.
func readBrokers(v value) []string {
	items := []value{v.required()}
	if v.is(yaml.SequenceNode) {
		items = v.list()
	}
	if len(items) == 0 {
		v.fail("needs at least one host:port")
	}
	var brokers []string
	for _, item := range items {
		text, ok := item.word()
		addresses := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		switch {
		case strings.Contains(text, "@"):
			item.fail("must be host:port; a user and password go in kafka.properties")
		case len(addresses) == 0 && (ok || v.isSet() && !item.isSet()):
			item.fail("needs at least one host:port")
		}
		brokers = append(brokers, addresses...)
	}
	return brokers
}

func readStart(v value) sink.Start {
	if v.is(yaml.MappingNode) {
		return sink.FromGroup(readGroup(v.section().get("group")))
	}
	text, ok := v.word()
	switch {
	case !ok, strings.EqualFold(text, "earliest"):
		return sink.Start{}
	case strings.EqualFold(text, "latest"):
		return sink.FromLatest()
	case strings.EqualFold(text, "none"):
		return sink.FromStored()
	}
	at, ok := ParseTime(text)
	if !ok {
		v.fail("must be earliest, latest, none, {group: NAME}, or a time from 1970 on, such as 2031-03-09T04:05:06Z")
	}
	return sink.FromTime(at)
}

// ParseTime reads an ISO 8601 date or time, in UTC if it names no zone, or the
// milliseconds that Kafka's own tools print.
func ParseTime(text string) (time.Time, bool) {
	// Any other number of digits is more likely an offset, or seconds.
	if ms, err := strconv.ParseUint(text, 10, 63); err == nil && len(text) == 13 && ms > 0 {
		return time.UnixMilli(int64(ms)).UTC(), true
	}
	text = strings.ReplaceAll(strings.Replace(strings.ToUpper(text), " ", "T", 1), " ", "")
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse(time.DateOnly+clock+zone, text); err == nil {
				return at.UTC(), at.Unix() >= 0
			}
		}
	}
	return time.Time{}, false
}
