package config

import (
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readExpressions reads where and inputs, once the route has its columns.
func readExpressions(s *section, r *spec.Route) {
	r.Where = s.get("where").name()
	inputs := s.get("inputs")
	for name, item := range inputs.section().all() {
		before := len(s.r.problems)
		input := readColumn(item, r)
		if r.Inputs == nil {
			r.Inputs = map[string]spec.Column{}
		}
		r.Inputs[name] = input
		switch {
		case len(s.r.problems) > before:
		case name == "" || len(name) > spec.MaxName || strings.Contains(name, "\x00"):
			item.fail("must be a name of 1 to %d bytes", spec.MaxName)
		case input.Skip:
			item.fail("is never stored, so it cannot be skipped; leave it out")
		case input.SQL != "":
			item.fail("is read from the record, and takes no sql; write that in the expressions that use it")
		}
	}
	refuse(inputs, len(r.Inputs) > 0 && !r.Computes(), "has no use without where, or a column that has sql")
}

// readColumnSQL reads the expression among the keys of one column.
func readColumnSQL(s *section) string {
	sql := s.get("sql")
	refuse(sql, s.has("sql") && !sql.isSet(), `has no value; write SQL's null as "null"`)
	refuse(s.value, sql.isSet() && s.has("const"), "takes only one of sql and const")
	return sql.name()
}
