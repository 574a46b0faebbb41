package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// Row is a partition's row in lockstep.offsets.
type Row struct {
	address.Position
	Log
	// Token is the current claim, or "".
	Token     string
	BadInARow int64
}

// Log names the log that an offset points into. A row that was written by hand
// has empty ids until it is claimed, and TopicID stays empty while the broker
// has none.
type Log struct{ ClusterID, TopicID string }

// knownTopicID is the topic id of the row o, or NULL if that is unknown.
//
// An unknown id is written as NULL, never as an empty text: a member of an earlier
// release replaces only NULL, and takes no batch until the row has its broker's id.
const knownTopicID = `nullif(nullif(o.topic_id, ''), '` + address.ZeroTopicID + `')`

// Rows are offset rows by partition.
type Rows map[address.Partition]Row

const rowColumns = `o.topic, o.partition, o.next_offset,
	coalesce(CASE WHEN o.epoch_offset = o.next_offset THEN o.leader_epoch END, -1),
	coalesce(o.cluster_id, ''), coalesce(` + knownTopicID + `, ''), coalesce(o.claim_token::text, ''), o.bad_in_a_row`

// wanted selects as o the group's rows ($1) for some partitions ($2, $3).
const wanted = `lockstep.offsets o JOIN unnest($2::text[], $3::int[]) w (topic, partition)
	ON o.consumer_group = $1 AND o.topic = w.topic AND o.partition = w.partition`

func (r Rows) scan(rows pgx.Rows) error {
	var p address.Partition
	var row Row
	into := []any{&p.Topic, &p.Number, &row.Offset, &row.Epoch, &row.ClusterID, &row.TopicID, &row.Token, &row.BadInARow}
	_, err := pgx.ForEachRow(rows, into, func() error {
		r[p] = row
		return nil
	})
	return err
}

// Read returns the group's rows for the topics, as last committed. It fails on
// a server that takes no writes, whose rows may be out of date.
func (g *Group) Read(ctx context.Context, topics []string) (Rows, error) {
	rows := Rows{}
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT lockstep.fail('` + pgerr.ReadOnly + `', 'the server is read-only') WHERE current_setting('transaction_read_only')::bool`)
		b.Queue(`SELECT `+rowColumns+` FROM lockstep.offsets o WHERE consumer_group = $1 AND topic = ANY($2::text[])`,
			g.name, topics).Query(rows.scan)
	})
	return rows, wrap("read the stored offsets", err)
}

// ReadSettled returns those of the partitions' rows that no transaction holds,
// so that no commit still in flight can change them. It does not wait for the
// others.
func (g *Group) ReadSettled(ctx context.Context, partitions []address.Partition) (Rows, error) {
	rows, k := Rows{}, keysOf(partitions)
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT `+rowColumns+` FROM `+wanted+` FOR UPDATE OF o SKIP LOCKED`, g.name, k.topics, k.numbers).Query(rows.scan)
	})
	return rows, wrap("read the stored offsets", err)
}

// Claim writes a fresh token into each partition's row, and returns the rows.
// It leaves out those that a transaction holds.
func (g *Group) Claim(ctx context.Context, logs map[address.Partition]Log) (Rows, error) {
	var k keys
	var clusters, topicIDs []string
	for p, log := range logs {
		k.add(p)
		clusters, topicIDs = append(clusters, log.ClusterID), append(topicIDs, log.TopicID)
	}
	rows := Rows{}
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`WITH free AS (SELECT o.topic, o.partition FROM `+wanted+` FOR UPDATE OF o SKIP LOCKED)
			UPDATE lockstep.offsets o
			SET claim_token = gen_random_uuid(), claimed_by = $6, claimed_at = now(),
				cluster_id = coalesce(o.cluster_id, c.cluster_id), topic_id = coalesce(`+knownTopicID+`, nullif(c.topic_id, ''))
			FROM free JOIN unnest($2::text[], $3::int[], $4::text[], $5::text[]) c (topic, partition, cluster_id, topic_id)
				USING (topic, partition)
			WHERE o.consumer_group = $1 AND o.topic = free.topic AND o.partition = free.partition
			RETURNING `+rowColumns, g.name, k.topics, k.numbers, clusters, topicIDs, g.owner).Query(rows.scan)
	})
	return rows, wrap("claim partitions", err)
}

// Evict ends the backends that hold the partitions' rows, if and only if they
// are in one of this group's transactions, and returns how many. No timeout of
// the server ends a client that froze in the middle of COPY.
func (g *Group) Evict(ctx context.Context, partitions []address.Partition) (int, error) {
	var ended int
	k := keysOf(partitions)
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT count(*) FILTER (WHERE pg_terminate_backend(a.pid)) FROM pg_stat_activity a
			WHERE a.application_name = $4 AND a.datname = current_database()
				AND a.backend_xid::text IN (SELECT o.xmax::text FROM `+wanted+`)`,
			g.name, k.topics, k.numbers, g.mark).QueryRow(func(row pgx.Row) error { return row.Scan(&ended) })
	})
	if pgerr.Code(err) == pgerr.Denied {
		err = fmt.Errorf("%w; members must share a role, or have pg_signal_backend", err)
	}
	return ended, wrap("end a stale owner's transaction", err)
}

// Seed is where a partition without a row begins.
type Seed struct {
	Partition address.Partition
	// First applies if the group has no row for the topic yet, and Later if
	// it has.
	First, Later int64
}

// Seed adds the rows that one topic lacks. If several members seed at once, all the rows
// come from the same member.
func (g *Group) Seed(ctx context.Context, log Log, seeds []Seed) error {
	var k keys
	var first, later []int64
	for _, s := range seeds {
		k.add(s.Partition)
		first, later = append(first, s.First), append(later, s.Later)
	}
	return wrap("store the first offsets", g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`INSERT INTO lockstep.offsets (consumer_group, topic, partition, next_offset, start_offset, cluster_id, topic_id)
			SELECT $1, s.topic, s.partition, at, at, $6, nullif($7, '')
			FROM unnest($2::text[], $3::int[], $4::bigint[], $5::bigint[]) s (topic, partition, first, later),
				LATERAL (SELECT CASE WHEN EXISTS (SELECT FROM lockstep.offsets o WHERE o.consumer_group = $1 AND o.topic = s.topic)
					THEN later ELSE first END) start (at)
			ORDER BY s.partition
			ON CONFLICT DO NOTHING`, g.name, k.topics, k.numbers, first, later, log.ClusterID, log.TopicID)
	}))
}

// Gap is a jump of a stored offset.
type Gap struct {
	Partition address.Partition
	From      Row
	To        int64
	TopicID   string // of the log that To points into
	Reason    string
}

// Skip moves a stored offset over a gap, records that in lockstep.gaps, and
// voids the claim. It reports false, and does nothing, if the row has changed
// or a transaction holds it.
func (g *Group) Skip(ctx context.Context, gap Gap) (bool, error) {
	var skipped bool
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`WITH moved AS (
				UPDATE lockstep.offsets
				SET next_offset = $6, topic_id = coalesce(nullif($7, ''), topic_id), leader_epoch = NULL, epoch_offset = NULL,
					claim_token = NULL, bad_in_a_row = 0, updated_at = now()
				WHERE (consumer_group, topic, partition) = (SELECT consumer_group, topic, partition FROM lockstep.offsets o
					WHERE consumer_group = $1 AND topic = $2 AND partition = $3 AND next_offset = $4 AND coalesce(`+knownTopicID+`, '') = $5
					FOR UPDATE SKIP LOCKED)
				RETURNING consumer_group, topic, partition)
			INSERT INTO lockstep.gaps (consumer_group, topic, partition, from_offset, to_offset, reason)
			SELECT consumer_group, topic, partition, $4, $6, $8 FROM moved RETURNING true`,
			g.name, gap.Partition.Topic, gap.Partition.Number, gap.From.Offset, gap.From.TopicID, gap.To, gap.TopicID, gap.Reason).
			Query(func(rows pgx.Rows) error {
				skipped = rows.Next()
				return rows.Err()
			})
	})
	return skipped, wrap("skip a gap", err)
}

func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %w", what, err)
}

// Lacking returns those of the partitions that have no row.
func (r Rows) Lacking(partitions []address.Partition) []address.Partition {
	return slices.DeleteFunc(slices.Clone(partitions), func(p address.Partition) bool {
		_, ok := r[p]
		return ok
	})
}
