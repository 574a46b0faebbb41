package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// unscaled is an order's total as Connect and Avro carry a decimal.
func unscaled(o orders.Order) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(o.Cents))[1:]
}

// connectFields spells fields that are each given as type:name.
func connectFields(fields string) string {
	var spelled []string
	for field := range strings.FieldsSeq(fields) {
		kind, name, _ := strings.Cut(field, ":")
		spelled = append(spelled, fmt.Sprintf(`{"type":%q,"optional":true,"field":%q}`, kind, name))
	}
	return strings.Join(spelled, ",")
}

func connectRow(timeType, timeName string) string {
	return `{"type":"struct","fields":[` + connectFields("int64:id int64:customer_id int32:quantity") +
		`,{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2"},"field":"total"},` +
		connectFields("boolean:paid") + `,{"type":"` + timeType + `","optional":true,"name":"` + timeName + `","version":1,"field":"created_at"},` +
		connectFields("string:sku string:status string:note") + `],"optional":true,"name":"shop.public.orders.Value"`
}

var (
	envelopeStart = `{"schema":` + connectRow("int64", "org.apache.kafka.connect.data.Timestamp") + `},"payload":`

	debeziumRow   = connectRow("string", "io.debezium.time.ZonedTimestamp")
	debeziumStart = `{"schema":{"type":"struct","fields":[` + debeziumRow + `,"field":"before"},` + debeziumRow + `,"field":"after"},` +
		`{"type":"struct","fields":[` + connectFields("string:version string:connector string:name int64:ts_ms string:snapshot string:db "+
		"string:sequence int64:ts_us int64:ts_ns string:schema string:table int64:txId int64:lsn int64:xmin") +
		`],"optional":false,"name":"io.debezium.connector.postgresql.Source","field":"source"},` +
		`{"type":"struct","fields":[` + connectFields("string:id int64:total_order int64:data_collection_order") +
		`],"optional":true,"name":"event.block","version":1,"field":"transaction"},` +
		connectFields("string:op int64:ts_ms int64:ts_us int64:ts_ns") +
		`],"optional":false,"name":"shop.public.orders.Envelope","version":2},"payload":{"before":null,"after":`
)

func appendPayload(o orders.Order, b []byte, createdAt string) []byte {
	return fmt.Appendf(b, `{"id":%d,"customer_id":%d,"quantity":%d,"total":"%s","paid":%t,"created_at":%s,"sku":"%s","status":"%s","note":"%s"}`,
		o.ID, o.CustomerID, o.Quantity, base64.StdEncoding.EncodeToString(unscaled(o)), o.Paid, createdAt, o.SKU, o.Status, o.Note)
}

func appendEnvelope(o orders.Order, b []byte) []byte {
	return append(appendPayload(o, append(b, envelopeStart...), fmt.Sprint(o.CreatedAt.UnixMilli())), '}')
}

func appendDebezium(o orders.Order, b []byte) []byte {
	b = appendPayload(o, append(b, debeziumStart...), o.CreatedAt.Format(`"2006-01-02T15:04:05.000000Z"`))
	return fmt.Appendf(b, `,"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":%[1]d,"snapshot":"false",`+
		`"db":"shop","sequence":"[\"%[2]d\",\"%[2]d\"]","ts_us":%[1]d000,"ts_ns":%[1]d000000,"schema":"public","table":"orders",`+
		`"txId":%[3]d,"lsn":%[2]d,"xmin":null},"transaction":null,"op":"u","ts_ms":%[1]d,"ts_us":%[1]d000,"ts_ns":%[1]d000000}}`,
		o.CreatedAt.UnixMilli(), 24_000_000+200*o.ID, 700+o.ID)
}

const (
	avroID, protobufID = 1, 2

	avroSchema = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"customer_id","type":"long"},
		{"name":"quantity","type":"int"},{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}},
		{"name":"paid","type":"boolean"},{"name":"created_at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"sku","type":"string"},{"name":"status","type":"string"},{"name":"note","type":"string"}]}`
	protobufSchema = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Order { int64 id = 1; int64 customer_id = 2; int32 quantity = 3; string total = 4; bool paid = 5;
			google.protobuf.Timestamp created_at = 6; string sku = 7; string status = 8; string note = 9; }`
)

// startRegistry stands in for a schema registry that has the two.
func startRegistry() *httptest.Server {
	mux := http.NewServeMux()
	for id, answer := range map[int]map[string]string{
		avroID: {"schema": avroSchema}, protobufID: {"schema": protobufSchema, "schemaType": "PROTOBUF"},
	} {
		mux.HandleFunc(fmt.Sprint("/schemas/ids/", id), func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(answer) // the sink would ask again
		})
	}
	return httptest.NewServer(mux)
}

func appendAvro(o orders.Order, b []byte) []byte {
	sized := func(b []byte, text string) []byte { return append(binary.AppendVarint(b, int64(len(text))), text...) }
	b = append(b, 0, 0, 0, 0, avroID)
	b = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(b, o.ID), o.CustomerID), int64(o.Quantity))
	b = append(sized(b, string(unscaled(o))), byte(protowire.EncodeBool(o.Paid)))
	return sized(sized(sized(binary.AppendVarint(b, o.CreatedAt.UnixMilli()), o.SKU), o.Status), o.Note)
}

func appendProtobuf(o orders.Order, b []byte) []byte {
	number := func(b []byte, field protowire.Number, n int64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
	}
	sized := func(b []byte, field protowire.Number, text string) []byte {
		return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), text)
	}
	b = append(b, 0, 0, 0, 0, protobufID, 0)
	b = number(number(number(b, 1, o.ID), 2, o.CustomerID), 3, int64(o.Quantity))
	b = number(sized(b, 4, fmt.Sprintf("%d.%02d", o.Cents/100, o.Cents%100)), 5, int64(protowire.EncodeBool(o.Paid)))
	b = sized(b, 6, string(number(number(nil, 1, o.CreatedAt.Unix()), 2, int64(o.CreatedAt.Nanosecond()))))
	return sized(sized(sized(b, 7, o.SKU), 8, o.Status), 9, o.Note)
}
