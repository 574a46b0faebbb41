package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// unfitError is a finding that only a change to the config or a table can mend.
type unfitError struct{ error }

// checkRoutes checks each route that is known before any record comes.
func (r *Router) checkRoutes(ctx context.Context) error {
	var mismatches []error
	for _, route := range r.routes {
		switch err := r.checkRoute(ctx, route); {
		case isUnfit(err):
			mismatches = append(mismatches, mismatch(route.Topic, err))
		case err != nil:
			return fmt.Errorf("check the route of topic %q: %w", route.Topic, err)
		}
	}
	return errors.Join(mismatches...)
}

func (r *Router) checkRoute(ctx context.Context, route *route) error {
	tx, err := r.begin(ctx, pgx.TxOptions{})
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	return route.check(ctx, tx)
}

// begin opens a transaction that sees the tables as a batch's does.
func (r *Router) begin(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error) {
	settings := maps.Clone(r.Settings)
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return !slices.Contains([]string{"role", "session_authorization", "search_path"}, strings.ToLower(name))
	})
	return store.BeginInspection(ctx, r.pool, options.AccessMode, settings)
}

func (r *route) check(ctx context.Context, tx pgx.Tx) error {
	if r.Grows() && r.CreateTable {
		var missing bool
		if err := tx.QueryRow(ctx, "select to_regclass($1) is null", r.name.String()).Scan(&missing); err != nil {
			return err
		}
		if missing {
			return r.checkCreation(ctx, tx)
		}
	}
	shape, err := r.describe(ctx, tx)
	if err != nil {
		return err
	}
	p, err := compile(r, shape)
	if err != nil {
		return unfitError{err}
	}
	if r.batch != nil {
		return r.batch.Check(ctx, tx)
	}
	if r.Deletes() && len(p.deletion.key) == 0 {
		r.log.Warn("tombstones are passed over, since no key column tells which record a split row is from: " +
			"take one from value or key in columns, or set on_delete: ignore")
	}
	return p.checkAwaited(ctx, tx)
}

func (r *route) checkCreation(ctx context.Context, tx pgx.Tx) error {
	// Records with a schema, and Debezium's, name the key columns in their key.
	namesKey := r.Envelope == "debezium" || r.Format == "avro" || r.Format == "protobuf"
	if r.mode != spec.Insert && len(r.KeyColumns) == 0 && !namesKey {
		return unfitError{fmt.Errorf("table %s is to be created, and mode %s needs a key: set key_columns", r.name, r.mode)}
	}
	for _, name := range append([]string{r.VersionColumn}, r.KeyColumns...) {
		if r.rules[name].skip {
			return unfitError{fmt.Errorf("column %q is the version or part of the key, and cannot be skipped: remove it from columns", name)}
		}
	}
	if err := table.CheckZone(ctx, tx, r.zone); err != nil {
		return err
	}
	if err := table.CheckSchema(ctx, tx, r.name); err != nil {
		return err
	}
	return planCreation(r).checkAwaited(ctx, tx)
}

// checkAwaited tries the columns that the config names on a temporary relation.
func (p *plan) checkAwaited(ctx context.Context, tx pgx.Tx) error {
	var columns []table.BatchColumn
	for _, name := range p.awaited {
		if err := table.CheckColumnName(name); err != nil {
			return unfitError{fmt.Errorf("%q cannot name a column, since %w: choose another name", name, err)}
		}
		if typeName := p.route.declaredType(name); typeName != "" {
			columns = append(columns, table.BatchColumn{Name: name, Type: typeName})
		}
	}
	if len(columns) == 0 {
		return nil
	}
	relation, err := table.NewBatch(columns, "select from batch")
	if err != nil {
		return err
	}
	shape, err := relation.Describe(ctx, tx)
	if err != nil {
		return err
	}
	trial := &plan{route: p.route, names: newNames()}
	for i := range shape.Columns {
		if err := trial.add(&shape.Columns[i]); err != nil {
			return unfitError{err}
		}
	}
	return nil
}
