package envelope

import (
	"bytes"
	"fmt"
	"math/big"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

func FuzzReadGivesJSONOrAnError(f *testing.F) {
	for _, seed := range [][2]string{
		{`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}`, `"+y4="`},
		{`{"type":"map","values":{"type":"int64","name":"io.debezium.time.MicroTimestamp"}}`, `[[1,9223372036854775807],["\n",1.5],[2,3]]`},
		{`{"type":"struct","name":"io.debezium.data.VariableScaleDecimal"}`, `{"scale":99999999,"value":""}`},
		{`{"type":"struct","name":"io.debezium.time.StructuredTime"}`, `{"hour":1,"specialValue":null}`},
		{`{"type":"struct","fields":[null]}`, `{}`},
		{`{"type":"array"}`, `[[]]`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, schema, payload string) {
		v, err := new(decode.Decoder).JSON(fmt.Appendf(nil, `{"schema":{"type":"array","items":%s},"payload":[%s]}`, schema, payload))
		if err != nil {
			return
		}
		if v, err = new(Reader).Read(&v, true); err == nil && v.Kind >= decode.Array {
			if _, err := new(decode.Decoder).JSON(v.Content()); err != nil {
				t.Errorf("%q is %v", v.Content(), err)
			}
		}
	})
}

func FuzzDecimalsAreExact(f *testing.F) {
	f.Add([]byte{0x80, 0, 0, 0, 0, 0, 0, 0}, int8(19))
	f.Add([]byte{0xff, 0, 0, 0, 0, 0, 0, 0, 1}, int8(-3))
	f.Add([]byte{0}, int8(100))
	f.Fuzz(func(t *testing.T, unscaled []byte, scale int8) {
		if len(unscaled) == 0 || len(unscaled) > 100 {
			return
		}
		n := big.NewInt(int64(int8(unscaled[0])))
		for _, b := range unscaled[1:] {
			n.Add(n.Lsh(n, 8), big.NewInt(int64(b)))
		}
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", n, -int(scale)))
		text, err := AppendDecimal(nil, unscaled, int(scale))
		if got, ok := new(big.Rat).SetString(string(text)); err != nil || !ok || got.Cmp(want) != 0 {
			t.Errorf("got %s and %v, want %s", text, err, want)
		}
	})
}

func TestAnArrayOfConnectsTimestampsHasNoZoneUnderDebezium(t *testing.T) {
	for debezium, want := range map[bool]string{true: `timestamp[] ["1970-01-01T00:00:01"]`, false: `timestamptz[] ["1970-01-01T00:00:01Z"]`} {
		v, err := new(decode.Decoder).JSON([]byte(`{"schema":{"type":"array","items":{"type":"int64","name":"` + timestampName + `"}},"payload":[1000]}`))
		if err == nil {
			v, err = new(Reader).Read(&v, debezium)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := v.Schema.Type + " " + string(v.Content()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASchemaIsCompiledOnceInABoundedCache(t *testing.T) {
	text := []byte(`{"type":"int32"}`)
	first, _ := compileSchema(text)
	if again, err := compileSchema(bytes.Clone(text)); err != nil || again != first {
		t.Errorf("got another schema, or %v", err)
	}
	for i := range 2 * maxSchemas {
		if _, err := compileSchema(fmt.Appendf(nil, `{"type":"int32","version":%d}`, i)); err != nil || len(schemas.byText) > maxSchemas {
			t.Fatalf("got %v with %d schemas", err, len(schemas.byText))
		}
	}
}
