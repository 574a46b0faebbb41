// Package shape is the plain data that passes between the layers: a table's shape as
// package catalog reads it, and the [Rows] that package mapping makes and package write
// applies, with the [Target] that says how they find their place in the table.
//
// It does no I/O, so a test can make a table by hand.
package shape

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Table is a table's shape. It never changes once it is made.
type Table struct {
	Name    spec.Name
	Columns []Column
	// Partitioned is set for a table whose rows are in its partitions.
	Partitioned bool
	// PartitionKeys holds the key of the table, and of each partition that is partitioned
	// in turn, by that relation's name without its schema.
	PartitionKeys map[string]PartitionKey
	// Partitions is how many partitions it has, at all levels.
	Partitions int
	// PartitionBounds has each column that a partition key names, with the values at which
	// its ranges begin or end, as SQL. They may be out of date, so only speed may depend on them.
	PartitionBounds map[string][]string
	// Timeline is set only for a route that creates partitions.
	Timeline *Timeline
	// MarksDefaults says that the server's COPY has the DEFAULT option.
	MarksDefaults bool
	Unique        []UniqueIndex
	// Indexes and RefusesEmpty are read only for a mode that keeps history. The latter says that
	// a constraint refuses a version that ends when it begins.
	Indexes      []Index
	RefusesEmpty bool
	Traits
	Scope TriggerScope
}

// Column is one column of a table.
type Column struct {
	Name string
	// TypeName is the type as it is declared, such as numeric(10,2).
	TypeName string
	Type     *pgtext.Type
	TypeOID  uint32
	// Generated is set for a column that cannot be written.
	Generated                           bool
	PrimaryKey, NotNull, AlwaysIdentity bool
	// Default is the SQL for the value that an absent cell takes, be it the
	// column's, its domain's or its identity. It is empty if that is NULL.
	Default string
	// Domain says that the type is a domain. BaseType is TypeName without its domains.
	Domain   bool
	BaseType string
	// Collation is a COLLATE clause, or empty.
	Collation string
	// Equality says how to tell from their text that two values are equal.
	Equality Equality
	// Ordered says that the type can serve as a version.
	Ordered bool
	// Input says that it is no table's, but one of a route's inputs.
	Input bool
}

// Equality is a rule for comparing values by their text. It is empty for a type
// whose values only PostgreSQL can compare.
type Equality string

// The rules.
const (
	IntegerEquality Equality = "integer"
	TextEquality    Equality = "text"
	UUIDEquality    Equality = "uuid"
)

// UniqueIndex is one that covers all rows, on plain columns.
type UniqueIndex struct {
	Columns []string
	// Equals holds each column's equality operator, with its schema.
	Equals     []string
	Deferrable bool
	// Exclusion is the constraint's name if the key is WITHOUT OVERLAPS.
	Exclusion string
	// Collations holds for each column the COLLATE clause without which a comparison
	// cannot use the index, or nothing. None of them changes which values are equal.
	Collations []string
	// Unusable says that a join on the columns may not find all rows through the index.
	Unusable bool
}

// String names the column and its type for an error message.
func (c *Column) String() string {
	if c.Input {
		return fmt.Sprintf("input %q (%s)", c.Name, c.TypeName)
	}
	return fmt.Sprintf("column %q (%s)", c.Name, c.TypeName)
}

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// KeyColumns returns names, or if there are none, the primary key's columns.
func (t *Table) KeyColumns(names []string) []string {
	if len(names) > 0 {
		return names
	}
	for i := range t.Columns {
		if t.Columns[i].PrimaryKey {
			names = append(names, t.Columns[i].Name)
		}
	}
	return names
}

// UnfitError says why a route cannot write to its table, and how to mend it.
type UnfitError struct{ reason string }

func (e *UnfitError) Error() string { return e.reason }

// Unfit returns an [UnfitError].
func Unfit(format string, args ...any) error { return &UnfitError{fmt.Sprintf(format, args...)} }

// IsUnfit reports whether err wraps an [UnfitError].
func IsUnfit(err error) bool {
	_, unfit := errors.AsType[*UnfitError](err)
	return unfit
}

// PartitionKey is what a relation's partitions have to do with time.
type PartitionKey struct {
	// Times are the date and timestamp columns that the key uses.
	Times []string
	// Computed says that the key has an expression, such as date_trunc('month', at).
	Computed bool
}
