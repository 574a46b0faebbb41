package faults

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

const ruleChildren rule = "a parent and its children are not its key's latest record"

// carts are as latest, with a child that has a row for each of the record's items.
var carts = target{
	schema: `CREATE TABLE carts (part integer, account integer, id bigint NOT NULL, PRIMARY KEY (part, account)) WITH (fillfactor = 10);
		CREATE TABLE cart_items (
			part integer, account integer, item integer, id bigint NOT NULL,
			PRIMARY KEY (part, account, item), FOREIGN KEY (part, account) REFERENCES carts ON DELETE CASCADE
		) WITH (fillfactor = 10)`,
	tables: "carts, cart_items",
	route:  "table: carts, mode: upsert, columns: {part: partition}, children: [{table: cart_items, split: value.items, columns: {item: item, id: value.id}}]",
	check: func(ctx context.Context, s *snapshot) error {
		type key struct {
			partition     int32
			account, item int // item 0 is the cart itself
		}
		want, got := map[key]id{}, map[key]id{}
		for _, partition := range s.partitions() {
			found := 0
			for _, e := range slices.Backward(s.applied(partition)) {
				if _, newer := want[key{partition, e.id.account(), 0}]; newer || e.id.bad() {
					continue
				}
				for item := range e.id.items() + 1 {
					want[key{partition, e.id.account(), item}] = e.id
				}
				if found++; found == accounts {
					break
				}
			}
		}
		var k key
		var i id
		rows, _ := s.tx.Query(ctx, `SELECT part, account, 0, id FROM carts UNION ALL SELECT part, account, item, id FROM cart_items`)
		_, err := pgx.ForEachRow(rows, []any{&k.partition, &k.account, &k.item, &i}, func() error {
			got[k] = i
			return nil
		})
		if err == nil && !maps.Equal(got, want) {
			s.add(ruleChildren, "%d rows in place of %d are not as the log is at the offsets %v", len(got), len(want), s.stored)
		}
		return err
	},
}
