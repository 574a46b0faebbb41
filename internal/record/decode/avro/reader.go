package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// A null and a record take no bytes of their own, so a few bytes could stand
// for any number of values. A record may hold freeValues, and valuesPerByte
// more for each of its bytes.
const freeValues, valuesPerByte = 10_000, 16

var (
	errShort    = errors.New("it ends too soon")
	errLong     = errors.New("more follows its end")
	errInteger  = errors.New("an integer is too large for its type")
	errLength   = errors.New("a length is negative")
	errBoolean  = errors.New("a boolean is neither 0 nor 1")
	errChoice   = errors.New("a union or an enum has no such member")
	errTooMany  = errors.New("it claims far more values than it has bytes")
	errTooLarge = fmt.Errorf("larger than %d MiB", decode.MaxSize>>20)
)

// Decode reads one datum that fills data. The value is valid until b's next use.
// An error quotes nothing of data.
func (s *Schema) Decode(b *decode.Builder, data []byte) (decode.Value, error) {
	if len(data) > decode.MaxSize {
		return decode.Value{}, errTooLarge
	}
	b.Reset()
	r := reader{b: b, data: data, allowed: freeValues + valuesPerByte*int64(len(data))}
	r.value(s.root, s.root.info)
	if err := r.end(); err != nil && b.Err() == nil {
		return decode.Value{}, fmt.Errorf("not Avro of its schema: %w, at byte %d", err, r.pos)
	}
	return b.Value()
}

// DecodeFramed is Decode for what follows a registry's id. There, Confluent's
// serializers write a schema of bytes with no length, be it a decimal.
func (s *Schema) DecodeFramed(b *decode.Builder, data []byte) (decode.Value, error) {
	switch {
	case s.root.kind != kindBytes:
		return s.Decode(b, data)
	case s.root.logical != logicalNone:
		return s.Decode(b, append(binary.AppendVarint(nil, int64(len(data))), data...))
	}
	v, err := decode.Raw(data)
	v.Schema = s.root.info
	return v, err
}

// reader keeps its first error, after which it reads zeros.
type reader struct {
	b       *decode.Builder
	data    []byte
	pos     int
	allowed int64 // further values
	err     error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) end() error {
	if r.pos < len(r.data) {
		r.fail(errLong)
	}
	return r.err
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.data[r.pos:])
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0:
		r.fail(errInteger)
	case r.err == nil:
		r.pos += size
		return n
	}
	return 0
}

func (r *reader) int() int64 {
	n := r.long()
	if n != int64(int32(n)) {
		r.fail(errInteger)
	}
	return n
}

func (r *reader) take(size int64) []byte {
	switch {
	case size < 0:
		r.fail(errLength)
	case size > int64(len(r.data)-r.pos):
		r.fail(errShort)
	case r.err == nil:
		r.pos += int(size)
		return r.data[r.pos-int(size) : r.pos : r.pos]
	}
	return nil
}

// choose returns nil after an error.
func (r *reader) choose(parts []part) *part {
	i := r.long()
	if i < 0 || i >= int64(len(parts)) {
		r.fail(errChoice)
	}
	if r.err != nil {
		return nil
	}
	return &parts[i]
}

func (r *reader) value(n *node, info *decode.Schema) {
	b := r.b
	if r.allowed--; r.allowed < 0 {
		r.fail(errTooMany)
	}
	if r.fail(b.Err()); r.err != nil {
		return
	}
	switch n.kind {
	case kindNull:
		b.Null(info)
	case kindBoolean:
		if data := r.take(1); r.err == nil && data[0] <= 1 {
			b.Bool(info, data[0] == 1)
		} else {
			r.fail(errBoolean)
		}
	case kindInt:
		b.Int(info, r.int())
	case kindLong:
		b.Int(info, r.long())
	case kindFloat:
		if data := r.take(4); r.err == nil {
			b.Float(info, float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 32)
		}
	case kindDouble:
		if data := r.take(8); r.err == nil {
			b.Float(info, math.Float64frombits(binary.LittleEndian.Uint64(data)), 64)
		}
	case kindString:
		b.String(info, r.take(r.long()))
	case kindBytes, kindFixed:
		size := int64(n.size)
		if n.kind == kindBytes {
			size = r.long()
		}
		if data := r.take(size); r.err == nil {
			r.binary(n, info, data)
		}
	case kindEnum:
		if symbol := r.choose(n.parts); symbol != nil {
			b.String(info, symbol.name)
		}
	case kindUnion:
		if branch := r.choose(n.parts); branch != nil {
			r.value(branch.node, branch.info)
		}
	case kindRecord:
		b.Object(info)
		for i := 0; i < len(n.parts) && r.err == nil; i++ {
			field := &n.parts[i]
			b.Name(field.name)
			r.value(field.node, field.info)
		}
		b.End()
	case kindArray:
		b.Array(info)
		r.blocks(n)
	case kindMap:
		b.Object(info)
		r.blocks(n)
	}
}

// blocks reads the members of an array or a map, and closes it.
func (r *reader) blocks(n *node) {
	item := &n.parts[0]
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size, for a reader that skips it
		}
		if count < 0 || count > r.allowed {
			r.fail(errTooMany)
		}
		for ; count > 0 && r.err == nil; count-- {
			if n.kind == kindMap {
				r.b.Name(r.take(r.long()))
			}
			r.value(item.node, item.info)
		}
	}
	r.b.End()
}
