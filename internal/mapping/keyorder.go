package mapping

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// keySegments remembers in which segment a filler last had each key, so that of two
// routes into one table only the rows of one key need to keep their order.
type keySegments map[uint64]int

// anyKey is the fingerprint of a row that could have any key.
const anyKey = 0

var fingerprintSeed = maphash.MakeSeed()

// orderedByKey reports whether the rows of p and q, which share a table, are
// independent unless they have the same key.
func (p *Plan) orderedByKey(q *Plan) bool {
	return p.keysIndependent && q.keysIndependent && p.route.Name == q.route.Name &&
		slices.EqualFunc(p.key, q.key, func(a, b ruledCell) bool { return p.columns[a.cell].Name == q.columns[b.cell].Name })
}

// latest returns the last segment that may have the key.
func (t keySegments) latest(fingerprint uint64) (segment int, found bool) {
	same, hasSame := t[fingerprint]
	unknown, hasUnknown := t[anyKey]
	return max(same, unknown), hasSame || hasUnknown
}

// fingerprint is the same for rows whose keys PostgreSQL holds equal. It leaves
// out the columns for which text cannot tell that.
func (f *filler) fingerprint() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, c := range f.plan.key {
		v := f.values[c.cell]
		if v == nil || v.Kind == decode.Null || v.Kind >= decode.Array {
			return anyKey
		}
		var buffer [64]byte
		text := bytes.TrimSpace(v.Content())
		switch name := f.plan.columns[c.cell].TypeName; {
		case name == "smallint", name == "integer", name == "bigint", name == "numeric":
			if text = appendNumber(buffer[:0], text); len(text) == 0 {
				return anyKey
			}
		case name == "uuid":
			text = bytes.Trim(decode.FoldName(buffer[:0], text), "{}")
		case name != "text" && !strings.HasPrefix(name, "character varying") || strings.HasSuffix(name, "]"):
			continue
		case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0: // invalid_text: replace may make it equal to another key
			return anyKey
		}
		_, _ = h.Write(text) // it never fails
		_ = h.WriteByte(0)
	}
	return h.Sum64() | 1
}
