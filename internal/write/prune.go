package write

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// A statement that joins a partitioned table locks every partition, and its indexes, unless
// constants rule the partition out while the statement is planned. This file asks the
// stage for those constants.

const (
	// pruneFrom is the number of partitions from which that is worth a round trip.
	pruneFrom = 16
	// maxRanges and maxValues bound a condition, which is planned once for each partition
	// that it leaves. More ranges are merged, and more values give no condition.
	maxRanges, maxValues = 64, 1000
)

// prune returns a condition, beginning with "and", that each row t meets whose key is
// in the stage. It is empty for a table with few partitions.
func prune(ctx context.Context, conn *pgconn.PgConn, target *shape.Target, stage string) (string, error) {
	if target.Table.Partitions < pruneFrom {
		return "", nil
	}
	var queries []string
	for i, cell := range target.KeyCells {
		c, equals := target.Columns[cell], "="
		if i < len(target.Index.Equals) {
			equals = target.Index.Equals[i]
		}
		switch bounds, inKey := target.Table.PartitionBounds[c.Name]; {
		case !inKey, c.Type.IsArray():
		// Only of these types is it certain that keys which are equal have one place in the order.
		case len(bounds) > 0 && (c.Equality != "" || c.Type.HasDate() || strings.HasPrefix(c.BaseType, "numeric(") || c.BaseType == "numeric"):
			queries = append(queries, rangesSQL(c, bounds, stage))
		default:
			queries = append(queries, valuesSQL(c, equals, stage))
		}
	}
	if len(queries) == 0 {
		return "", nil
	}
	results, err := conn.Exec(ctx, strings.Join(queries, ";")).ReadAll()
	if err != nil {
		return "", fmt.Errorf("find the rows' partitions: %w", err)
	}
	var condition strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			if row[0] != nil {
				fmt.Fprintf(&condition, " and (%s)", row[0])
			}
		}
	}
	return condition.String(), nil
}

// rangesSQL selects a condition with the least and the greatest value that the stage has
// between each two bounds.
//
// It ends in an alternative that adds nothing, as that of valuesSQL does. With it no index
// scan can use the condition, which the planner might prefer to looking up each key.
func rangesSQL(c *shape.Column, bounds []string, stage string) string {
	name, plainType := spec.QuoteName(c.Name), c.BaseType
	if strings.HasPrefix(plainType, "character varying") {
		plainType = "text"
	}
	return fmt.Sprintf(`with ranges as (
			select percentile_disc(array[0, 1]::float8[]) within group (order by v) ends
			from (select %[1]s::%[2]s%[3]s v from %[4]s) s where v is not null
			group by width_bucket(v, array(select b%[3]s from unnest(array[%[5]s]::%[2]s[]) b order by 1))
		), merged as (
			select percentile_disc(array[0, 1]::float8[]) within group (order by v) ends
			from (select ends, ntile(%[6]d) over (order by ends[1]) part from ranges) r, unnest(ends) v group by part
		)
		select string_agg(case when ends[1] = ends[2] then format('%%s = %%L::%%s', t, ends[1], type)
				else format('%%s between %%L::%%s and %%L::%%3$s', t, ends[1], type, ends[2]) end, ' or ')
			|| min(format(case when ends[1] = ends[2] then ' or %%s between %%L::%%s and %%2$L::%%3$s' else ' or %%s = %%L::%%s' end, t, ends[1], type))
		from merged, (values (%[7]s, %[8]s)) names (t, type)`,
		name, plainType, c.Collation, stage, strings.Join(bounds, ","), maxRanges, spec.QuoteLiteral("t."+name), spec.QuoteLiteral(plainType))
}

// valuesSQL selects a condition that lists the stage's values, unless they are too many.
func valuesSQL(c *shape.Column, equals, stage string) string {
	name := spec.QuoteName(c.Name)
	return fmt.Sprintf(`select format('%%s any (%%L::%%s[]) or %%1$s %%4$L::%%3$s', %s, array_agg(v), %s, (array_agg(v))[1])
		from (select distinct on (%[3]s::text collate "C") %[3]s v from %[4]s where %[3]s is distinct from null limit %[5]d + 1) s
		having count(*) between 1 and %[5]d`,
		spec.QuoteLiteral("t."+name+" "+equals), spec.QuoteLiteral(c.BaseType), name, stage, maxValues)
}
