package feeds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Hazard is something that stops no sink, but may leave a table other than its
// owner expects. Both texts begin in lower case.
type Hazard struct{ Problem, Remedy string }

// Hazards returns those of a group that reads some topics. partitions has each
// topic's count, or 0 if that is not known. A question that the database refuses
// hides only its own hazards: the others come with the error.
func Hazards(ctx context.Context, r *route.Router, group string, partitions map[string]int) ([]Hazard, error) {
	var targets []routing.TopicRoute
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		own, _ := r.Selection.WritableRoutesOf(topic) // a topic with an error fills nothing
		targets = append(targets, routing.WithChildren(own)...)
	}
	if len(targets) == 0 {
		return nil, nil
	}
	groups, groupsErr := otherGroups(ctx, store.NewGroup(r.Pool, group), targets)
	keys, keysErr := foreignKeys(ctx, r, targets)
	return slices.Concat(groups, keys, inexactTruncates(targets, partitions)), errors.Join(groupsErr, keysErr)
}

// otherGroups goes by the routes and not by the group's own feeds, so that it finds
// the other group before this one has written anything.
func otherGroups(ctx context.Context, group *store.Group, targets []routing.TopicRoute) (hazards []Hazard, err error) {
	byTopic, tables := map[string][]routing.TopicRoute{}, map[string]string{}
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

func foreignKeys(ctx context.Context, r *route.Router, targets []routing.TopicRoute) (hazards []Hazard, err error) {
	var names, topics []string
	for _, t := range targets {
		if name, err := spec.ParseName(t.Table); err == nil {
			names, topics = append(names, name.String()), append(topics, t.Topic)
		}
	}
	if len(names) < 2 || strings.EqualFold(r.Settings["session_replication_role"], "replica") {
		return nil, nil
	}
	tx, err := r.Begin(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables' foreign keys: %w", err)
	}
	defer tx.Rollback(ctx)
	keys, err := catalog.CrossingKeys(ctx, tx, names, topics)
	for _, key := range keys {
		hazards = append(hazards, Hazard{
			fmt.Sprintf("a foreign key leads from %s, which topic %q fills, to %s, which topic %q fills, "+
				"so a record that arrives before its parent becomes a dead letter", key.Child, key.ChildTopic, key.Parent, key.ParentTopic),
			"for a mirror, set postgres.settings to {session_replication_role: replica}, which turns off foreign keys and triggers",
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables' foreign keys: %w", err)
	}
	return hazards, nil
}

func inexactTruncates(targets []routing.TopicRoute, partitions map[string]int) (hazards []Hazard) {
	for _, t := range targets {
		if n := partitions[t.Topic]; t.OnTruncate == spec.ApplyTruncate && n > 1 {
			hazards = append(hazards, Hazard{
				fmt.Sprintf("topic %q has %d partitions, so on_truncate: apply is not exact for %s: "+
					"a row from before a truncate may stay, and one from after it may go", t.Topic, n, t.Table),
				"use a topic of one partition, or set on_truncate to stop and see to each truncate yourself",
			})
		}
	}
	return hazards
}
