package envelope

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

const (
	connectPrefix  = "org.apache.kafka.connect.data."
	debeziumPrefix = "io.debezium."

	decimalName     = connectPrefix + "Decimal"
	timestampName   = connectPrefix + "Timestamp"
	variableName    = debeziumPrefix + "data.VariableScaleDecimal"
	bitsName        = debeziumPrefix + "data.Bits"
	documentName    = debeziumPrefix + "data.Json"
	setName         = debeziumPrefix + "data.EnumSet"
	yearName        = debeziumPrefix + "time.Year"
	floatVectorName = debeziumPrefix + "data.FloatVector"
	isoPrefix       = debeziumPrefix + "time.Iso"
	partsPrefix     = debeziumPrefix + "time.Structured"
)

// logical is what a schema's name says of its values.
type logical struct {
	sql  string
	time decode.TimeKind
	unit spec.Unit
}

var logicals = map[string]logical{
	connectPrefix + "Date": {"date", decode.Date, spec.Days},
	connectPrefix + "Time": {"time", decode.TimeOfDay, spec.Millis},
	timestampName:          {"timestamptz", decode.Instant, spec.Millis},
	decimalName:            {sql: "numeric"},

	debeziumPrefix + "time.Date":           {"date", decode.Date, spec.Days},
	debeziumPrefix + "time.Time":           {"time", decode.TimeOfDay, spec.Millis},
	debeziumPrefix + "time.MicroTime":      {"time", decode.TimeOfDay, spec.Micros},
	debeziumPrefix + "time.NanoTime":       {"time", decode.TimeOfDay, spec.Nanos},
	debeziumPrefix + "time.Timestamp":      {"timestamp", decode.LocalTimestamp, spec.Millis},
	debeziumPrefix + "time.MicroTimestamp": {"timestamp", decode.LocalTimestamp, spec.Micros},
	debeziumPrefix + "time.NanoTimestamp":  {"timestamp", decode.LocalTimestamp, spec.Nanos},
	debeziumPrefix + "time.MicroDuration":  {"interval", decode.Duration, spec.Micros},
	debeziumPrefix + "time.NanoDuration":   {"interval", decode.Duration, spec.Nanos},
	debeziumPrefix + "time.ZonedTimestamp": {sql: "timestamptz"},
	debeziumPrefix + "time.ZonedTime":      {sql: "timetz"},
	debeziumPrefix + "time.Interval":       {sql: "interval"},

	isoPrefix + "Date":             {sql: "date"},
	isoPrefix + "Time":             {sql: "time"},
	isoPrefix + "Timestamp":        {sql: "timestamp"},
	partsPrefix + "Date":           {sql: "date"},
	partsPrefix + "Time":           {sql: "time"},
	partsPrefix + "Timestamp":      {sql: "timestamp"},
	partsPrefix + "ZonedTime":      {sql: "timetz"},
	partsPrefix + "ZonedTimestamp": {sql: "timestamptz"},
	partsPrefix + "Duration":       {sql: "interval"},

	variableName: {sql: "numeric"},
	documentName: {sql: "jsonb"},
	bitsName:     {sql: "bit varying"},

	debeziumPrefix + "data.Xml":                {sql: "xml"},
	debeziumPrefix + "data.Uuid":               {sql: "uuid"},
	debeziumPrefix + "data.Ltree":              {sql: "ltree"},
	debeziumPrefix + "data.Tsvector":           {sql: "tsvector"},
	debeziumPrefix + "data.geometry.Geometry":  {sql: "geometry"},
	debeziumPrefix + "data.geometry.Geography": {sql: "geography"},
	debeziumPrefix + "data.geometry.Point":     {sql: "point"},
	debeziumPrefix + "data.geometry.Circle":    {sql: "circle"},
	debeziumPrefix + "data.geometry.Line":      {sql: "line"},
	debeziumPrefix + "data.DoubleVector":       {sql: "vector"},
	floatVectorName:                            {sql: "vector"},
	debeziumPrefix + "data.SparseDoubleVector": {sql: "sparsevec"},
	debeziumPrefix + "data.SparseVector":       {sql: "sparsevec"},
}

// wallClock replaces Connect's Timestamp in a Debezium row, where it stands for
// a column with no zone.
var wallClock = &decode.Schema{Type: "timestamp", Name: debeziumPrefix + "time.Timestamp", Time: decode.LocalTimestamp, Unit: spec.Millis}

var wallClocks = &decode.Schema{Type: "timestamp[]", Items: wallClock}

// These logical types stand for another type in one database than in the rest.
var (
	// mysqlTimes are intervals, since MySQL's TIME spans 838 hours each way.
	mysqlTimes = map[spec.Unit]*decode.Schema{
		spec.Millis: {Type: "interval", Name: debeziumPrefix + "time.Time", Time: decode.TimeOfDay, Unit: spec.Millis},
		spec.Micros: {Type: "interval", Name: debeziumPrefix + "time.MicroTime", Time: decode.TimeOfDay, Unit: spec.Micros},
		spec.Nanos:  {Type: "interval", Name: debeziumPrefix + "time.NanoTime", Time: decode.TimeOfDay, Unit: spec.Nanos},
	}
	halfVector = &decode.Schema{Type: "halfvec", Name: floatVectorName, Items: &decode.Schema{Type: "real"}}
)

// refine returns s with what its name, or its elements' name, adds to it.
func refine(s *decode.Schema) *decode.Schema {
	l, named := logicals[s.Name]
	if !named && s.Items != nil && strings.HasSuffix(s.Type, "[]") {
		if _, named = logicals[s.Items.Name]; named {
			l.sql = arrayOf(refine(s.Items))
		}
	}
	if !named {
		return s
	}
	refined := *s
	refined.Type, refined.Time, refined.Unit = l.sql, l.time, l.unit
	precision, _ := strconv.Atoi(s.Parameters["connect.decimal.precision"])
	scale, err := strconv.Atoi(s.Parameters["scale"])
	length, _ := strconv.Atoi(s.Parameters["length"])
	switch {
	case s.Name == decimalName && err == nil && precision > 0 && precision <= 1000 && scale >= -1000 && scale <= 1000:
		refined.Type = fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case s.Name == bitsName && length > 0 && length <= 1<<16:
		refined.Type = fmt.Sprintf("bit(%d)", length)
	}
	return &refined
}

func arrayOf(item *decode.Schema) string {
	if item.Type == "jsonb" && item.Name != documentName || strings.HasSuffix(item.Type, "[]") {
		return "jsonb"
	}
	return item.Type + "[]"
}

// IsDocument reports whether v's schema says that its string is JSON text.
func IsDocument(v *decode.Value) bool { return v.Schema != nil && v.Schema.Name == documentName }

// DocumentText is the schema of a string that a JSON column is to take as a document's text.
var DocumentText = &decode.Schema{Name: documentName}

// IsSet reports whether v's schema says that its string is MySQL's SET.
func IsSet(v *decode.Value) bool { return v.Schema != nil && v.Schema.Name == setName }

// IsBits reports whether v's schema says that its bytes are a string of bits, the lowest first.
func IsBits(v *decode.Value) bool { return v.Schema != nil && v.Schema.Name == bitsName }

// IsYear reports whether v's schema says that its number is a year, and so no count.
func IsYear(v *decode.Value) bool { return v.Schema != nil && v.Schema.Name == yearName }

// Infinity returns the word for a count or a time that Debezium sends in place of
// an infinite one, and else "". days says that a count is of days.
func Infinity(text []byte, days bool) string {
	switch string(text) {
	case "2146033979":
		if days {
			return "Infinity"
		}
	case "-2147472691":
		if days {
			return "-Infinity"
		}
	case "9223372036825200000", "9223372036854775807", "+292278994-08-16T23:00:00Z", "+5877611-06-21Z":
		return "Infinity"
	case "-9223372036832400000", "-9223372036854775808", "-292275055-05-16T23:00:00Z", "-5877611-06-22Z":
		return "-Infinity"
	}
	return ""
}
