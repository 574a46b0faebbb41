package shape

import "slices"

// Traits say what could notice if a table's writes were reordered, merged or left out.
// Rows are written in sets only as far as nothing could.
type Traits struct {
	// Triggered is set if the table or a partition has a trigger of the user's.
	Triggered bool
	// Referenced is set if a foreign key points at it, and References if it has one.
	Referenced, References bool
	// RowSecurity is set if policies apply to this role.
	RowSecurity bool
	// Constrained is set if a row can fail for more than its types, NOT NULL and
	// one unique index.
	Constrained bool
	HasRules    bool
	// MayInsert is set if this role has the INSERT privilege on some column, and MayInsertAll if on the table.
	MayInsert, MayInsertAll bool
	// Defers is set if a check or a trigger may be put off until the commit.
	Defers bool
	// WatchesItself is set if a trigger reads or changes the table's other rows.
	WatchesItself bool
}

// StagesInserts reports whether even plain inserts must pass through a stage: COPY
// refuses a table with policies, and would show a trigger all of its rows at once.
func (t *Traits) StagesInserts() bool { return t.WatchesItself || t.RowSecurity }

// TriggerScope is which tables a write to a table may read or change, through its
// triggers and policies. Where that is in doubt, it has too many.
type TriggerScope struct {
	// RunsCode says that a write runs code which may look beyond its own row.
	RunsCode bool
	// Anywhere says that some code cannot be read, or starts a foreign key's cascade.
	Anywhere bool
	// Tables holds OIDs, with the table's own. A partition counts as its whole table.
	Tables []string
	// Query selects all the code that was read, so that a change to that code can be
	// noticed. It is empty for a table with no trigger or policy.
	Query string
}

// Meets reports whether a trigger or a policy of either table could tell in
// which order the two were written.
func (t *Table) Meets(other *Table) bool {
	if !t.Triggered && !t.RowSecurity && !other.Triggered && !other.RowSecurity {
		return false
	}
	return t.Scope.Anywhere || other.Scope.Anywhere ||
		slices.ContainsFunc(t.Scope.Tables, func(oid string) bool { return slices.Contains(other.Scope.Tables, oid) })
}

// Dependencies are what makes the order of two routes' rows matter, triggers aside.
// A partition counts as its whole table.
type Dependencies struct {
	// OID is the table's own.
	OID uint32
	// Parents are the tables that its foreign keys lead to, through any number of others.
	Parents []uint32
	// RekeysChildren says that a write or a delete here can change the key of a child's
	// row, through a foreign key's action such as ON UPDATE CASCADE.
	RekeysChildren bool
	// NumbersRows says that a default, such as a serial's, may show the order of inserts.
	NumbersRows bool
	// LooseCollation says that some column holds different texts to be equal.
	LooseCollation bool
}

// Check is a condition that no row of a table may make false.
type Check struct {
	// Condition is SQL that names Columns, or if it is OfDomain, calls its one column VALUE.
	Condition string
	Columns   []string
	OfDomain  bool
}
