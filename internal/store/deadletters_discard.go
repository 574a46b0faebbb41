package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// DiscardLetters removes dead letters and returns how many. The same statement
// writes a row in lockstep.gaps for each of their records.
func (g *Group) DiscardLetters(ctx context.Context, f LetterFilter) (int64, error) {
	var removed int64
	err := g.exchange(ctx, func(b *pgx.Batch) {
		// It locks in a replay's order, so that the two do not deadlock.
		b.Queue(`WITH locked AS (
				SELECT d.id FROM lockstep.dead_letters d WHERE `+letterSelected+`
				ORDER BY d.topic, d.partition, d.record_offset, d.id FOR UPDATE OF d),
			removed AS (
				DELETE FROM lockstep.dead_letters d USING locked WHERE d.id = locked.id
				RETURNING d.topic, d.partition, d.record_offset, d.record_time, `+letterRewound+` OR `+letterOfOldTopic+` AS rewound),
			noted AS (
				INSERT INTO lockstep.gaps (consumer_group, topic, partition, from_offset, to_offset, reason, rewound)
				SELECT $1, topic, partition, record_offset, record_offset + 1, 'discard', bool_and(rewound) FROM removed
				GROUP BY topic, partition, record_offset, record_time ORDER BY topic, partition, record_offset)
			SELECT count(*) FROM removed`, g.letterArgs(f)...).QueryRow(func(row pgx.Row) error { return row.Scan(&removed) })
	})
	return removed, wrap("discard dead letters", err)
}
