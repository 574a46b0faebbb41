package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// markersInALoad is about how many a load has. The meter is then right to about
// one record in a hundred.
const markersInALoad = 500

// markers are the ids of some rows that a load adds, each with the number of records
// that it stands for. Every contender commits a partition's records in order, so once
// a marker's row can be seen, those before it in its partition are loaded too.
type markers map[int64]int64

// chooseMarkers spaces them evenly in each partition of a load of n records. A marker is
// the first record with its id, and not one that the table will lack.
func chooseMarkers(n int64, ids iter.Seq[int64], lacks func(id int64) bool) markers {
	// With no factor of 2 or 5, the markers are also spread evenly where the ids are
	// dealt to 100 tables or 1,000 partitions.
	step := n/markersInALoad/10*10 + 1
	chosen := markers{}
	var highest int64
	var since [orders.Partitions]int64
	for id := range ids {
		records := &since[id%orders.Partitions]
		*records++
		if id > highest && *records >= step && (lacks == nil || !lacks(id)) {
			chosen[id], *records = *records, 0
		}
		highest = max(highest, id)
	}
	return chosen
}

// A meter tells how far a load is from the rows that another session can see. It looks
// up the markers that it has yet to find, through the primary key, so its cost does not
// grow with the table.
type meter struct {
	conn    *pgx.Conn
	query   string
	markers markers
	// pending has the ids that are still to come, for each table.
	pending [][]int64
	// loaded records are behind the markers that it has found, and total behind all.
	loaded, total int64
}

func (b *bench) openMeter(ctx context.Context, g goal) (*meter, error) {
	config, err := pgx.ParseConfig(b.Postgres.URL())
	if err != nil {
		return nil, err
	}
	// The one plan is made while the tables are empty, and must suit them when they are full.
	config.RuntimeParams["plan_cache_mode"], config.RuntimeParams["enable_seqscan"] = "force_generic_plan", "off"
	config.RuntimeParams["jit"] = "off"

	m := &meter{markers: g.markers, pending: make([][]int64, max(1, g.spread))}
	for id, records := range g.markers {
		table := id % int64(len(m.pending))
		m.pending[table], m.total = append(m.pending[table], id), m.total+records
	}
	var lookUps []string
	for i := range m.pending {
		table := "orders"
		if g.spread > 0 {
			table = manyTable(i)
		}
		lookUps = append(lookUps, fmt.Sprintf("SELECT id FROM %s WHERE id = ANY($%d)", table, i+1))
	}
	m.query = strings.Join(lookUps, " UNION ALL ")
	m.conn, err = pgx.ConnectConfig(ctx, config)
	return m, err
}

// read returns how many records are loaded.
func (m *meter) read(ctx context.Context) (int64, error) {
	// Each table adds to the query's cost, so more tables are asked less often.
	time.Sleep(time.Duration(len(m.pending)-1) * 400 * time.Microsecond)
	var arguments []any
	for _, ids := range m.pending {
		arguments = append(arguments, ids)
	}
	rows, _ := m.conn.Query(ctx, m.query, arguments...)
	found, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for _, id := range found {
		pending := &m.pending[id%int64(len(m.pending))]
		*pending = slices.DeleteFunc(*pending, func(other int64) bool { return other == id })
		m.loaded += m.markers[id]
	}
	return m.loaded, err
}
