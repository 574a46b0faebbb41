package spec

// Mode is how a route writes. The default is Insert, or Upsert under an envelope of
// change events.
type Mode string

// The modes.
const (
	Insert       Mode = "insert"
	InsertIgnore Mode = "insert_ignore"
	Update       Mode = "update"
	Upsert       Mode = "upsert"
	Replace      Mode = "replace"
	History      Mode = "history"
	SQL          Mode = "sql"
)

// ModeTraits are all that the other packages know of a mode: they decide by these what the
// config may say, which grants it needs, what a record must hold, and what is unsafe to
// repeat. Each is false for the answer that is safe where a new mode has forgotten it.
type ModeTraits struct {
	Mode Mode
	// Inserts says that it makes a row for a new key, and Updates that it changes the
	// stored row of a key, which each record must then fill.
	Inserts, Updates bool
	// Overwrites says that a write takes the place of the values before it. So writes to
	// one key may be folded into one, a version_column can hold a write back, and an
	// old record that is replayed can undo a newer one.
	Overwrites bool
	// Resets says that a column which a record lacks gets its default in a stored row too.
	Resets bool
	// Deletes says that a delete or a tombstone removes its key's row.
	Deletes bool
	// KeepsHistory says that a key has a row for each of its versions, with the [Period] for
	// which that held. Each change then needs a time, and a delete only ends a version.
	KeepsHistory bool
	// Idempotent says that reading the same records again leaves the table as it was.
	Idempotent bool
	// HasChildren says that a route may have children: a key or a record has one row for them to belong to.
	HasChildren bool
}

// modes has the default first.
var modes = []ModeTraits{
	{Mode: Insert, Inserts: true, HasChildren: true},
	{Mode: InsertIgnore, Inserts: true, Idempotent: true, HasChildren: true},
	{Mode: Update, Updates: true, Overwrites: true, Deletes: true, Idempotent: true, HasChildren: true},
	{Mode: Upsert, Inserts: true, Updates: true, Overwrites: true, Deletes: true, Idempotent: true, HasChildren: true},
	{Mode: Replace, Inserts: true, Updates: true, Overwrites: true, Resets: true, Deletes: true, Idempotent: true, HasChildren: true},
	{Mode: History, Inserts: true, Updates: true, Deletes: true, KeepsHistory: true, Idempotent: true},
	{Mode: SQL},
}

// Period names the columns that say when a version began and when it ended.
type Period struct{ From, To string }

// Traits returns those of the default for a mode that is empty.
func (m Mode) Traits() *ModeTraits {
	for i := range modes {
		if modes[i].Mode == m {
			return &modes[i]
		}
	}
	return &modes[0]
}

// Modes lists those that pass the test, with the default first.
func Modes(test func(*ModeTraits) bool) (list []Mode) {
	for i := range modes {
		if test(&modes[i]) {
			list = append(list, modes[i].Mode)
		}
	}
	return list
}

// HasTable is false for a mode whose rows go to the user's own statements.
func (m Mode) HasTable() bool { return m != SQL }
