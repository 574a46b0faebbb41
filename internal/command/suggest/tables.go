package suggest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// origin is the source table of a change event: the values of its fields in originFields, or "".
type origin [len(originFields)]string

var originFields = [...]string{"db", "schema", "table", "collection"}

func originOf(c *content) (o origin) {
	for i, name := range originFields {
		if v := fieldOf(&c.Source, name); v.Kind == decode.String {
			o[i] = string(v.Content())
		}
	}
	return o
}

func (o origin) table() string { return cmp.Or(o[2], o[3]) }

func (o origin) String() string {
	return strings.Join(slices.DeleteFunc(o[:], func(part string) bool { return part == "" }), ".")
}

// bySourceTable returns a maker for each source table that the sample has rows of, or m alone
// if the topic is one table's.
func (m *maker) bySourceTable() (makers []*maker) {
	traits := m.Route.Envelope.Traits()
	var origins []origin
	events := map[origin][]content{}
	for _, c := range m.contents {
		if o := originOf(&c); traits.Changes && o.table() != "" && (c.Writes || c.Deletes) {
			if events[o] == nil {
				origins = append(origins, o)
			}
			events[o] = append(events[o], c)
		}
	}
	// A producer whose keys are not its rows' sends all tables to one topic by default. So the
	// route needs its match even if the sample shows one table, or others' rows would land in it.
	if len(origins) == 0 || len(origins) == 1 && traits.Key != spec.KeyOfOther {
		return []*maker{m}
	}
	m.note("Each route takes the events of one source table, by match. Those of other tables are passed over.")
	if slices.ContainsFunc(m.contents, func(c content) bool { return c.Unmarked }) {
		m.note("DECIDE: a tombstone does not name its table, so it is passed over. To have deletes, set the transform's delete.tombstone.handling.mode to rewrite.")
	}
	for _, o := range origins {
		part := &maker{sample: m.sample, Table: Table{Route: m.Route, origin: o}, contents: events[o]}
		if part.writes() == 0 {
			m.note("The sample has no row of the source table %q, so that has no route: raise --limit.", o)
			continue
		}
		if len(origins) > 1 {
			part.Route.Table = m.tableFor(o, origins, makers)
		}
		makers = append(makers, part)
	}
	if len(makers) == 0 { // only events that name no table have rows
		return []*maker{m}
	}
	return makers
}

var schemaPrefix = regexp.MustCompile(`^(("[^"]*")+|[^".]+)\.`)

// tableFor names a table after its source, in the schema of the route's own.
func (m *maker) tableFor(o origin, all []origin, earlier []*maker) string {
	base := plainName(o.table(), "source")
	if count(all, func(other origin) bool { return plainName(other.table(), "source") == base }) > 1 {
		base = plainName(o.String(), "source")
	}
	if base[0] <= '9' {
		base = "_" + base
	}
	base = schemaPrefix.FindString(m.Route.Table) + base
	for n, name := 2, base; ; n, name = n+1, base+"_"+strconv.Itoa(n) {
		if !slices.ContainsFunc(earlier, func(other *maker) bool { return other.Route.Table == name }) {
			return name
		}
	}
}
