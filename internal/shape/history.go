package shape

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Index is any valid index that can find rows by equal values.
type Index struct {
	// Columns has "" for an expression, and Equals each one's equality operator.
	Columns, Equals []string
	// Refuses says that it is unique, or that of an exclusion constraint.
	Refuses bool
	// Unusable says that a join may not find all rows through it, as when it is partial.
	Unusable bool
	// Deferrable says that it may wait to refuse a row.
	Deferrable bool
	Name       string
}

var errNoTime = errors.New("it is the time of the change, and the record has no value for it")

// FromCell returns the cell that has the time of each change, or -1 in a mode that keeps no history.
func (t *Target) FromCell() int {
	return slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == t.Period.From })
}

// fitHistory is findKey for a table in which a key has many rows, and checks the columns of their periods.
func (t *Target) fitHistory() error {
	table := t.Table.Name
	for _, name := range []string{t.Period.From, t.Period.To} {
		switch c := t.Table.Column(name); {
		case c == nil:
			return Unfit("table %s has no column %q, which mode history needs: run ALTER TABLE %[1]s ADD COLUMN %[3]s timestamptz, or set history_columns",
				table, name, spec.QuoteName(name))
		case c.Generated || !c.Type.HasZone():
			return Unfit("table %s: %s must be a timestamptz that is not generated, for mode history", table, c)
		}
	}
	switch from, to := t.Table.Column(t.Period.From), t.Table.Column(t.Period.To); {
	case to.NotNull:
		return Unfit("table %s: %s is NULL in an open version: run ALTER TABLE %[1]s ALTER COLUMN %[3]s DROP NOT NULL", table, to, spec.QuoteName(to.Name))
	case strings.Replace(from.BaseType, "(6)", "", 1) != strings.Replace(to.BaseType, "(6)", "", 1):
		return Unfit("table %s: %s and %s round differently, so versions would overlap: give them one precision", table, from, to)
	}
	for _, index := range t.Table.Unique {
		if containsAll(t.Key, index.Columns) {
			return Unfit("table %s is unique by (%s), so a key could have only one version: add %q to that key or index",
				table, strings.Join(index.Columns, ", "), t.Period.From)
		}
	}
	return t.findHistoryKey()
}

func (t *Target) findHistoryKey() error {
	for _, name := range t.Key {
		cell, err := t.cellOf("key_columns", name)
		if err != nil {
			return err
		}
		t.KeyCells = append(t.KeyCells, cell)
	}
	for _, index := range t.Table.Indexes {
		if !containsAll(index.Columns, t.Key) || t.Index.Columns != nil && !t.Index.Unusable {
			continue
		}
		leads := containsAll(index.Columns[:len(t.Key)], t.Key)
		t.Index = UniqueIndex{Columns: t.Key, Collations: make([]string, len(t.Key)), Unusable: index.Unusable || !leads}
		for _, name := range t.Key {
			t.Index.Equals = append(t.Index.Equals, index.Equals[slices.Index(index.Columns, name)])
		}
	}
	if t.Index.Columns == nil {
		return Unfit("table %s has no index on the key, which mode history needs: run %s", t.Table.Name, t.HistoryIndexSQL())
	}
	return nil
}

// HistoryIndexSQL makes the index that finds a key's latest version at once.
func (t *Target) HistoryIndexSQL() string {
	var quoted []string
	for _, name := range append(slices.Clone(t.Key), t.Period.From) {
		quoted = append(quoted, spec.QuoteName(name))
	}
	return "CREATE INDEX ON " + t.Table.Name.String() + " (" + strings.Join(quoted, ", ") + ")"
}

// IsSurrogate reports whether the column's default gives each version of a history a value of
// its own, as a serial's does. Such a value is not carried over.
func (t *Target) IsSurrogate(c *Column) bool {
	if c.Default == "" || c.Name == t.Period.From || slices.Contains(t.Key, c.Name) {
		return false
	}
	return strings.Contains(c.Default, "nextval(") || slices.ContainsFunc(t.Table.Unique, func(index UniqueIndex) bool {
		others := slices.DeleteFunc(slices.Clone(index.Columns), func(name string) bool { return name == t.Period.From || slices.Contains(t.Key, name) })
		return len(others) == 1 && others[0] == c.Name && len(index.Columns) <= len(t.Key)+1
	})
}

// KeysCompete reports whether a version of one key can make an index refuse that of another, as
// where no two open versions may have the same email.
func (t *Target) KeysCompete() bool {
	return slices.ContainsFunc(t.Table.Indexes, func(index Index) bool {
		return index.Refuses && !containsAll(index.Columns, t.Key) &&
			!slices.ContainsFunc(index.Columns, func(name string) bool { return name != "" && t.IsSurrogate(t.Table.Column(name)) })
	})
}

func containsAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}
