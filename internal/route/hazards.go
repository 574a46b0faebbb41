package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Hazard is something that stops no sink, but may leave a table other than its
// owner expects. Both parts begin in lower case.
type Hazard struct{ Problem, Remedy string }

// Hazards returns those of a group that reads some topics. partitions has each
// topic's count, or 0 if that is not known. A question that the database refuses
// hides only its own hazards: the others come with the error.
func (r *Router) Hazards(ctx context.Context, group string, partitions map[string]int) ([]Hazard, error) {
	var targets []config.Target
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		own, _ := r.topics.targetsOf(topic) // a topic with an error fills nothing
		targets = append(targets, own...)
	}
	if len(targets) == 0 {
		return nil, nil
	}
	groups, groupsErr := otherGroups(ctx, store.NewGroup(r.pool, group), targets)
	keys, keysErr := r.foreignKeys(ctx, targets)
	return slices.Concat(groups, keys, inexactTruncates(targets, partitions)), errors.Join(groupsErr, keysErr)
}

// otherGroups goes by the routes and not by the group's own feeds, so that it finds
// the other group before this one has written anything.
func otherGroups(ctx context.Context, group *store.Group, targets []config.Target) (hazards []Hazard, err error) {
	byTopic, tables := map[string][]config.Target{}, map[string]string{}
	for _, t := range targets {
		byTopic[t.Topic] = append(byTopic[t.Topic], t)
		if name, err := spec.ParseName(t.Table); err == nil {
			tables[name.String()] = ""
		}
	}
	others, err := group.OtherFeeds(ctx, slices.Collect(maps.Keys(byTopic)))
	if err != nil || len(others) == 0 {
		return nil, err
	}
	if err := group.Qualify(ctx, tables); err != nil {
		return nil, err
	}
	for _, feed := range others {
		if _, shared := origins(byTopic[feed.Topic], tables)[feed.Target]; shared {
			problem, remedy := resume.OtherGroup(feed)
			hazards = append(hazards, Hazard{problem, remedy})
		}
	}
	return hazards, nil
}

// crossingKeysSQL takes tables ($1) and the topics that fill them ($2). It returns
// each pair of a child and a parent, through any number of other tables, that two
// topics fill, with one such pair of topics. It takes no lock on them, and passes
// over those that do not exist.
const crossingKeysSQL = `
with recursive links as (` + linksSQL + `
), fed as (
	select name, topic, coalesce(pg_partition_root(to_regclass(name)), to_regclass(name))::oid oid
	from unnest($1::text[], $2::text[]) f (name, topic)
), reach (child, parent) as (
	select child, parent from links where child in (select oid from fed)
	union
	select reach.child, links.parent from reach join links on links.child = reach.parent
)
select distinct on (c.oid, p.oid) c.oid::regclass::text, c.topic, p.oid::regclass::text, p.topic
from reach join fed c on c.oid = child join fed p on p.oid = parent
where c.oid <> p.oid and c.topic <> p.topic
order by c.oid, p.oid, c.topic, p.topic`

func (r *Router) foreignKeys(ctx context.Context, targets []config.Target) (hazards []Hazard, err error) {
	var names, topics []string
	for _, t := range targets {
		if name, err := spec.ParseName(t.Table); err == nil {
			names, topics = append(names, name.String()), append(topics, t.Topic)
		}
	}
	if len(names) < 2 || strings.EqualFold(r.Settings["session_replication_role"], "replica") {
		return nil, nil
	}
	tx, err := r.begin(ctx, pgx.TxOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables' foreign keys: %w", err)
	}
	defer tx.Rollback(ctx)
	var child, childTopic, parent, parentTopic string
	rows, _ := tx.Query(ctx, crossingKeysSQL, names, topics) // ForEachRow returns its error
	_, err = pgx.ForEachRow(rows, []any{&child, &childTopic, &parent, &parentTopic}, func() error {
		hazards = append(hazards, Hazard{
			fmt.Sprintf("a foreign key leads from %s, which topic %q fills, to %s, which topic %q fills, "+
				"so a record that arrives before its parent becomes a dead letter", child, childTopic, parent, parentTopic),
			"for a mirror, set postgres.settings to {session_replication_role: replica}, which turns off foreign keys and triggers",
		})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables' foreign keys: %w", err)
	}
	return hazards, nil
}

func inexactTruncates(targets []config.Target, partitions map[string]int) (hazards []Hazard) {
	for _, t := range targets {
		if n := partitions[t.Topic]; t.OnTruncate == "apply" && n > 1 {
			hazards = append(hazards, Hazard{
				fmt.Sprintf("topic %q has %d partitions, so on_truncate: apply is not exact for %s: "+
					"a row from before a truncate may stay, and one from after it may go", t.Topic, n, t.Table),
				"use a topic of one partition, or set on_truncate to stop and see to each truncate yourself",
			})
		}
	}
	return hazards
}
