package mapping

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/sqlscan"
)

// This file has what a route's inputs, where and sql come to before there is a plan. Only
// PostgreSQL can tell what an expression names, so the caller has it plan what
// [Route.Expressions] returns, and brings that to [NewComputingPlan].

func (r *Route) parseExpressions() error {
	var problems []error
	check := func(key, sql string) {
		if err := sqlscan.CheckExpression(sql); sql != "" && err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	check("where", r.Where)
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		check(fmt.Sprintf("column %q: sql", name), r.Columns[name].SQL)
	}
	r.inputs = map[string]rule{}
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		rule, err := r.newRule("inputs."+name, r.Inputs[name])
		if err != nil {
			problems = append(problems, fmt.Errorf("input %q: %w", name, err))
		}
		r.inputs[name] = rule
		r.readsAll = r.readsAll || rule.isRow && !r.CreateTable // an input is not stored, so the fields still need columns
		for _, c := range r.Columns {
			r.logsDeletes = r.logsDeletes || r.storesOp(&rule) && sqlscan.Mentions(c.SQL, name)
		}
	}
	return errors.Join(problems...)
}

// Unstored returns the route's inputs, and then the columns that the table, which may be nil,
// is yet to get and whose types the config settles.
func (r *Route) Unstored(table *shape.Table) (columns []shape.NewColumn, _ error) {
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		typeName := r.impliedType(r.inputs[name])
		if typeName == "" {
			typeName = "text"
		}
		columns = append(columns, shape.NewColumn{Name: name, Type: typeName})
	}
	for _, name := range slices.Sorted(maps.Keys(r.rules)) {
		switch rule := r.rules[name]; {
		case !r.Grows(), rule.skip, table != nil && table.Column(name) != nil:
		case rule.sql != "" && rule.typeName == "":
			return nil, shape.Unfit("column %q is computed, and the sink is to create it: give it a type in columns", name)
		case r.declaredType(name) != "":
			columns = append(columns, shape.NewColumn{Name: name, Type: r.declaredType(name)})
		}
	}
	return columns, nil
}

// Expressions returns the route's expressions, ready to be planned. unstored are the
// columns of [Route.Unstored], with their types.
func (r *Route) Expressions(table *shape.Table, unstored []shape.Column) *shape.Expressions {
	all := &shape.Expressions{Unstored: unstored}
	if r.Where != "" {
		all.List = append(all.List, &shape.Expression{SQL: r.Where})
	}
	add := func(c *shape.Column, stored bool) {
		rule := r.rules[c.Name]
		if _, hidden := r.inputs[c.Name]; !hidden && !c.Generated && !rule.skip && c.Name != r.Mark() {
			all.Scope = append(all.Scope, c)
		}
		if rule.sql != "" {
			all.List = append(all.List, &shape.Expression{SQL: rule.sql, Column: c, Stored: stored})
		}
	}
	for i := 0; table != nil && i < len(table.Columns); i++ {
		add(&table.Columns[i], r.hasTable && table.Columns[i].TypeOID != 0) // a predicted column has no OID
	}
	for i := range unstored {
		if c := &unstored[i]; i < len(r.inputs) {
			c.Input, all.Scope = true, append(all.Scope, c)
		} else {
			add(c, false)
		}
	}
	return all
}

// storesOp reports whether a column with the rule makes the route a log of events.
func (r *Route) storesOp(rule *rule) bool {
	return r.traits.Changes && rule.from(spec.RootOp) && (r.Mode == spec.Insert || !r.hasTable)
}

// ruleOf returns the entry of columns or of inputs by which a cell is filled.
func (r *Route) ruleOf(c *shape.Column) rule {
	if c.Input {
		return r.inputs[c.Name]
	}
	return r.rules[c.Name]
}
