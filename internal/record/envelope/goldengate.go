package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errGoldenGateType = errors.New("a GoldenGate event whose op_type is not I, U, D or T: leave the formatter's operation keys at their defaults")
	goldenGateLeft    = []string{"before", "after", "table"}
)

func isGoldenGate(v *decode.Value) bool {
	switch string(Field(v, "op_type").Text) {
	case "I", "U", "D":
		return Field(v, "after").Kind == decode.Object || Field(v, "before").Kind == decode.Object
	case "T":
		return Field(v, "table").Kind == decode.String && Field(v, "op_ts").Kind == decode.String
	}
	return false
}

func (r *Reader) readGoldenGate(v *decode.Value, e *Event) (err error) {
	e.Op, e.KeyNames = Field(v, "op_type"), Field(v, "primary_keys")
	image, name := Field(v, "after"), "after"
	switch string(e.Op.Text) {
	case "I":
		e.Operation, e.Row, e.Creates = Write, image, true
	case "U":
		e.Operation, e.Row, e.Before = Write, image, Field(v, "before")
	case "D":
		image, name = Field(v, "before"), "before"
		e.Operation, e.Before = Delete, image
	case "T":
		e.Operation = Truncate
	default:
		if e.Op.Kind != decode.String {
			return notFrom(spec.GoldenGate, v, "it has no op_type")
		}
		return errGoldenGateType
	}
	if e.Operation != Truncate && image.Kind != decode.Object {
		return fmt.Errorf("a GoldenGate event whose %s is %s, not a row: have it write operations, with format=json or messageFormatting=op", name, image.Kind)
	}
	// The table is [[CATALOG.]SCHEMA.]TABLE.
	qualified := Field(v, "table")
	aliases := [...]alias{{"qualified_table", qualified}, {name: "table"}, {name: "schema"}, {name: "db"}}
	rest := qualified.Content()
	for i := 1; i < len(aliases) && len(rest) > 0 && qualified.Kind == decode.String; i++ {
		dot := bytes.LastIndexByte(rest, '.')
		aliases[i].value, rest = decode.StringOf(rest[dot+1:]), rest[:max(dot, 0)]
	}
	e.Source, err = r.describe(v, goldenGateLeft, aliases[:]...)
	return err
}
