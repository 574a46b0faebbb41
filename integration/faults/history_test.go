package faults

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

const ruleHistory rule = "a key's versions are not its records, each until the next"

// versions is the history of each account in each partition. A record's time is its offset.
var versions = target{
	schema: `CREATE TABLE versions (
			part integer, account integer, id bigint NOT NULL, valid_from timestamptz, valid_to timestamptz, PRIMARY KEY (part, account, valid_from)
		);
		CREATE INDEX ON versions (part, valid_to)`,
	tables: "versions",
	route:  "table: versions, mode: history, key_columns: [part, account], columns: {part: partition, valid_from: {from: offset, unit: s}}",
	rewind: `DELETE FROM versions USING saved_offsets s WHERE part = s.partition AND valid_from >= to_timestamp(s.next_offset);
		UPDATE versions SET valid_to = NULL FROM saved_offsets s WHERE part = s.partition AND valid_to >= to_timestamp(s.next_offset);`,
	check: func(ctx context.Context, s *snapshot) error {
		for _, partition := range s.partitions() {
			got, err := s.storedVersions(ctx, partition)
			if err != nil {
				return err
			}
			if want := s.loggedVersions(partition); !maps.Equal(got, want) {
				s.add(ruleHistory, "%d versions for %d records of partition %d are not as the log is from offset %d to %d",
					len(got), len(want), partition, s.from[partition], s.stored[partition])
			}
		}
		return nil
	},
}

// version is a row of versions, in offsets.
type version struct {
	account  int
	id       id
	from, to int64
}

const stillOpen = -1

// loggedVersions returns those that must be open, or must have ended from s.from on.
func (s *snapshot) loggedVersions(partition int32) map[version]bool {
	want, next := map[version]bool{}, map[int]int64{}
	complete := 0 // accounts with no earlier version that is wanted
	for _, e := range slices.Backward(s.applied(partition)) {
		to, ended := next[e.id.account()]
		if !ended {
			to = stillOpen
		}
		if e.id.bad() || ended && to < s.from[partition] {
			continue
		}
		want[version{e.id.account(), e.id, e.offset, to}], next[e.id.account()] = true, e.offset
		if e.offset < s.from[partition] {
			if complete++; complete == accounts {
				break
			}
		}
	}
	return want
}

func (s *snapshot) storedVersions(ctx context.Context, partition int32) (map[version]bool, error) {
	got := map[version]bool{}
	var v version
	rows, _ := s.tx.Query(ctx, `SELECT account, id, extract(epoch FROM valid_from)::bigint, coalesce(extract(epoch FROM valid_to)::bigint, $3)
		FROM versions WHERE part = $1 AND (valid_to IS NULL OR valid_to >= to_timestamp($2::bigint))`, partition, s.from[partition], stillOpen)
	_, err := pgx.ForEachRow(rows, []any{&v.account, &v.id, &v.from, &v.to}, func() error {
		got[v] = true
		return nil
	})
	return got, err
}
