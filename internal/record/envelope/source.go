package envelope

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// alias is a field that an event's source has beside the producer's own, so that a route
// names a table in one way whatever the producer.
type alias struct {
	name  string
	value decode.Value
}

// describe makes an event's source of the object's fields, but for those named in leave, and of
// the aliases that have a value. It is valid until the next call.
func (r *Reader) describe(object *decode.Value, leave []string, aliases ...alias) (decode.Value, error) {
	if r.SkipSource {
		return decode.Value{}, nil
	}
	b := &r.memory.source
	b.Reset()
	b.Object(nil)
	members := object.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if !slices.Contains(leave, string(m.Name)) {
			b.Name(m.Name)
			b.Add(&m.Value)
		}
	}
	for i := range aliases {
		if a := &aliases[i]; a.value.Kind != decode.Absent {
			b.Name([]byte(a.name))
			b.Add(&a.value)
		}
	}
	b.End()
	return b.Value()
}

func word(text string) decode.Value { return decode.StringOf([]byte(text)) }

// either returns the first value, or the second if that is absent.
func either(first, second decode.Value) decode.Value {
	if first.Kind == decode.Absent {
		return second
	}
	return first
}
