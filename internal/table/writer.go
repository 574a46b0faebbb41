package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Rules say how a [Writer] writes.
type Rules struct {
	Mode spec.Mode
	// Key names the key's columns. The default is the primary key.
	Key []string
	// Version, if set, names a column whose stored value a write must not be
	// lower than.
	Version string
	// Mark, if set, names the column that a delete sets and a write clears. It
	// must not be among the writer's columns.
	Mark string
	// Zone is the session's time zone during the write.
	Zone *time.Location
	// RefusesMerge is set by the write that finds that the table takes no MERGE. The
	// caller keeps it from one shape to the next.
	RefusesMerge *atomic.Bool
}

// KeyColumns returns names, or if there are none, the primary key's columns.
func (s *Shape) KeyColumns(names []string) []string {
	if len(names) > 0 {
		return names
	}
	for i := range s.Columns {
		if s.Columns[i].PrimaryKey {
			names = append(names, s.Columns[i].Name)
		}
	}
	return names
}

// Writer writes rows to one shape of a table, with the same result as one row
// at a time, in order. It is safe for concurrent use.
type Writer struct {
	Rules
	shape   *Shape
	columns []*Column

	// Cells, as indexes into columns.
	key      []int
	version  int   // or -1
	required []int // NOT NULL, with no default

	index uniqueIndex // on the key
	// marked and unmarked are the SQL for the values of the Mark column.
	marked, unmarked string
}

// NewWriter returns a writer for [Rows] that have a cell for each of columns.
// Its error, an [UnfitError], says how to mend rules that do not fit the table.
func NewWriter(shape *Shape, columns []*Column, rules Rules) (*Writer, error) {
	w := &Writer{Rules: rules, shape: shape, columns: columns, version: -1}
	w.RefusesMerge = cmp.Or(w.RefusesMerge, new(atomic.Bool))
	for cell, column := range columns {
		if column.notNull && column.Default == "" {
			w.required = append(w.required, cell)
		}
	}
	if rules.Mode == spec.Insert || rules.Mode == "" {
		w.Mode = spec.Insert
		return w, w.checkSkipped()
	}
	problems := []error{w.findKey(), w.findMark(), w.checkSkipped()}
	if rules.Version != "" {
		var err error
		if w.version, err = w.cellOf("version_column", rules.Version); err == nil && !columns[w.version].ordered {
			err = unfit("version_column: %s has no order: name a number or a time", columns[w.version])
		}
		problems = append(problems, err)
	}
	if shape.hasRules {
		problems = append(problems, unfit("table %s has rules, which mode %s cannot follow: replace them with triggers", shape.Name, rules.Mode))
	}
	return w, errors.Join(problems...)
}

// checkSkipped refuses a column for want of which every insert would fail.
func (w *Writer) checkSkipped() error {
	if w.Mode.Deletes() || w.shape.Triggered {
		return nil
	}
	for i := range w.shape.Columns {
		if c := &w.shape.Columns[i]; c.notNull && c.Default == "" && !c.Generated && !slices.Contains(w.columns, c) {
			return unfit("%s is skipped, but is NOT NULL and has no default: fill it, or run ALTER TABLE %s ALTER COLUMN %s SET DEFAULT ...",
				c, w.shape.Name, spec.QuoteName(c.Name))
		}
	}
	return nil
}

func (w *Writer) cellOf(setting, name string) (int, error) {
	if cell := slices.IndexFunc(w.columns, func(c *Column) bool { return c.Name == name }); cell >= 0 {
		return cell, nil
	}
	if w.shape.column(name) != nil {
		return -1, unfit("%s: column %q of table %s is generated or skipped, and must be filled from the record", setting, name, w.shape.Name)
	}
	return -1, unfit("%s: table %s has no column %q", setting, w.shape.Name, name)
}

func (s *Shape) column(name string) *Column {
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &s.Columns[i]
	}
	return nil
}

func (w *Writer) findKey() error {
	names, table := w.shape.KeyColumns(w.Key), w.shape.Name
	if len(names) == 0 {
		return unfit("table %s has no primary key, which mode %s needs: run ALTER TABLE %[1]s ADD PRIMARY KEY (...), "+
			"or set key_columns to the columns of a unique index", table, w.Mode)
	}
	var quoted []string
	for _, name := range names {
		if _, err := w.cellOf("key_columns", name); err != nil {
			return err
		}
		quoted = append(quoted, spec.QuoteName(name))
	}
	sorted := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	for _, index := range w.shape.unique {
		// ON CONFLICT cannot go by an index that may be deferred.
		if !slices.Equal(sorted(index.Columns), sorted(names)) || index.Deferrable && w.Mode == spec.InsertIgnore {
			continue
		}
		for _, name := range index.Columns {
			cell, _ := w.cellOf("", name)
			w.key = append(w.key, cell)
		}
		w.index = index
		return nil
	}
	return unfit("table %s has no unique index on exactly the key, which mode %s needs: run CREATE UNIQUE INDEX ON %[1]s (%[3]s), "+
		"or change key_columns", table, w.Mode, strings.Join(quoted, ", "))
}

func (w *Writer) findMark() error {
	column := w.shape.column(w.Mark)
	switch {
	case w.Mark == "":
	case column == nil || column.Generated:
		return unfit("deleted_column: table %s has no column %q to write: run ALTER TABLE %[1]s ADD COLUMN %[3]s boolean NOT NULL DEFAULT false",
			w.shape.Name, w.Mark, spec.QuoteName(w.Mark))
	case column.Type.family == familyBool:
		w.marked, w.unmarked = "true", "false"
	case (column.Type.family == familyTimestamp || column.Type.family == familyTimestampTZ) && !column.notNull:
		w.marked, w.unmarked = "coalesce(t."+spec.QuoteName(w.Mark)+", now())", "null"
	default:
		return unfit("deleted_column: %s must be a boolean, or a timestamp that may be NULL", column)
	}
	return nil
}

// Check returns why the last of the rows cannot be written, if it lacks its key
// or its version.
func (w *Writer) Check(rows *Rows) error {
	if !w.Mode.Deletes() {
		return nil
	}
	row := rows.count - 1
	for _, cell := range w.key {
		if !rows.hasValue(row, cell) {
			return &ValueError{w.columns[cell], errNoKey}
		}
	}
	if w.version >= 0 && !rows.deletes[row] && !rows.hasValue(row, w.version) {
		return &ValueError{w.columns[w.version], errNoVersion}
	}
	return nil
}

var (
	errNoKey     = errors.New("it is part of the key, and neither the record's value nor its key fills it")
	errNoVersion = errors.New("it is the version_column, and the record does not fill it")
)

// Result counts the rows of a write.
type Result struct {
	// Written rows had their effect, if only until a later row's.
	Written int64
	// Ignored rows had none: the key was there or was not, or the version was old.
	Ignored int64
}

// copiesStraight reports whether rows need no stage. COPY refuses a table with policies.
func (w *Writer) copiesStraight() bool {
	return w.Mode == spec.Insert && !w.shape.StagesInserts()
}

// StagesInserts reports whether even plain inserts pass through a temporary table.
func (t *Traits) StagesInserts() bool { return t.watchesItself || t.RowSecurity }

// Prepare makes the stage that a write of few rows needs, which such a write would
// otherwise make anew after each rollback.
func (w *Writer) Prepare(ctx context.Context, tx pgx.Tx) error {
	if w.copiesStraight() {
		return nil
	}
	return tx.Conn().PgConn().Exec(ctx, w.newStaging(nil).defineStage(false).prepare).Close()
}

// Write applies rows, each of which has passed [Writer.Check]. tx must hold
// [Lock]. After an error that closes the connection, rows may still be being read.
func (w *Writer) Write(ctx context.Context, tx pgx.Tx, rows *Rows) (Result, error) {
	var ignored int64
	var err error
	switch {
	case rows.count == 0:
	case w.copiesStraight():
		var n int64
		n, err = w.shape.Insert(ctx, tx, rows, w.Zone)
		ignored = int64(rows.count) - n
	default:
		if ignored, err = w.writeStaged(ctx, tx.Conn().PgConn(), rows); err != nil {
			err = fmt.Errorf("write to table %s: %w", w.shape.Name, err)
		}
	}
	return Result{Written: int64(rows.count) - ignored, Ignored: ignored}, w.shape.blameMissingPartition(err, rows)
}
