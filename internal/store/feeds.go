package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Feed is a row of lockstep.feeds: one partition filling one target.
type Feed struct {
	Partition address.Partition
	// Target is a table's name with its schema, or the label of some SQL.
	Target string
	// Origin says how the topic's name led to the table. It is empty if the
	// config spelled the table out.
	Origin string
	// From is the offset since which the target has missed no record.
	From int64
	// Until is the first offset that it missed, or nil while it is being filled.
	Until *int64
}

const feedColumns = `topic, partition, target, origin, from_offset, until_offset`

func scanFeeds(into *[]Feed) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (f Feed, err error) {
			err = row.Scan(&f.Partition.Topic, &f.Partition.Number, &f.Target, &f.Origin, &f.From, &f.Until)
			return f, err
		})
		return err
	}
}

// queueQualify fills in the values of tables, whose keys are names as in SQL. A
// table that is missing gets the schema in which it would be created.
func queueQualify(b *pgx.Batch, tables map[string]string) {
	names := make([]string, 0, len(tables))
	for name := range tables {
		names = append(names, name)
	}
	b.Queue(`SELECT name, concat_ws('.',
			quote_ident(coalesce(part[cardinality(part) - 1],
				(SELECT nspname::text FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid
					WHERE c.oid = CASE WHEN cardinality(part) = 1 THEN to_regclass(name) END),
				current_schema()::text)),
			quote_ident(part[cardinality(part)]))
		FROM unnest($1::text[]) name, parse_ident(name) part`, names).Query(func(rows pgx.Rows) error {
		var name, qualified string
		_, err := pgx.ForEachRow(rows, []any{&name, &qualified}, func() error {
			tables[name] = qualified
			return nil
		})
		return err
	})
}

// Feeds returns all of the group's feeds, by topic, target and partition.
func (g *Group) Feeds(ctx context.Context) ([]Feed, error) {
	var feeds []Feed
	err := g.exchange(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT `+feedColumns+` FROM lockstep.feeds WHERE consumer_group = $1 ORDER BY topic, target, partition`, g.name).
			Query(scanFeeds(&feeds))
	})
	return feeds, wrap("read which tables the group fills", err)
}

// Qualify sets each value of tables to the target for its key, a name as in SQL.
func (g *Group) Qualify(ctx context.Context, tables map[string]string) error {
	return wrap("look up the tables' schemas", g.exchange(ctx, func(b *pgx.Batch) { queueQualify(b, tables) }))
}

// FeedsIn returns the partitions' feeds and does what [Group.Qualify] does, in
// one round trip of a batch's transaction.
func (g *Group) FeedsIn(ctx context.Context, tx pgx.Tx, partitions []address.Partition, tables map[string]string) ([]Feed, error) {
	var feeds []Feed
	var b pgx.Batch
	k := keysOf(partitions)
	queueQualify(&b, tables)
	b.Queue(`SELECT `+feedColumns+` FROM lockstep.feeds JOIN unnest($2::text[], $3::int[]) w (topic, partition) USING (topic, partition)
		WHERE consumer_group = $1`, g.name, k.topics, k.numbers).Query(scanFeeds(&feeds))
	err := tx.SendBatch(ctx, &b).Close()
	return feeds, wrap("read which tables the group fills", err)
}

// SetFeeds writes feeds. tx must hold their partitions' offset rows.
func (g *Group) SetFeeds(ctx context.Context, tx pgx.Tx, feeds []Feed) error {
	var b pgx.Batch
	for _, f := range feeds {
		b.Queue(`INSERT INTO lockstep.feeds (consumer_group, `+feedColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (consumer_group, topic, partition, target) DO UPDATE
			SET origin = excluded.origin, from_offset = excluded.from_offset, until_offset = excluded.until_offset, updated_at = now()`,
			g.name, f.Partition.Topic, f.Partition.Number, f.Target, f.Origin, f.From, f.Until)
	}
	return wrap("store which tables the group fills", tx.SendBatch(ctx, &b).Close())
}

// ReserveTable keeps a table for the topics of one origin. It returns a topic of
// another origin that was there first, or "". A topic that has filled the table
// before may go on. Of two transactions that ask at once, the second waits.
func (g *Group) ReserveTable(ctx context.Context, tx pgx.Tx, topic, target, origin string) (rival string, err error) {
	var b pgx.Batch
	b.Queue(`INSERT INTO lockstep.table_names (consumer_group, topic, target, origin) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		g.name, topic, target, origin)
	b.Queue(`UPDATE lockstep.table_names SET origin = $4 WHERE consumer_group = $1 AND topic = $2 AND target = $3 AND origin <> $4`,
		g.name, topic, target, origin)
	b.Queue(`SELECT topic FROM (
			SELECT topic FROM lockstep.table_names WHERE consumer_group = $1 AND target = $3 AND origin <> $4
			UNION ALL SELECT topic FROM lockstep.feeds WHERE consumer_group = $1 AND target = $3 AND origin = '') rivals
		WHERE NOT EXISTS (SELECT FROM lockstep.feeds WHERE consumer_group = $1 AND topic = $2 AND target = $3)
		LIMIT 1`, g.name, topic, target, origin).QueryRow(func(row pgx.Row) error {
		if err := row.Scan(&rival); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
	err = tx.SendBatch(ctx, &b).Close()
	return rival, wrap("reserve a table's name", err)
}
