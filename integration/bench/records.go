package main

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A keying gives the id of a load's record i, counted from 1.
type keying func(i int64) int64

func distinct(i int64) int64 { return i }

// rewriting has every second record rewrite one of the last 1,000 keys.
func rewriting(i int64) int64 {
	newest := (i + 1) / 2
	if i%2 == 0 {
		return max(1, newest-rand.New(rand.NewPCG(uint64(i), 1)).Int64N(1000))
	}
	return newest
}

// coldEvery is how many records of hot there are to each that has a key of its own. Those
// are for the meter, and go to the partition of the key that they stand in for.
const coldEvery = 1009

// hot has ten keys.
func hot(i int64) int64 {
	if i%coldEvery == 0 {
		return i*orders.Partitions + i%10
	}
	return i % 10
}

func (key keying) ids(n int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := int64(1); i <= n && yield(key(i)); i++ {
		}
	}
}

func (key keying) orders(n int64) iter.Seq[orders.Order] {
	return func(yield func(orders.Order) bool) {
		for o := range orders.First(n) {
			if o.ID = key(o.ID); !yield(o) {
				return
			}
		}
	}
}

// goal is what n records come to in the usual table, but for the ids that it lacks. That may be nil.
func (key keying) goal(n int64, lacks func(id int64) bool) goal {
	g := goal{records: n, tables: ordersTable, markers: chooseMarkers(n, key.ids(n), lacks)}
	for _, id := range slices.Compact(slices.Sorted(key.ids(n))) {
		if lacks == nil || !lacks(id) {
			g.rows++
		}
	}
	return g
}

// oneIn picks one id in n, and evenly over the partitions.
func oneIn(n int64) func(id int64) bool {
	return func(id int64) bool { return id*7919%1_000_003%n == 0 }
}

// unreadable cuts the picked orders short.
func unreadable(picked func(id int64) bool) encoder {
	return func(o orders.Order, b []byte) []byte {
		if b = o.AppendJSON(b); picked(o.ID) {
			return b[:len(b)-20]
		}
		return b
	}
}

// checkedTable refuses the orders that refused picks.
const checkedTable = ordersTable + "; ALTER TABLE orders ADD CHECK (quantity > 0)"

func refused(picked func(id int64) bool) encoder {
	return func(o orders.Order, b []byte) []byte {
		if picked(o.ID) {
			o.Quantity = 0
		}
		return o.AppendJSON(b)
	}
}

// appendRagged leaves out each field but the id with a chance of one in four.
func appendRagged(o orders.Order, b []byte) []byte {
	whole := o.AppendJSON(nil)
	random := rand.New(rand.NewPCG(uint64(o.CustomerID), 2))
	for i, field := range bytes.Split(whole[:len(whole)-1], []byte(`,"`)) {
		if i == 0 {
			b = append(b, field...)
		} else if random.IntN(4) > 0 {
			b = append(append(b, `,"`...), field...)
		}
	}
	return append(b, '}')
}

// A wide order has its id, and then these kinds of column in turn.
const wideColumns = 100

var wideTypes = []string{"bigint", "text", "integer", "numeric(10,2)", "text", "boolean", "timestamptz"}

func wideTable() string {
	columns := []string{"id bigint PRIMARY KEY"}
	for i := 1; i < wideColumns; i++ {
		columns = append(columns, fmt.Sprintf("field_%d %s", i, wideTypes[i%len(wideTypes)]))
	}
	return "CREATE TABLE orders (" + strings.Join(columns, ", ") + ")"
}

func appendWide(o orders.Order, b []byte, asJSON bool) []byte {
	quote, at := "", o.CreatedAt.Format("2006-01-02T15:04:05.000Z")
	if asJSON {
		quote, b = `"`, append(b, `{"id":`...)
	}
	b = strconv.AppendInt(b, o.ID, 10)
	for i := 1; i < wideColumns; i++ {
		if asJSON {
			b = append(strconv.AppendInt(append(b, `,"field_`...), int64(i), 10), `":`...)
		} else {
			b = append(b, '\t')
		}
		switch wideTypes[i%len(wideTypes)] {
		case "text":
			b = append(strconv.AppendInt(append(append(b, quote...), o.Status...), int64(o.Cents+i), 10), quote...)
		case "numeric(10,2)":
			b = strconv.AppendFloat(b, float64(o.Cents+i)/100, 'f', 2, 64)
		case "boolean":
			b = strconv.AppendBool(b, o.Paid)
		case "timestamptz":
			b = append(append(append(b, quote...), at...), quote...)
		default:
			b = strconv.AppendInt(b, o.CustomerID+int64(i), 10)
		}
	}
	if asJSON {
		return append(b, '}')
	}
	return append(b, '\n')
}
