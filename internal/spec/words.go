package spec

// Each type here is a key of the config that takes one of a few words. A value is
// spelled as its word, and the zero value is the key's default.

// Format is how the bytes of a key or a value are encoded. The default is JSON for
// a value. For a key it is auto: JSON if it is that, and otherwise text.
type Format string

// The formats.
const (
	JSON     Format = "json"
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
	CSV      Format = "csv"
	// EJSON is MongoDB's extended JSON.
	EJSON Format = "ejson"
	Text  Format = "text"
	Bytes Format = "bytes"
	Int32 Format = "int32"
	Int64 Format = "int64"
)

// ValueFormats and KeyFormats list the words of format and key_format, with the default first.
var (
	ValueFormats = []Format{JSON, Avro, Protobuf, CSV, EJSON, Text, Bytes}
	KeyFormats   = []Format{"auto", JSON, Avro, Protobuf, CSV, EJSON, Text, Bytes, Int32, Int64}
)

// NeedsSchema reports whether the bytes cannot be read without a schema.
func (f Format) NeedsSchema() bool { return f == Avro || f == Protobuf }

// Flat reports whether the format gives a single value, with no fields.
func (f Format) Flat() bool { return f == Text || f == Bytes || f == Int32 || f == Int64 }

// OnDelete is what a route does with a delete or a tombstone.
type OnDelete string

// The choices of on_delete.
const (
	DeleteRow    OnDelete = ""
	IgnoreDelete OnDelete = "ignore"
	MarkDeleted  OnDelete = "mark"
)

// OnTruncate is what a route does when its source table is truncated.
type OnTruncate string

// The choices of on_truncate.
const (
	StopAtTruncate OnTruncate = ""
	IgnoreTruncate OnTruncate = "ignore"
	ApplyTruncate  OnTruncate = "apply"
)

// Encoding says how a string holds bytes, a number or a JSON document.
type Encoding string

// The encodings. By default the column's type decides.
const (
	Base64    Encoding = "base64"
	Hex       Encoding = "hex"
	PlainText Encoding = "text"
)

// Unit is what a number counts, if it stands for a time. Every decoded value has
// one, so it is a byte and not a word.
type Unit uint8

// The units. The zero Unit says that it is not known.
const (
	NoUnit Unit = iota
	Seconds
	Millis
	Micros
	Nanos
	Days
)

// UnitWords holds the config's word for each unit from Seconds on.
var UnitWords = []string{"s", "ms", "us", "ns", "days"}
