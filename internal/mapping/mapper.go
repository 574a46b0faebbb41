package mapping

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record"
)

// A split, or a field that fills several columns, makes rows that are far larger than
// their records. So rows have bounds of their own, in bytes.
const (
	// maxPending is the size at which the rows so far are due to be written.
	maxPending = 16 << 20
	// One record's rows may take maxExpansion, or expansionFactor times its own size.
	maxExpansion, expansionFactor = 64 << 20, 8
	// maxPooled is the most memory that is kept for later rows.
	maxPooled = 16 << 20
	// rowSetCost is about what a row set takes without its rows.
	rowSetCost = 512
)

// Mapper gathers the rows of one topic's records. The zero Mapper is ready for
// [Mapper.Reset], and keeps its memory from one use to the next.
type Mapper struct {
	routes  []*Route
	fillers []filler         // by the routes' places
	changes []*record.Change // one for each reading
	offer   offer            // of the record at hand
	several bool             // whether a record may hold several events

	sets       []*RowSet
	childSets  []*RowSet // those that hang on sets
	passedOver int64
	// cost is the sets' memory, and maxCost what the record at hand may take it to.
	cost, maxCost int
	// top is the last segment so far, and floor the first after the last truncate.
	top, floor int

	spareSets    []*RowSet
	spareChanges []*record.Change
}

// Reset starts on the routes of a topic, with no rows and no plans.
func (m *Mapper) Reset(routes []*Route, schemas record.Schemas) {
	m.ForgetPlans()
	m.routes, m.fillers = routes, slices.Grow(m.fillers[:0], len(routes))[:len(routes)]
	m.spareChanges, m.changes = append(m.spareChanges, m.changes...), m.changes[:0]
	m.several = slices.ContainsFunc(routes, func(r *Route) bool { return r.traits.Several })
	for _, r := range routes {
		i := slices.IndexFunc(m.changes, func(c *record.Change) bool { return c.Reading == r.Reading })
		if i < 0 {
			i, m.changes = len(m.changes), append(m.changes, reuse(&m.spareChanges))
			m.changes[i].Use(r.Reading, schemas)
		}
		m.fillers[r.Place].in.Change = m.changes[i]
	}
}

// Plan returns the route's plan, or nil if the mapper has none.
func (m *Mapper) Plan(r *Route) *Plan { return m.fillers[r.Place].plan }

// SetPlan gives a route its plan. The mapper must have no rows of that route.
func (m *Mapper) SetPlan(p *Plan) { m.fillers[p.route.Place].reset(p) }

// ForgetPlans drops the rows, and has the mapper ask for each route's plan anew. It also
// lets go of the records, so that an idle mapper keeps no batch in memory.
func (m *Mapper) ForgetPlans() {
	m.Clear()
	for i := range m.fillers {
		m.fillers[i].forget()
	}
	for _, c := range m.changes {
		c.Forget()
	}
}

// Full reports whether the rows so far are due to be written.
func (m *Mapper) Full() bool { return m.cost >= maxPending }

// RowSets returns the rows since the last Clear. Call [Mapper.Sort] before writing them.
func (m *Mapper) RowSets() []*RowSet { return m.sets }

// Counts returns, since the last Clear, how many records rightly gave no row, and how
// many fields filled no column.
func (m *Mapper) Counts() (passedOver, unknownFields int64) {
	for i := range m.fillers {
		unknownFields += m.fillers[i].unknown
	}
	return m.passedOver, unknownFields
}

// Clear drops the rows and the counts, and keeps the plans.
func (m *Mapper) Clear() {
	pooled := 0
	m.spareSets = slices.DeleteFunc(append(append(m.spareSets, m.sets...), m.childSets...), func(s *RowSet) bool {
		pooled += rowSetCost + s.Rows.Size()
		return pooled > maxPooled
	})
	clear(m.sets)
	clear(m.childSets)
	m.childSets = m.childSets[:0]
	m.sets, m.passedOver, m.cost, m.top, m.floor = m.sets[:0], 0, 0, 0, 0
	for i := range m.fillers {
		f := &m.fillers[i]
		f.last, f.keySegments, f.unknown = nil, nil, 0
	}
}

func reuse[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	item := (*spare)[last]
	*spare = (*spare)[:last]
	return item
}
