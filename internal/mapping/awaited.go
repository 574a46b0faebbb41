package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// CreationPlan returns the plan for a table that is missing.
func CreationPlan(r *Route) *Plan {
	p := newPlan(r)
	for _, name := range slices.Concat(r.KeyColumns, slices.Sorted(maps.Keys(r.rules)), []string{r.VersionColumn, r.Mark()}) {
		if name != "" && !slices.Contains(p.awaited, name) {
			p.await(name)
		}
	}
	p.skipInputs()
	return p
}

// await notes a column that the config names and the table lacks.
func (p *Plan) await(name string) {
	rule := p.route.rules[name]
	if rule.byName() {
		p.names.add(name, skipped)
	} else {
		p.names.addSourced(name, p.route.AddColumns || p.Table == nil)
	}
	if !rule.skip || name == p.route.Mark() || name == p.route.Period.To {
		p.awaited = append(p.awaited, name)
	}
}

// awaits reports whether the row tells the type of an awaited column.
func (p *Plan) awaits(in *input) bool {
	for _, name := range p.awaited {
		if typeName, err := p.awaitedType(in, name); typeName != "" || err != nil {
			return true
		}
	}
	return false
}

// awaitedType returns the type for an awaited column, or "" if the row does not tell.
func (p *Plan) awaitedType(in *input, name string) (string, error) {
	r := p.route
	if declared := r.declaredType(name); declared != "" {
		return declared, nil
	}
	var v decode.Value
	var err error
	source := r.rules[name].source
	if source == nil {
		v = r.fieldFor(in.row, name)
	} else if v, err = in.read(source, false); err != nil {
		return "", err
	}
	if v.Kind == decode.Absent && slices.Contains(r.KeyColumns, name) {
		key, err := in.Key()
		if err != nil {
			return "", err
		}
		if key.Kind != decode.Object && key.Schema != nil && TypeFor(key) != "" {
			return TypeFor(key), nil
		}
		if key.Kind != decode.Object && TypeFor(key) != "" {
			return cmp.Or(r.keyType(), TypeFor(key)), nil
		}
		v = r.fieldOfKey(key, name, source)
	}
	switch {
	case slices.Contains(r.KeyColumns, name) && v.Kind <= decode.Null:
		return "", fmt.Errorf("column %q is part of the key, and neither the record's value nor its key fills it", name)
	case name == r.VersionColumn && v.Kind != decode.Number && v.Kind != decode.String && v.Kind != decode.Bytes:
		return "", fmt.Errorf("column %q is the version_column, and the record has no number or string for it", name)
	}
	return TypeFor(&v), nil
}

// DeclaredColumns returns the columns that the table is yet to get and whose types the
// config settles, so that they can be checked before any record comes.
func (p *Plan) DeclaredColumns() (columns []shape.NewColumn, err error) {
	for _, name := range p.awaited {
		if err := shape.CheckColumnName(name); err != nil {
			return nil, shape.Unfit("%q cannot name a column, since %v: choose another name", name, err)
		}
		if typeName := p.route.declaredType(name); typeName != "" {
			columns = append(columns, shape.NewColumn{Name: name, Type: typeName})
		}
	}
	return columns, nil
}

// CheckColumns returns a [shape.UnfitError] if the route could not fill one of columns.
func (r *Route) CheckColumns(columns []shape.Column) error {
	trial := newPlan(r)
	for i := range columns {
		if err := trial.add(&columns[i]); err != nil {
			return shape.Unfit("%v", err)
		}
	}
	return nil
}
