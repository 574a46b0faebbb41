package mapping

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/record/schemas"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// The loads are those of make bench, without its servers.
const (
	orderColumns = "id bigint key, customer_id bigint, quantity int, total numeric, paid bool, created_at timestamptz, sku text, status text, note text"
	orderNote    = "please leave it with the neighbour at number 12"

	orderAvro = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"customer_id","type":"long"},
		{"name":"quantity","type":"int"},{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}},
		{"name":"paid","type":"boolean"},{"name":"created_at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"sku","type":"string"},{"name":"status","type":"string"},{"name":"note","type":"string"}]}`
	orderProtobuf = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Order { int64 id = 1; int64 customer_id = 2; int32 quantity = 3; string total = 4; bool paid = 5;
			google.protobuf.Timestamp created_at = 6; string sku = 7; string status = 8; string note = 9; }`
)

// order is the values of one, which differ with its number.
type order int64

func (o order) id() int64        { return 1_000_000 + int64(o) }
func (o order) cents() int64     { return 100 + int64(o)*7919%100_000 }
func (o order) total() string    { return fmt.Sprintf("%d.%02d", o.cents()/100, o.cents()%100) }
func (o order) unscaled() []byte { return binary.BigEndian.AppendUint32(nil, uint32(o.cents()))[1:] }
func (o order) at() time.Time    { return time.UnixMilli(1_767_225_600_000 + 7*int64(o)).UTC() }
func (o order) iso() string      { return o.at().Format(`"2006-01-02T15:04:05.000Z"`) }

func (o order) fields(total, at string) []string {
	return strings.Split(fmt.Sprintf(`"id":%d,"customer_id":%d,"quantity":%d,"total":%s,"paid":%t,"created_at":%s,"sku":"SKU-123456","status":"shipped","note":%q`,
		o.id(), 7*o.cents(), o%20, total, o%4 > 0, at, orderNote), ",")
}

func object(fields []string) string { return "{" + strings.Join(fields, ",") + "}" }

func (o order) json() string { return object(o.fields(o.total(), o.iso())) }

func (o order) shuffled() string {
	fields := o.fields(o.total(), o.iso())
	rand.New(rand.NewPCG(uint64(o), 1)).Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	return object(fields)
}

func (o order) ragged() string {
	random := rand.New(rand.NewPCG(uint64(o), 2))
	return object(slices.DeleteFunc(o.fields(o.total(), o.iso()), func(f string) bool { return f[1] != 'i' && random.IntN(4) == 0 }))
}

func (o order) payload(at string) string {
	return object(o.fields(`"`+base64.StdEncoding.EncodeToString(o.unscaled())+`"`, at))
}

// connectStruct spells the schema of fields that are each given as name:type, or as name:type:logical.
func connectStruct(name, fields string, more ...string) string {
	for field := range strings.FieldsSeq(fields) {
		parts := strings.Split(field+":", ":")
		more = append(more, fmt.Sprintf(`{"type":%q,"optional":true,"name":%q,"parameters":{"scale":"2"},"field":%q}`, parts[1], parts[2], parts[0]))
	}
	return fmt.Sprintf(`{"type":"struct","fields":[%s],"optional":true,"field":%q}`, strings.Join(more, ","), name)
}

func connectOrder(timeType string) string {
	return "id:int64 customer_id:int64 quantity:int32 total:bytes:org.apache.kafka.connect.data.Decimal paid:boolean " +
		"created_at:" + timeType + " sku:string status:string note:string"
}

func (o order) connect() string {
	return `{"schema":` + connectStruct("", connectOrder("int64:org.apache.kafka.connect.data.Timestamp")) + `,"payload":` + o.payload(fmt.Sprint(o.at().UnixMilli())) + "}"
}

func (o order) debezium() string {
	row := connectOrder("string:io.debezium.time.ZonedTimestamp")
	schema := connectStruct("", "op:string ts_ms:int64 ts_us:int64 ts_ns:int64", connectStruct("before", row), connectStruct("after", row),
		connectStruct("source", "version:string connector:string name:string ts_ms:int64 snapshot:string db:string sequence:string "+
			"ts_us:int64 ts_ns:int64 schema:string table:string txId:int64 lsn:int64 xmin:int64"),
		connectStruct("transaction", "id:string total_order:int64 data_collection_order:int64"))
	return fmt.Sprintf(`{"schema":%s,"payload":{"before":null,"after":%s,"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop",`+
		`"ts_ms":%[3]d,"snapshot":"false","db":"shop","sequence":"[\"%[4]d\",\"%[4]d\"]","ts_us":%[3]d000,"ts_ns":%[3]d000000,"schema":"public",`+
		`"table":"orders","txId":%[4]d,"lsn":%[4]d,"xmin":null},"transaction":null,"op":"u","ts_ms":%[3]d,"ts_us":%[3]d000,"ts_ns":%[3]d000000}}`,
		schema, o.payload(o.iso()), o.at().UnixMilli(), o.id())
}

func (o order) avro() string {
	sized := func(b []byte, text string) []byte { return append(binary.AppendVarint(b, int64(len(text))), text...) }
	b := binary.AppendVarint(binary.AppendVarint(binary.AppendVarint([]byte{0, 0, 0, 0, 1}, o.id()), 7*o.cents()), int64(o%20))
	b = binary.AppendVarint(append(sized(b, string(o.unscaled())), byte(min(o%4, 1))), o.at().UnixMilli())
	return string(sized(sized(sized(b, "SKU-123456"), "shipped"), orderNote))
}

func (o order) protobuf() string {
	number := func(b []byte, field protowire.Number, n int64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
	}
	sized := func(b []byte, field protowire.Number, text string) []byte {
		return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), text)
	}
	b := number(number(number([]byte{0, 0, 0, 0, 2, 0}, 1, o.id()), 2, 7*o.cents()), 3, int64(o%20))
	b = number(sized(b, 4, o.total()), 5, int64(min(o%4, 1)))
	b = sized(b, 6, string(number(number(nil, 1, o.at().Unix()), 2, int64(o.at().Nanosecond()))))
	return string(sized(sized(sized(b, 7, "SKU-123456"), 8, "shipped"), 9, orderNote))
}

// wide returns a record of 100 fields, and the columns for it.
func (o order) wide() (value, columns string) {
	fields, columns := []string{fmt.Sprint(`"id":`, o.id())}, "id bigint key"
	for i := 1; i < 100; i++ {
		fields = append(fields, fmt.Sprintf(`"field_%d":%s`, i,
			[]string{fmt.Sprint(o.id()), `"shipped12345"`, fmt.Sprint(o.cents()), o.total(), `"placed123"`, "true", o.iso()}[i%7]))
		columns += fmt.Sprintf(", field_%d %s", i, []string{"bigint", "text", "int", "numeric", "text", "bool", "timestamptz"}[i%7])
	}
	return object(fields), columns
}

type load struct {
	name    string
	route   spec.Route
	columns string
	value   func(order) string
}

func loads() []load {
	_, wideColumns := order(0).wide()
	return []load{
		{"json", spec.Route{}, orderColumns, order.json},
		{"ragged", spec.Route{}, orderColumns, order.ragged},
		{"shuffled", spec.Route{}, orderColumns, order.shuffled},
		{"wide", spec.Route{}, wideColumns, func(o order) string { value, _ := o.wide(); return value }},
		{"connect", spec.Route{}, orderColumns, order.connect},
		{"debezium", spec.Route{Envelope: spec.Debezium, Mode: spec.Upsert}, orderColumns, order.debezium},
		{"avro", spec.Route{Format: spec.Avro}, orderColumns, order.avro},
		{"protobuf", spec.Route{Format: spec.Protobuf}, orderColumns, order.protobuf},
	}
}

// start returns a mapper that has its plan, and a batch for it.
func (l load) start(t testing.TB, size int) (*Mapper, []record.Record) {
	url := registrytest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]map[string]string{
			"/schemas/ids/1": {"schema": orderAvro}, "/schemas/ids/2": {"schema": orderProtobuf, "schemaType": "PROTOBUF"},
		}[r.URL.Path])
	}))
	l.route.Table = "t"
	m, routes := new(Mapper), must(NewRoutes([]spec.Route{l.route}))
	m.Reset(routes, (&schemas.Set{Registry: must(registry.New(spec.Registry{URL: url}))}).Within(t.Context()))
	m.SetPlan(must(NewPlan(routes[0], tableOf(routes[0].Name, l.columns), shape.Dependencies{})))
	batch := make([]record.Record, size)
	for i := range batch {
		batch[i] = record.Record{Topic: "orders", Key: fmt.Append(nil, order(i).id()), Value: []byte(l.value(order(i)))}
	}
	return m, batch
}

func mapAll(t testing.TB, m *Mapper, batch []record.Record) {
	m.Clear()
	for i := range batch {
		if _, err := m.Map(&batch[i]); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNoFormatAllocatesForARecord(t *testing.T) {
	for _, l := range loads() {
		m, batch := l.start(t, 1000)
		// The count is the whole process's, so it has a few of the runtime's own.
		if allocs := testing.AllocsPerRun(3, func() { mapAll(t, m, batch) }); allocs > float64(len(batch)/20) {
			t.Errorf("%s: %v allocations for %d records", l.name, allocs, len(batch))
		}
	}
}

// The records of a batch are slices of one buffer, which may hold others by the next.
func TestRecordsAreNeitherChangedNorKept(t *testing.T) {
	for _, l := range loads() {
		m, batch := l.start(t, 20)
		var shared []byte
		for _, r := range batch {
			shared = append(append(shared, r.Key...), r.Value...)
		}
		original, want := slices.Clone(shared), ""
		for range 2 {
			shared = slices.Clone(original)
			for i, rest := 0, shared; i < len(batch); i++ {
				r := &batch[i]
				r.Key, rest = rest[:len(r.Key)], rest[len(r.Key):]
				r.Value, rest = rest[:len(r.Value)], rest[len(r.Value):]
			}
			if mapAll(t, m, batch); !slices.Equal(shared, original) {
				t.Errorf("%s: the records were changed", l.name)
			}
			if want == "" {
				want = show(m.RowSets()[0])
			}
			clear(shared)
			if got := show(m.RowSets()[0]); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", l.name, got, want)
			}
		}
		buffer := weak.Make(&shared[0])
		clear(batch)
		m.ForgetPlans()
		if runtime.GC(); buffer.Value() != nil {
			t.Errorf("%s: an idle mapper keeps its last batch in memory", l.name)
		}
		runtime.KeepAlive(m)
	}
}

// BenchmarkMap measures a record's way from its bytes to the text of COPY. It reports the
// fastest batch too, which other work on the machine disturbs the least.
func BenchmarkMap(b *testing.B) {
	for _, l := range loads() {
		b.Run(l.name, func(b *testing.B) {
			const size = 500
			m, batch := l.start(b, size)
			fastest := time.Hour
			for b.Loop() {
				start := time.Now()
				mapAll(b, m, batch)
				fastest = min(fastest, time.Since(start))
			}
			b.ReportMetric(float64(fastest)/size, "least-ns/record")
			b.ReportMetric(testing.AllocsPerRun(1, func() { mapAll(b, m, batch) })/size, "allocs/record")
		})
	}
}
