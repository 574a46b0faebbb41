package faults

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"
)

// target is a route, with its tables and the rules that they must keep.
type target struct {
	schema string // SQL that creates the tables
	tables string // their names, with commas
	route  string // the route's keys but topic, as in "table: t, mode: upsert"
	// rewind, for tables too large to copy, is SQL that takes them back to the table saved_offsets.
	rewind string
	// check adds to the snapshot's findings. It returns an error only if it could
	// not look.
	check func(context.Context, *snapshot) error
}

func (w *world) allTargets() []target { return append([]target{events}, w.targets...) }

// events keeps every row, so a duplicate stays to be seen. Its trigger adds the
// rows to sums: in key order, or, while pace holds a delay, slowly and in the
// order of the records, which invites deadlocks.
var events = target{
	schema: `
		CREATE TABLE events (
			seq     bigint GENERATED ALWAYS AS IDENTITY,
			part    integer NOT NULL,
			off     bigint  NOT NULL,
			id      bigint  NOT NULL,
			account integer NOT NULL,
			amount  bigint  NOT NULL CHECK (amount > 0)
		);
		CREATE INDEX ON events (part, off);
		CREATE TABLE sums (account integer PRIMARY KEY, records bigint NOT NULL, total bigint NOT NULL) WITH (fillfactor = 10);
		CREATE TABLE pace (delay interval NOT NULL);
		CREATE FUNCTION add_to_sums() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = public AS $$
		DECLARE
			pause interval := (SELECT delay FROM pace);
			e record;
		BEGIN
			FOR e IN SELECT account, count(*) records, sum(amount) total FROM added
				GROUP BY account ORDER BY CASE WHEN pause IS NULL THEN account ELSE min(seq) END
			LOOP
				INSERT INTO sums VALUES (e.account, e.records, e.total) ON CONFLICT (account)
					DO UPDATE SET records = sums.records + excluded.records, total = sums.total + excluded.total;
				PERFORM pg_sleep_for(pause);
			END LOOP;
			RETURN NULL;
		END $$;
		CREATE TRIGGER add_to_sums AFTER INSERT ON events REFERENCING NEW TABLE AS added
			FOR EACH STATEMENT EXECUTE FUNCTION add_to_sums()`,
	tables: "events, sums",
	route:  "table: events, columns: {seq: skip, part: partition, off: offset}",
	check: func(ctx context.Context, s *snapshot) error {
		for _, partition := range s.partitions() {
			effects, err := s.effects(ctx, partition)
			if err != nil {
				return err
			}
			s.checkEffects(partition, effects)
		}
		return s.checkSums(ctx, "sums")
	},
}

func (s *snapshot) effects(ctx context.Context, partition int32) ([]effect, error) {
	var effects []effect
	var offset, number, account, amount int64
	// The casts let a test change a column's type.
	rows, _ := s.tx.Query(ctx, `SELECT off::bigint, id::bigint, account::bigint, amount::bigint FROM events
		WHERE part = $1 AND off >= $2 ORDER BY seq`, partition, s.from[partition])
	if _, err := pgx.ForEachRow(rows, []any{&offset, &number, &account, &amount}, func() error {
		i := id(number)
		effects = append(effects, effect{entry: entry{offset, i}, intact: int(account) == i.account() && amount == i.amount()})
		return nil
	}); err != nil {
		return nil, err
	}
	var key, value []byte
	rows, _ = s.tx.Query(ctx, `SELECT record_offset, key, value FROM lockstep.dead_letters
		WHERE consumer_group = $1 AND topic = $2 AND partition = $3 AND record_offset >= $4`, s.group, s.topic, partition, s.from[partition])
	_, err := pgx.ForEachRow(rows, []any{&offset, &key, &value}, func() error {
		i := idOf(key)
		effects = append(effects, effect{entry: entry{offset, i}, dead: true, intact: bytes.Equal(value, i.value())})
		return nil
	})
	return effects, err
}

func (s *snapshot) checkSums(ctx context.Context, table string) error {
	type sum struct{ records, total int64 }
	var want, got [accounts]sum
	for _, partition := range s.partitions() {
		for _, e := range s.applied(partition) {
			if !e.id.bad() {
				want[e.id.account()].records++
				want[e.id.account()].total += e.id.amount()
			}
		}
	}
	var account int
	var row sum
	rows, _ := s.tx.Query(ctx, `SELECT account, records, total FROM `+table)
	if _, err := pgx.ForEachRow(rows, []any{&account, &row.records, &row.total}, func() error {
		if account < 0 || account >= accounts {
			s.add(ruleSums, "no record has the account %d", account)
		} else {
			got[account] = row
		}
		return nil
	}); err != nil {
		return err
	}
	for account := range accounts {
		if got[account] != want[account] {
			s.add(ruleSums, "%s: account %d has %+v, want %+v at the offsets %v", table, account, got[account], want[account], s.stored)
		}
	}
	return nil
}
