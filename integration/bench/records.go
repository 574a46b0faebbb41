package main

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// rewritten yields n orders, of which every second rewrites one of the last
// 1,000 keys.
func rewritten(n int64) iter.Seq[orders.Order] {
	random := func(i int64) int64 { return rand.New(rand.NewPCG(uint64(i), 1)).Int64N(1000) }
	return rekeyed(n, func(i int64) int64 {
		if newest := (i + 1) / 2; i%2 == 0 {
			return max(1, newest-random(i))
		}
		return (i + 1) / 2
	})
}

func rekeyed(n int64, key func(i int64) int64) iter.Seq[orders.Order] {
	return func(yield func(orders.Order) bool) {
		for o := range orders.First(n) {
			if o.ID = key(o.ID); !yield(o) {
				return
			}
		}
	}
}

// picked holds for one id in n, and evenly over the partitions.
func picked(id, n int64) bool { return id*7919%1_000_003%n == 0 }

func countPicked(records, n int64) (count int64) {
	for id := int64(1); id <= records; id++ {
		if picked(id, n) {
			count++
		}
	}
	return count
}

func appendSomeUnreadable(o orders.Order, b []byte) []byte {
	if b = o.AppendJSON(b); picked(o.ID, 100) {
		return b[:len(b)-20]
	}
	return b
}

func appendSomeRefused(o orders.Order, b []byte) []byte {
	if picked(o.ID, 1000) {
		o.Quantity = 0
	}
	return o.AppendJSON(b)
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
