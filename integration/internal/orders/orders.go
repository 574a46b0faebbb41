// Package orders is the workload of the demo and the benchmark: made-up orders,
// and the servers and sink processes that carry them.
package orders

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Partitions is how many partitions a topic of orders has.
const Partitions = 8

// Columns defines a table that an order fits, with no key.
const Columns = `id bigint NOT NULL, customer_id bigint, quantity integer, total numeric(10,2),
	paid boolean, created_at timestamptz, sku text, status text, note text`

// Order is about 210 bytes as JSON. Its texts need no escaping in JSON or COPY.
type Order struct {
	ID, CustomerID    int64
	Quantity, Cents   int
	Paid              bool
	CreatedAt         time.Time
	SKU, Status, Note string
}

var (
	opening  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	statuses = []string{"placed", "packed", "shipped", "delivered", "returned"}
	notes    = []string{
		"please leave it with the neighbour at number",
		"ring twice, then wait at the back door of flat",
		"gift wrap it, with the birthday card from box",
		"deliver on a weekday morning to loading bay",
	}
)

// New returns the order with this id, the same one each time.
func New(id int64) Order {
	r := rand.New(rand.NewPCG(uint64(id), 0))
	return Order{
		ID:         id,
		CustomerID: 1 + r.Int64N(1_000_000),
		Quantity:   1 + r.IntN(20),
		Cents:      100 + r.IntN(100_000),
		Paid:       r.IntN(4) > 0,
		CreatedAt:  opening.Add(time.Duration(id) * 7 * time.Millisecond),
		SKU:        "SKU-" + strconv.Itoa(100_000+r.IntN(900_000)),
		Status:     statuses[r.IntN(len(statuses))],
		Note:       notes[r.IntN(len(notes))] + " " + strconv.Itoa(1+r.IntN(999)),
	}
}

// AppendJSON appends the order as a record's value.
func (o Order) AppendJSON(b []byte) []byte {
	return o.append(b, `{"id":%d,"customer_id":%d,"quantity":%d,"total":%d.%02d,"paid":%t,"created_at":"%s","sku":"%s","status":"%s","note":"%s"}`)
}

// AppendRow appends the order as a line of text COPY.
func (o Order) AppendRow(b []byte) []byte {
	return o.append(b, "%d\t%d\t%d\t%d.%02d\t%t\t%s\t%s\t%s\t%s\n")
}

func (o Order) append(b []byte, format string) []byte {
	return fmt.Appendf(b, format, o.ID, o.CustomerID, o.Quantity, o.Cents/100, o.Cents%100, o.Paid,
		o.CreatedAt.Format("2006-01-02T15:04:05.000Z07:00"), o.SKU, o.Status, o.Note)
}

// First yields the orders 1 to n.
func First(n int64) iter.Seq[Order] {
	return func(yield func(Order) bool) {
		for id := int64(1); id <= n && yield(New(id)); id++ {
		}
	}
}

// Messages yields each order as a JSON record, keyed and partitioned by its id.
// A message is valid only until the next.
func Messages(topic string, orders iter.Seq[Order]) iter.Seq[*kafka.Message] {
	return func(yield func(*kafka.Message) bool) {
		m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}}
		for o := range orders {
			m.TopicPartition.Partition = int32(o.ID % Partitions)
			m.Key = strconv.AppendInt(m.Key[:0], o.ID, 10)
			m.Value = o.AppendJSON(m.Value[:0])
			if !yield(m) {
				return
			}
		}
	}
}
