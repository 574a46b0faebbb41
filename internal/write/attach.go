package write

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// A partition is made as a table of its own and then attached. CREATE TABLE ... PARTITION OF
// would keep all readers and writers out of the parent until the batch commits, and ATTACH
// keeps out only other changes of its definition.

// attachWait bounds ATTACH's wait for the DEFAULT partition and for the tables of foreign keys,
// during which others queue behind it. It is above PostgreSQL's default deadlock_timeout.
const attachWait = "1500ms"

// HoldPartitions keeps other transactions from attaching to the tables until tx ends. Readers
// and writers go on, also while it waits.
func HoldPartitions(ctx context.Context, tx pgx.Tx, names []spec.Name) error {
	var list []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		list = append(list, "only "+name.String())
	}
	if err := define(ctx, tx, "lock table "+strings.Join(list, ", ")+" in share update exclusive mode"); err != nil {
		return fmt.Errorf("lock the tables that lack partitions: %w", err)
	}
	return nil
}

// InDefault reports whether the DEFAULT partition has rows in p's range. PostgreSQL refuses p then.
func InDefault(ctx context.Context, tx pgx.Tx, t *shape.Timeline, p *shape.NewPartition) (occupied bool, err error) {
	if p.Parent.Default == nil {
		return false, nil
	}
	sql := fmt.Sprintf("select exists (select from %s where %s >= %s and %[2]s < %[4]s)",
		p.Parent.Default, spec.QuoteName(t.Column.Name), spec.QuoteLiteral(p.Lower), spec.QuoteLiteral(p.Upper))
	result := tx.Conn().PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return false, notTheRecords("read the DEFAULT partition "+p.Parent.Default.String(), result.Err)
	}
	return string(result.Rows[0][0]) == "t", nil
}

// NamePartition gives p a name that no relation or type in its parent's schema has, nor one of others.
func NamePartition(ctx context.Context, tx pgx.Tx, t *shape.Timeline, p *shape.NewPartition, others []shape.NewPartition) error {
	for try, taken := 1, true; taken; try++ {
		p.Name = p.NameFor(t.Root.Name, try)
		if slices.ContainsFunc(others, func(other shape.NewPartition) bool { return other.Name == p.Name }) {
			continue
		}
		err := tx.QueryRow(ctx, "select to_regclass($1) is not null or to_regtype($1) is not null", shape.Relation{Schema: p.Parent.Schema, Name: p.Name}.String()).Scan(&taken)
		if err != nil {
			return notTheRecords("name a partition of table "+p.Parent.String(), err)
		}
	}
	return nil
}

// inheritedSQL selects what PARTITION OF would take from the parent $1 and LIKE does not: its
// tablespace. And its owner, who could not alter it if a partition were another's.
const inheritedSQL = `select coalesce((select format(' tablespace %I', spcname) from pg_catalog.pg_tablespace where oid = reltablespace), ''),
	case when pg_get_userbyid(relowner) <> current_user and (has_schema_privilege(relowner, relnamespace, 'CREATE') or current_setting('is_superuser')::bool)
		then relowner::regrole::text else '' end,
	current_setting('lock_timeout')
from pg_catalog.pg_class where oid = to_regclass($1)`

// CreatePartition makes a partition of a table that [HoldPartitions] holds. ATTACH gives it
// its parent's indexes, foreign keys and triggers.
func CreatePartition(ctx context.Context, tx pgx.Tx, p *shape.NewPartition) error {
	name := shape.Relation{Schema: p.Parent.Schema, Name: p.Name}
	doing := fmt.Sprintf("create partition %s of table %s", name, p.Parent)
	var tablespace, owner, lockTimeout string
	if err := tx.QueryRow(ctx, inheritedSQL, p.Parent.String()).Scan(&tablespace, &owner, &lockTimeout); err != nil {
		return notTheRecords(doing, err)
	}
	sql := fmt.Sprintf("create table %s (like %s including defaults including constraints including generated including storage including compression)%s;",
		name, p.Parent, tablespace)
	if owner != "" {
		sql += fmt.Sprintf("alter table %s owner to %s;", name, owner)
	}
	sql += fmt.Sprintf("set local lock_timeout = '%s'; alter table %s attach partition %s for values from (%s) to (%s); set local lock_timeout = %s",
		attachWait, p.Parent, name, spec.QuoteLiteral(p.Lower), spec.QuoteLiteral(p.Upper), spec.QuoteLiteral(lockTimeout))
	return notTheRecords(doing, tx.Conn().PgConn().Exec(ctx, sql).Close())
}

// ExcuseMisplaced takes from the record the blame for a row that has missed its range, although
// that had been seen to. A default such as clock_timestamp() has moved on, or another
// session has changed the partitions, and the next try will see that.
func ExcuseMisplaced(err error, t *shape.Timeline) error {
	if err == nil || t == nil {
		return err
	}
	table, missing := pgerr.MissingPartition(err)
	partition, refused := pgerr.OutOfBounds(err)
	if t.Root.Any(func(l *shape.Level) bool {
		return missing && l.Name == table || refused && l.Default != nil && l.Default.Name == partition
	}) {
		return pgerr.Blame(pgerr.AtRecord, err)
	}
	return err
}
