package shape

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// MaxColumns is the number of columns beyond which no table is grown.
const MaxColumns = 500

// NewColumn is a column to be made. Type is SQL, and never comes from a record.
type NewColumn struct{ Name, Type string }

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// CheckColumnName says why PostgreSQL would refuse or change name, if it would.
func CheckColumnName(name string) error {
	switch {
	case name == "":
		return errors.New("it is empty")
	case len(name) > spec.MaxName:
		return fmt.Errorf("it is longer than PostgreSQL's %d bytes", spec.MaxName)
	case strings.ContainsRune(name, 0) || !utf8.ValidString(name):
		return errors.New("it holds a NUL or is not UTF-8")
	case slices.Contains(systemColumns, name):
		return errors.New("PostgreSQL has a system column of that name")
	}
	return nil
}

// Widened is a column with the wider type that it is to get.
type Widened struct {
	Name string
	*pgtext.Widening
}

// WidenSQL returns the statement that widens columns.
func WidenSQL(table spec.Name, columns ...Widened) string {
	var clauses []string
	for _, c := range columns {
		clause := "ALTER COLUMN " + spec.QuoteName(c.Name) + " TYPE " + c.Type
		if c.Using != "" {
			clause += " USING " + fmt.Sprintf(c.Using, spec.QuoteName(c.Name))
		}
		clauses = append(clauses, clause)
	}
	return "ALTER TABLE " + table.String() + " " + strings.Join(clauses, ", ")
}
