package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// FirstMatches returns the topics that the pattern matched when the group first
// ran with it. If that is now, it stores matches as those.
func (g *Group) FirstMatches(ctx context.Context, pattern string, matches []string) ([]string, error) {
	var first []string
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`INSERT INTO lockstep.patterns (consumer_group, digest, pattern, first_topics)
			VALUES ($1, sha256(convert_to($2::text, 'UTF8')), $2, coalesce($3::text[], '{}'))
			ON CONFLICT DO NOTHING`, g.name, pattern, matches)
		b.Queue(`SELECT first_topics FROM lockstep.patterns WHERE consumer_group = $1 AND pattern = $2`, g.name, pattern).
			QueryRow(func(row pgx.Row) error { return row.Scan(&first) })
	})
	return first, wrap("store the topics of a pattern", err)
}
