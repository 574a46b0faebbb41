package route

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// growth is the error by which a row asks for columns, or for its table.
type growth struct {
	plan    *plan
	columns []table.NewColumn
	key     []string // of a table that is to be created
}

func (*growth) Error() string { return "the table lacks columns" }

var rootTypes = map[spec.Root]string{
	spec.RootHeader: "text", spec.RootHeaders: "jsonb", spec.RootTopic: "text", spec.RootPartition: "integer",
	spec.RootOffset: "bigint", spec.RootTimestamp: "timestamptz", spec.RootIndex: "integer",
	spec.RootOp: "text", spec.RootSource: "jsonb",
}

// typeFor returns the type that v's schema gives, else the widest for values like
// v, or "" if v does not tell.
func typeFor(v *decode.Value) string {
	if v.Schema != nil && v.Schema.Type != "" {
		return v.Schema.Type
	}
	switch v.Kind {
	case decode.Bool:
		return "boolean"
	case decode.Number:
		return "numeric"
	case decode.String, decode.Bytes:
		return "text"
	case decode.Array, decode.Object:
		return "jsonb"
	}
	return ""
}

// declaredType returns the type that the config implies for a column, or "".
func (r *route) declaredType(name string) string {
	rule := r.rules[name]
	switch {
	case rule.typeName != "":
		return rule.typeName
	case name == r.Mark():
		return "boolean"
	case rule.unit != spec.NoUnit && rule.unit != spec.Days:
		return "timestamptz"
	case rule.layout != "":
		return rule.layout.Type()
	case rule.unit == spec.Days:
		return "date"
	case r.Columns[name].Scale != nil, r.Columns[name].Encoding == "text":
		return "numeric"
	case r.Columns[name].Encoding != "":
		return "bytea"
	case rule.constant != nil:
		return cmp.Or(typeFor(rule.constant), "text")
	case rule.source == nil, len(rule.source.Path) > 0:
		return ""
	case rule.from(spec.RootValue):
		return cmp.Or(flatTypes[r.Format], "jsonb")
	case rule.from(spec.RootKey):
		return r.keyType()
	}
	return rootTypes[rule.source.Root]
}

// keyType returns the type for a whole key. Under auto, the key 5 may be followed
// by the key a5.
func (r *route) keyType() string {
	if r.KeyFormat == "json" {
		return ""
	}
	return cmp.Or(flatTypes[r.KeyFormat], "text")
}

// planCreation returns the plan for a table that is missing.
func planCreation(r *route) *plan {
	p := &plan{route: r, names: newNames()}
	for _, name := range slices.Concat(r.KeyColumns, slices.Sorted(maps.Keys(r.rules)), []string{r.VersionColumn, r.Mark()}) {
		if name != "" && !slices.Contains(p.awaited, name) {
			p.await(name)
		}
	}
	return p
}

// await notes a column that the config names and the table lacks.
func (p *plan) await(name string) {
	rule := p.route.rules[name]
	if rule.byName() {
		p.names.add(name, skipped)
	} else {
		p.names.addSourced(name, p.route.AddColumns || p.shape == nil)
	}
	if !rule.skip || name == p.route.Mark() {
		p.awaited = append(p.awaited, name)
	}
}

// awaits reports whether the row tells the type of an awaited column.
func (p *plan) awaits(in *input) bool {
	for _, name := range p.awaited {
		if typeName, err := p.awaitedType(in, name); typeName != "" || err != nil {
			return true
		}
	}
	return false
}

func (p *plan) awaitedType(in *input, name string) (string, error) {
	r := p.route
	if declared := r.declaredType(name); declared != "" {
		return declared, nil
	}
	var v decode.Value
	var err error
	source := r.rules[name].source
	if source == nil {
		v = fieldLike(in.row, name)
	} else if v, err = in.read(source, false); err != nil {
		return "", err
	}
	if v.Kind == decode.Absent && slices.Contains(r.KeyColumns, name) {
		key, err := in.readKey()
		if err != nil {
			return "", err
		}
		if key.Kind != decode.Object && key.Schema != nil && typeFor(key) != "" {
			return typeFor(key), nil
		}
		if key.Kind != decode.Object && typeFor(key) != "" {
			return cmp.Or(r.keyType(), typeFor(key)), nil
		}
		v = fieldOfKey(key, name, source)
	}
	switch {
	case slices.Contains(r.KeyColumns, name) && v.Kind <= decode.Null:
		return "", fmt.Errorf("column %q is part of the key, and neither the record's value nor its key fills it", name)
	case name == r.VersionColumn && v.Kind != decode.Number && v.Kind != decode.String && v.Kind != decode.Bytes:
		return "", fmt.Errorf("column %q is the version_column, and the record has no number or string for it", name)
	}
	return typeFor(&v), nil
}

// mayAdd reports whether a field that fills no column could have one of its own.
func (p *plan) mayAdd(field []byte) bool {
	_, taken := p.names.exact[string(field)]
	return !taken && !p.route.pathFields[string(field)]
}

// growthFor returns the [growth] that in.row asks for, nil if it asks for none,
// or why the record is bad. The columns are in the order of the row's fields.
func (p *plan) growthFor(in *input) error {
	r := p.route
	g := &growth{plan: p}
	room := table.MaxColumns
	if p.shape != nil {
		room -= len(p.shape.Columns)
	}
	members := in.row.Members()
	for member := members.Next(); member != nil && in.row.Kind == decode.Object && len(g.columns) <= max(room, 0); member = members.Next() {
		if err := g.addField(in.row, member); err != nil {
			return err
		}
	}
	for _, name := range p.awaited {
		typeName, err := p.awaitedType(in, name)
		if err != nil {
			return err
		}
		if name == r.Mark() && typeName == "boolean" {
			typeName += " not null default false"
		}
		g.set(name, typeName)
	}
	g.columns = slices.DeleteFunc(g.columns, func(c table.NewColumn) bool { return c.Type == "" })
	if g.key = r.KeyColumns; p.shape == nil && len(g.key) == 0 && r.mode != spec.Insert {
		if err := g.keyFromRecord(in); err != nil {
			return err
		}
	}
	switch {
	case len(g.columns) > max(room, 0):
		return fmt.Errorf("its fields would take table %s past %d columns, where growth stops: add the columns by hand, or keep the value in a jsonb column", r.name, table.MaxColumns)
	case len(g.columns) > 0:
		return g
	case p.shape != nil:
		return nil
	case in.row.Kind != decode.Object && !r.flat:
		return r.notAnObject(in.row.Kind)
	}
	return errors.New("the record fills no column: it has no field to create the table from")
}

func (g *growth) addField(row *decode.Value, member *decode.Member) error {
	p, r := g.plan, g.plan.route
	typeName := typeFor(&member.Value)
	switch to := p.names.find(member.Name); {
	case to.cell == skipped:
		for _, name := range p.awaited {
			if bytes.Equal(decode.FoldName(nil, []byte(name)), decode.FoldName(nil, member.Name)) {
				g.set(name, "") // takes its place
			}
		}
		return nil
	case to.cell == ambiguous, !p.mayAdd(member.Name), !r.AddColumns && (p.shape != nil || r.readsAll):
		return nil
	case to.cell >= 0 && row.At([]spec.Selector{{Name: p.columns[to.cell].Name, Index: -1}}).Kind == decode.Absent:
		return nil // it fills that column
	case typeName == "" && r.AddColumns:
		return nil
	}
	if err := table.CheckColumnName(string(member.Name)); err != nil {
		return fmt.Errorf("field %q cannot name a column, since %w: give it a column of another name in columns, or skip it there", shown(member.Name), err)
	}
	// Without add_column no later record can tell a null's type, and text takes anything.
	g.set(string(member.Name), cmp.Or(typeName, "text"))
	return nil
}

func (g *growth) set(name, typeName string) {
	if i := slices.IndexFunc(g.columns, func(c table.NewColumn) bool { return c.Name == name }); i >= 0 {
		g.columns[i].Type = typeName
	} else {
		g.columns = append(g.columns, table.NewColumn{Name: name, Type: typeName})
	}
}

// keyFromRecord makes the fields of the Kafka key the key of a table that is to
// be created, where the mode needs one and the route names none.
func (g *growth) keyFromRecord(in *input) error {
	r := g.plan.route
	key, err := in.readKey()
	if err != nil {
		return err
	}
	members := key.Members()
	for m := members.Next(); m != nil && key.Kind == decode.Object && r.split == nil; m = members.Next() {
		name := string(m.Name)
		i := slices.IndexFunc(g.columns, func(c table.NewColumn) bool {
			s := r.rules[c.Name].source
			renames := s != nil && (s.Root == spec.RootValue || s.Root == spec.RootKey) && len(s.Path) == 1 && s.Path[0].Name == name
			return renames || bytes.Equal(decode.FoldName(nil, []byte(c.Name)), decode.FoldName(nil, m.Name))
		})
		if i >= 0 {
			name = g.columns[i].Name
		} else {
			if table.CheckColumnName(name) != nil || typeFor(&m.Value) == "" || r.rules[name].skip {
				return fmt.Errorf("field %q of the key cannot be a column: set key_columns", shown(m.Name))
			}
			g.set(name, typeFor(&m.Value))
		}
		if !slices.Contains(g.key, name) {
			g.key = append(g.key, name)
		}
	}
	if len(g.key) == 0 {
		return fmt.Errorf("mode %s needs a key for the table that it creates, and the record's key has no fields to make one: set key_columns", r.mode)
	}
	return nil
}
