package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// The reasons why a join cannot use an index are those of uniqueSQL.
const indexesSQL = `
select array_agg(coalesce(attname::text, '') order by place), array_agg(coalesce(equals.name, '=') order by place),
	indisunique or indisexclusion,
	indpred is not null or coalesce(bool_or(k.collated <> attcollation or row_security_active(indrelid) and not equals.leakproof), false)
		or (select relhassubclass and relkind = 'r' from pg_catalog.pg_class where oid = indrelid),
	not indimmediate, indexrelid::regclass::text
from pg_catalog.pg_index
cross join unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) with ordinality k (attnum, class, collated, place)
join pg_catalog.pg_opclass c on c.oid = class
join pg_catalog.pg_am m on m.oid = opcmethod and amname in ('btree', 'hash', 'gist', 'spgist')
left join pg_catalog.pg_attribute a on attrelid = indrelid and a.attnum = k.attnum
left join lateral (
	select format('operator(%s.%s)', oprnamespace::regnamespace, oprname) as name, proleakproof as leakproof
	from pg_catalog.pg_amop join pg_catalog.pg_operator o on o.oid = amopopr join pg_catalog.pg_proc p on p.oid = oprcode
	where amopfamily = opcfamily and amoplefttype = opcintype and amoprighttype = opcintype and oprname = '='
) equals on true
where indrelid = to_regclass($1) and indisvalid
group by indexrelid, indrelid, indisunique, indisexclusion, indimmediate, indpred is not null
order by indexrelid`

// ReadIndexes fills in the table's Indexes, which [Describe] leaves out since few modes need them.
func ReadIndexes(ctx context.Context, tx pgx.Tx, table *shape.Table) (err error) {
	rows, _ := tx.Query(ctx, indexesSQL, table.Name.String()) // CollectRows returns its error
	if table.Indexes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[shape.Index]); err != nil {
		return fmt.Errorf("read the indexes of table %s: %w", table.Name, err)
	}
	return nil
}
