package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var typeOIDs = map[string]uint32{"bool": 16, "bigint": 20, "int": 23, "text": 25, "timestamptz": 1184, "numeric": 1700, "jsonb": 3802}

// tableOf makes a shape from columns such as "id int key, n text".
func tableOf(name spec.Name, columns string) *shape.Table {
	table := &shape.Table{Name: name}
	for column := range strings.SplitSeq(columns, ", ") {
		words := strings.Fields(column)
		table.Columns = append(table.Columns, shape.Column{
			Name: words[0], TypeName: strings.Replace(words[1], "int", "integer", 1), PrimaryKey: len(words) > 2, Ordered: true,
			Type: pgtext.Catalog{25: {Category: "S"}}.Resolve(pgtext.TypeRef{OID: typeOIDs[words[1]], Modifier: -1}),
		})
	}
	if key := table.KeyColumns(nil); key != nil {
		table.Unique = []shape.UniqueIndex{{Columns: key}}
	}
	return table
}

// from makes columns of pairs of a name and a source.
func from(pairs ...string) map[string]spec.Column {
	columns := map[string]spec.Column{}
	for pair := range slices.Chunk(pairs, 2) {
		columns[pair[0]] = spec.Column{From: spec.MustSource(pair[1])}
	}
	return columns
}

func when(source, value string) []spec.Condition {
	return []spec.Condition{{Source: spec.MustSource(source), Values: []string{value}}}
}

// recordOf takes a key, a space and a value. A dash is no key, or a tombstone.
func recordOf(line string) *record.Record {
	key, value, _ := strings.Cut(line, " ")
	r := &record.Record{Topic: "in"}
	if key != "-" {
		r.Key = []byte(key)
	}
	if value != "-" {
		r.Value = []byte(value)
	}
	return r
}

// example is some records, and what routes make of them.
type example struct {
	// routes fill the table t unless they name another.
	routes []spec.Route
	// tables holds each table's columns. One that is not in it is to be created.
	tables map[string]string
	// child, if set, has a foreign key to the table t.
	child   string
	records []string
	// want has a line for each error, and then one for each row set in the order of writing.
	want []string
}

// run maps the records. It returns the mapper, and the tables that it asked for.
func (e example) run(t *testing.T) (m *Mapper, asked []string) {
	t.Helper()
	configs := slices.Clone(e.routes)
	for i := range configs {
		configs[i].Table = cmp.Or(configs[i].Table, "t")
	}
	m = new(Mapper)
	m.Reset(must(NewRoutes(configs)), nil)
	var got []string
	for _, line := range e.records {
		r, err := m.Map(recordOf(line))
		for r != nil {
			asked = append(asked, r.Table)
			r, err = m.Resume(e.plan(r))
		}
		if g, ok := errors.AsType[*Growth](err); ok {
			got = append(got, fmt.Sprint("grow ", g.Columns, g.Key))
		} else if err != nil {
			got = append(got, "error "+err.Error())
		}
	}
	if m.Sort(); got == nil {
		for _, set := range m.RowSets() {
			got = append(got, show(set))
		}
	}
	matches := func(got, want string) bool {
		says, isError := strings.CutPrefix(want, "error ")
		return got == want || isError && strings.HasPrefix(got, "error ") && strings.Contains(got, says)
	}
	if !slices.EqualFunc(got, e.want, matches) {
		t.Errorf("\ngot  %q\nwant %q", got, e.want)
	}
	return m, asked
}

func (e example) plan(r *Route) *Plan {
	columns, exists := e.tables[r.Table]
	if !exists {
		return CreationPlan(r)
	}
	oid := func(table string) uint32 { return crc32.ChecksumIEEE([]byte(table)) }
	d := shape.Dependencies{OID: oid(r.Table)}
	if r.Table == e.child {
		d.Parents = []uint32{oid("t")}
	}
	return must(NewPlan(r, tableOf(r.Name, columns), d))
}

// show spells a row set with the cells that each row has. A minus marks a delete, and a
// question mark a row that must be stored already.
func show(set *RowSet) string {
	text := set.Route.Table + " " + [...]string{Apply: string(set.Target.Mode), Sweep: "sweep", Truncate: "truncate", Move: "move"}[set.Action]
	for row := range set.Rows.Len() {
		var cells []string
		for i, c := range set.Rows.Columns() {
			if cell := set.Rows.Cell(row, i); len(cell) > 0 {
				cells = append(cells, c.Name+"="+strings.TrimSpace(string(cell)))
			}
		}
		if text += " "; set.Rows.IsDelete(row) {
			text += "-"
		} else if set.Rows.NeedsStored(row) != nil {
			text += "?"
		}
		text += "(" + strings.Join(cells, " ") + ")"
	}
	return text
}

// oneTable is an example of one route, into the table t.
type oneTable struct {
	route         spec.Route
	columns       string // empty if the table is missing
	records, want []string
}

func runAll(t *testing.T, cases map[string]oneTable) {
	t.Helper()
	for name, c := range cases {
		e := example{routes: []spec.Route{c.route}, records: c.records, want: c.want}
		if c.columns != "" {
			e.tables = map[string]string{"t": c.columns}
		}
		t.Run(name, func(t *testing.T) { e.run(t) })
	}
}

func list(lines ...string) []string { return lines }
