package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// OtherFeed says that another group fills a target from a topic.
type OtherFeed struct{ Group, Topic, Target string }

// OtherFeeds returns what other groups fill from the topics, in order, and nothing if
// the database has no lockstep.feeds yet. A group that has stopped still counts, since
// it cannot be told apart from one that will start again.
func (g *Group) OtherFeeds(ctx context.Context, topics []string) ([]OtherFeed, error) {
	var feeds []OtherFeed
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(overviewTimeout)
		b.Queue(`SELECT DISTINCT consumer_group, topic, target FROM lockstep.feeds
			WHERE consumer_group <> $1 AND topic = ANY($2::text[]) AND until_offset IS NULL
			ORDER BY topic, target, consumer_group`, g.name, topics).Query(func(rows pgx.Rows) (err error) {
			feeds, err = pgx.CollectRows(rows, pgx.RowToStructByPos[OtherFeed])
			return err
		})
	})
	if pgerr.NoTable(err) {
		return nil, nil
	}
	return feeds, wrap("read which tables other groups fill", err)
}
