package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// MomentSQL makes a [shape.Moment] of the date or the timestamp that stands for %s, or NULL of NULL.
const MomentSQL = `(select case when us < -9e18 then -9e18 when us > 9e18 then 9e18 else us end::int8 from (select extract(epoch from %s) * 1000000 us) m)`

// rangedSQL selects the one column by whose ranges the relation %s is partitioned.
const rangedSQL = `(select attname::text from pg_catalog.pg_partitioned_table
	join pg_catalog.pg_attribute on attrelid = partrelid and attnum = partattrs[0]
	where partrelid = %s and partstrat = 'r' and partnatts = 1)`

// timelineSQL selects the table and its partitions, as far down as their parents have ranges
// of the column $2. Each comes after its parent, and in the order of its range.
var timelineSQL = `with recursive levels(oid, parent, depth, ranged) as (
	select to_regclass($1)::oid, 0::oid, 0, true
	union all
	select inhrelid, inhparent, depth + 1, coalesce(` + fmt.Sprintf(rangedSQL, "inhrelid") + ` = $2, false)
	from pg_catalog.pg_inherits join levels on inhparent = levels.oid and ranged
)
select c.oid, parent, nspname::text, relname::text, ranged, bounds is null,
	` + fmt.Sprintf(MomentSQL, "bounds[1]::%[1]s") + ` low, ` + fmt.Sprintf(MomentSQL, "bounds[2]::%[1]s") + `
from levels join pg_catalog.pg_class c using (oid) join pg_catalog.pg_namespace n on n.oid = relnamespace
left join regexp_match(case when depth > 0 then pg_get_expr(relpartbound, 0) end,
	$$^FOR VALUES FROM [(](?:MINVALUE|'([^']*)')[)] TO [(](?:MAXVALUE|'([^']*)')[)]$$) bounds on true
order by depth, low nulls first`

// ReadTimeline returns the table's partitions, or a [shape.UnfitError] if it is not partitioned
// by a range of one date or timestamp. It locks none of them. DateStyle must be ISO.
func ReadTimeline(ctx context.Context, tx pgx.Tx, table *shape.Table) (*shape.Timeline, error) {
	t, name := &shape.Timeline{}, table.Name.String()
	var column string
	err := tx.QueryRow(ctx, fmt.Sprintf(treeSQL, "$1")+" select count(*) - 1, coalesce("+fmt.Sprintf(rangedSQL, "to_regclass($1)")+", '') from tree", name).
		Scan(&t.Count, &column)
	if err != nil {
		return nil, fmt.Errorf("read the partition key of table %s: %w", name, err)
	}
	if t.Column = table.Column(column); t.Column == nil || !t.Column.Type.HasDate() {
		return nil, shape.Unfit("create_partitions needs table %s to be partitioned by a range of one date or timestamp column: "+
			"create it with PARTITION BY RANGE (column), or remove create_partitions", name)
	}
	// A bound has been rounded to the column's digits, and so reads the same with all of them.
	typeName := "timestamp"
	if t.Zoned = t.Column.Type.HasZone(); t.Zoned {
		typeName = "timestamptz"
	} else if !t.Column.Type.IsTimestamp() {
		typeName = "date"
	}
	var (
		oid, parent       uint32
		relation          shape.Relation
		ranged, isDefault bool
		from, to          *shape.Moment
	)
	levels := map[uint32]*shape.Level{}
	rows, _ := tx.Query(ctx, fmt.Sprintf(timelineSQL, typeName), name, column) // ForEachRow returns its error
	_, err = pgx.ForEachRow(rows, []any{&oid, &parent, &relation.Schema, &relation.Name, &ranged, &isDefault, &from, &to}, func() error {
		if ranged {
			levels[oid] = &shape.Level{Relation: relation}
		}
		switch above := levels[parent]; {
		case above == nil:
			t.Root = levels[oid]
		case isDefault:
			above.Default = new(relation)
		default:
			above.Ranges = append(above.Ranges, shape.Range{From: or(from, shape.MinValue), To: or(to, shape.MaxValue), Below: levels[oid]})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the partitions of table %s: %w", name, err)
	}
	return t, nil
}

func or(at *shape.Moment, otherwise shape.Moment) shape.Moment {
	if at == nil {
		return otherwise
	}
	return *at
}
