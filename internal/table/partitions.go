package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// A column that a partition key uses, also in an expression, depends on its table internally.
const partitionKeysSQL = treeSQL + `
select relname::text, attname::text from tree join pg_catalog.pg_class c using (oid)
join pg_catalog.pg_depend on (classid, objid, refclassid, refobjid, deptype) = (c.tableoid, c.oid, c.tableoid, c.oid, 'i')
join pg_catalog.pg_attribute on attrelid = c.oid and attnum = objsubid
where relkind = 'p'`

func (s *Shape) readPartitionTimes(ctx context.Context, tx pgx.Tx) error {
	if !s.Partitioned {
		return nil
	}
	s.partitionTimes = map[string][]string{}
	var relation, name string
	rows, _ := tx.Query(ctx, fmt.Sprintf(partitionKeysSQL, "$1"), s.Name.String()) // ForEachRow returns its error
	_, err := pgx.ForEachRow(rows, []any{&relation, &name}, func() error {
		if c := s.column(name); c != nil && c.Type.temporal() && c.Type.family <= familyTimestampTZ {
			s.partitionTimes[relation] = append(s.partitionTimes[relation], name)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the partition keys of table %s: %w", s.Name, err)
	}
	return nil
}

// blameMissingPartition lays a missing partition to the operator if any of the rows
// is current. [pgerr.FaultOf] does the same by the key that PostgreSQL quotes, but
// PostgreSQL quotes it only to a role that may read the table, and it may be an
// expression's result.
func (s *Shape) blameMissingPartition(err error, rows *Rows) error {
	relation, missing := pgerr.MissingPartition(err)
	if !missing || pgerr.QuotesTime(err) {
		return err
	}
	for _, name := range s.partitionTimes[relation] {
		cell := slices.IndexFunc(rows.columns, func(c *Column) bool { return c.Name == name })
		for row := range rows.count {
			// A time that the record does not give is mostly now().
			absent := cell < 0 || len(rows.cell(row, cell)) == 0
			if absent && s.column(name).Default != "" || !absent && pgerr.HoldsCurrentTime(string(rows.cell(row, cell))) {
				return pgerr.Blame(pgerr.AtRecord, err)
			}
		}
	}
	return err
}
