package pgtext

import (
	"bytes"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
)

// isSet reports whether v is MySQL's SET on its way to an array. Where no schema says so, a
// string that starts as a document or as an array's literal does is not split.
func (c *Converter) isSet(v *decode.Value) bool {
	if c.family != familyArray || v.Kind != decode.String {
		return false
	}
	if v.Schema != nil {
		return envelope.IsSet(v)
	}
	return c.commaSets && !bytes.HasPrefix(v.Text, []byte("{")) && !bytes.HasPrefix(v.Text, []byte("["))
}

// appendSet converts members with commas between. MySQL allows no comma in a member.
func (c *Converter) appendSet(dst []byte, v *decode.Value) ([]byte, error) {
	var b decode.Builder
	b.Array(nil)
	if len(v.Text) > 0 {
		for member := range bytes.SplitSeq(v.Content(), []byte(",")) {
			b.String(nil, member)
		}
	}
	b.End()
	members, err := b.Value()
	if err != nil {
		return dst, err
	}
	return c.appendDimension(dst, &members, 0, &extent{})
}
