package shape

import "fmt"

// Expressions are those of one route, for one shape of its table.
type Expressions struct {
	// Unstored are the route's inputs, and then the columns that its table is yet to get.
	Unstored []Column
	// Scope is what a name can stand for. No two have the same name.
	Scope []*Column
	// List has where first, if the route has one.
	List []*Expression
}

// Expression is a route's where, or the sql of one of its columns.
type Expression struct {
	SQL string
	// Column takes the result, and is nil for where. Stored says that a table has it.
	Column *Column
	Stored bool

	// Planning sets these. Uses is the part of the scope that the expression names, and Query
	// gives a result for each of $1 rows, from an array of text for each of Uses.
	Uses  []*Column
	Query string
}

// String names the expression for an error message.
func (e *Expression) String() string {
	if e.Column == nil {
		return "where"
	}
	return fmt.Sprintf("column %q: sql", e.Column.Name)
}
