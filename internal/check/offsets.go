package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

const (
	// maxCompared bounds the partitions whose history is compared with the log's,
	// since each takes a consumer of its own.
	maxCompared = 64
	// defaultMaxBad is the engine's default for max_bad_in_a_row.
	defaultMaxBad = 1000
)

// checkOffsets comes to the verdicts of the engine's keeper, without storing a
// first offset or skipping a gap.
func (c *checker) checkOffsets(ctx context.Context, r *report) {
	if len(c.topics) == 0 || c.user == "" || c.readOnly {
		r.skip("needs a topic that can be read, and a PostgreSQL that takes writes")
		return
	}
	rows := store.Rows{}
	var migrated bool
	err := c.pool.QueryRow(ctx, `select exists (select from pg_catalog.pg_tables where schemaname = 'lockstep' and tablename = 'offsets')`).Scan(&migrated)
	if err == nil && migrated {
		rows, err = store.NewGroup(c.pool, c.config.Sink.Group).Read(ctx, c.topicNames())
	}
	if store.Code(err) == codeDenied {
		r.skip("needs the grants on the schema lockstep")
		return
	} else if err != nil {
		r.broke(err)
		return
	}
	var all, intact []address.Partition
	for _, name := range c.topicNames() {
		all = append(all, c.topics[name].Partitions...)
	}
	// After the rows, so that none of them is ahead of its bounds but by a truncation.
	bounds, err := c.kafka.Bounds(ctx, all)
	if err != nil {
		r.broke(err)
	}
	for _, id := range address.Sorted(maps.Keys(rows)) {
		if b, answered := bounds[id]; (answered || err == nil) && c.checkRow(r, id, rows[id], b, answered) {
			intact = append(intact, id)
		}
	}
	c.compareHistory(ctx, r, intact, rows, bounds)
	for _, name := range c.topicNames() {
		c.checkStart(ctx, r, name, rows, bounds)
	}
	switch {
	case len(r.findings) > 0:
	case len(rows) == 0:
		r.ok("none is stored yet, so the group begins at start_from")
	default:
		r.ok("the log holds the stored offsets of %s", english.Plural(len(rows), "partition", ""))
	}
}

// checkRow reports whether a stored offset is within its log. exists is false for
// a partition that the topic does not have.
func (c *checker) checkRow(r *report, id address.Partition, row store.Row, b cluster.Bounds, exists bool) bool {
	restart := fmt.Sprintf("sink offsets reset --topic %s --to earliest", id.Topic)
	switch {
	case row.ClusterID != "" && row.ClusterID != *c.clusterID:
		r.fail("mend kafka.brokers, take another group, or with this config run "+restart,
			"the offsets of topic %q were stored for the Kafka cluster %s, and the brokers are of another cluster", id.Topic, row.ClusterID)
	case !exists:
	case row.TopicID != "" && row.TopicID != c.topics[id.Topic].ID:
		c.gap(r, "to read the new topic from its start, with this config run "+restart, "topic %q was deleted and re-created since its offsets were stored", id.Topic)
	case row.Offset < b.Earliest:
		c.gap(r, "to go on without them, "+resetTo(id, "earliest"), "%s: offsets %d to %d were deleted from Kafka before they were stored", id, row.Offset, b.Earliest-1)
	default:
		if limit := cmp.Or(c.config.Sink.MaxBadInARow, defaultMaxBad); limit > 0 && row.BadInARow >= int64(limit) {
			r.warn(fmt.Sprintf("see why with sink preview --topic %s --partition %d --offset %d", id.Topic, id.Number, row.Offset),
				"%s: the last %d records became dead letters, so it waits at the next bad one", id, row.BadInARow)
		}
		return true
	}
	return false
}

// gap reports what on_gap: skip would go past.
func (c *checker) gap(r *report, remedy, format string, args ...any) {
	if c.config.Sink.SkipGaps {
		r.warn("none is needed: under on_gap: skip the sink goes on from the earliest record", format, args...)
	} else {
		r.fail(remedy, format, args...)
	}
}

func resetTo(id address.Partition, to string) string {
	return fmt.Sprintf("with this config run sink offsets reset --topic %s --partition %d --to %s", id.Topic, id.Number, to)
}

// compareHistory finds the logs that were truncated, which may have grown again.
func (c *checker) compareHistory(ctx context.Context, r *report, ids []address.Partition, rows store.Rows, bounds map[address.Partition]cluster.Bounds) {
	ends, failures := make([]int64, len(ids)), make([]error, len(ids))
	var probes errgroup.Group
	probes.SetLimit(8)
	compared := 0
	for i, id := range ids {
		if ends[i] = rows[id].Offset; rows[id].KnownEpoch() == nil {
			continue
		}
		if compared++; compared <= maxCompared {
			probes.Go(func() error {
				ends[i], failures[i] = c.kafka.Divergence(ctx, id, rows[id].Position)
				return nil
			})
		}
	}
	_ = probes.Wait() // failures has the errors
	for i, id := range ids {
		stored, b := rows[id].Offset, bounds[id]
		if failures[i] != nil {
			ends[i] = stored
			r.warn("check again", "%v", failures[i])
		}
		if end := min(ends[i], b.High); end < stored {
			r.fail("see to their rows, then "+resetTo(id, fmt.Sprint(max(end, b.Earliest))),
				"%s: the log was truncated: the records at offsets %d to %d are stored, but Kafka no longer has them", id, end, stored-1)
		}
	}
	if compared > maxCompared {
		r.skip("the search for a log that was truncated and has grown again covers only %d of %d partitions", maxCompared, compared)
	}
}

// checkStart is for the partitions of a topic that have no stored offset.
func (c *checker) checkStart(ctx context.Context, r *report, topic string, rows store.Rows, bounds map[address.Partition]cluster.Bounds) {
	partitions, cfg := c.topics[topic].Partitions, &c.config.Sink
	missing := rows.Lacking(partitions)
	if len(missing) == 0 {
		return
	}
	if c.groupOK {
		copies, err := c.kafka.Committed(ctx, cfg.Group, missing)
		const lost = "group %q has read topic %q before, but the database has lost its offsets"
		switch marked := slices.ContainsFunc(missing, func(id address.Partition) bool { return copies[id].Marked }); {
		case err != nil:
			r.broke(err)
		case marked && cfg.StartFrom == sink.Start{}:
			r.warn("it is read again from its start: if the tables are not empty, restore lockstep.offsets together with them", lost, cfg.Group, topic)
		case marked:
			r.fail("restore lockstep.offsets together with the tables, or set start_from to earliest to fill empty tables again", lost, cfg.Group, topic)
			return
		}
	}
	// New partitions, and topics that appear later under a pattern, begin at their start.
	if len(missing) < len(partitions) || c.appearedLater(ctx, topic) {
		return
	}
	if cfg.StartFrom == sink.FromStored() {
		r.fail("check the group and the database, or choose another start_from",
			"the database has no offsets of group %q for topic %q, and start_from is none", cfg.Group, topic)
	} else if c.config.StartGroup != "" {
		c.checkStartGroup(ctx, r, partitions, bounds)
	}
}

func (c *checker) checkStartGroup(ctx context.Context, r *report, ids []address.Partition, bounds map[address.Partition]cluster.Bounds) {
	group := c.config.StartGroup
	committed, err := c.kafka.Committed(ctx, group, ids)
	switch {
	case cluster.Forbidden(err):
		r.fail("add the ACL: kafka-acls.sh --add --allow-principal User:NAME --operation Describe --group "+group,
			"the client may not describe the group %q that start_from names", group)
	case err != nil:
		r.broke(err)
	case len(committed) == 0 && slices.ContainsFunc(ids, func(id address.Partition) bool { return bounds[id].High > bounds[id].Earliest }):
		r.fail("check its name, or choose another start_from", "start_from names the group %q, which has no offsets in Kafka for topic %q", group, ids[0].Topic)
	}
	for _, id := range address.Sorted(maps.Keys(committed)) {
		const outside = "%s: the offset %d of the group that start_from names is outside the log, which is from %d to %d"
		b, answered := bounds[id]
		if at := committed[id].Offset; at < b.Earliest {
			c.gap(r, "choose another start_from, or set on_gap to skip", outside, id, at, b.Earliest, b.High)
		} else if answered && at > b.High {
			r.fail("choose another start_from", outside, id, at, b.Earliest, b.High)
		}
	}
}

// appearedLater reports whether the group has run with each pattern that matches
// the topic, and the topic was not there.
func (c *checker) appearedLater(ctx context.Context, topic string) bool {
	if !slices.Contains(c.matched, topic) {
		return false
	}
	return !slices.ContainsFunc(c.config.Sink.TopicPatterns, func(p sink.TopicPattern) bool {
		if pattern, err := cluster.NewPattern(p.Regexp, p.Exclude); err != nil || pattern.Match(topic) == nil {
			return false
		}
		var first bool
		err := c.pool.QueryRow(ctx, `select $3::text = any (first_topics) from lockstep.patterns where consumer_group = $1 and pattern = $2`,
			c.config.Sink.Group, p.Regexp, topic).Scan(&first)
		return err != nil || first // with no row or no table, the first run is yet to come
	})
}
