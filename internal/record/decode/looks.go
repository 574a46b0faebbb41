package decode

import (
	"bytes"
	"encoding/json"
)

var signatures = []struct{ prefix, name string }{
	{"Obj\x01", "an Avro container file, where a record must hold one datum"},
	{"\xc3\x01", "Avro's single-object encoding, which is not read"},
	{"\x1f\x8b\x08", "gzip: leave compression to the producer's compression.type"},
	{"\x28\xb5\x2f\xfd", "Zstandard: leave compression to the producer's compression.type"},
	{"\x04\x22\x4d\x18", "LZ4: leave compression to the producer's compression.type"},
	{"\x82SNAPPY", "Snappy: leave compression to the producer's compression.type"},
	{"\xff\x06\x00\x00sNaPpY", "Snappy: leave compression to the producer's compression.type"},
	{"PK\x03\x04", "a zip file"},
	{"PAR1", "a Parquet file"},
	{"\xac\xed\x00\x05", "a serialized Java object"},
	{"<?xml", "XML"},
}

// LooksLike names what data seems to be, for the message about a record that
// its format cannot read. It returns "" if it has no guess.
func LooksLike(data []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(data, []byte(s.prefix)) {
			return s.name
		}
	}
	if len(data) > 18 && data[0] == 3 && (data[1] == 0 || data[1] == 5) {
		return "the framing of AWS Glue's registry, which is not read"
	}
	return ""
}

// IsDocument reports whether data is a JSON object or array.
func IsDocument(data []byte) bool {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, byteOrderMark))
	return len(data) > 0 && (data[0] == '{' || data[0] == '[') && json.Valid(data)
}
