package envelope

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// These say why a row with a [Placeholder] cannot be written.
var (
	ErrPlaceholderInKey    = errors.New("a column of the key, or the version_column, holds Debezium's placeholder: set REPLICA IDENTITY FULL on the source table")
	ErrPlaceholderInNewRow = errors.New("a new row has Debezium's placeholder, as happens when a key changes, so the value is in no event: " +
		"set REPLICA IDENTITY FULL on the source table")
	ErrNoStoredRow = errors.New("the event has Debezium's placeholder, and the table has no row whose value could be kept: " +
		"have Debezium snapshot the row, set REPLICA IDENTITY FULL on the source table, or skip the column")
)

// DefaultPlaceholder is the text of a [Placeholder] unless the connector sets another.
const DefaultPlaceholder = "__debezium_unavailable_value"

// Placeholder is what Debezium sends for a large value that an update left alone.
type Placeholder struct {
	raw []byte
	// spellings are the strings that stand for it, in columns of one type or another.
	spellings []string
	longest   int
}

// NewPlaceholder takes the connector's unavailable.value.placeholder, or "" for
// its default.
func NewPlaceholder(setting string) (*Placeholder, error) {
	setting = cmp.Or(setting, DefaultPlaceholder)
	raw := []byte(setting)
	if digits, ok := strings.CutPrefix(setting, "hex:"); ok {
		var err error
		if raw, err = hex.DecodeString(digits); err != nil || len(raw) == 0 {
			return nil, errors.New("pairs of hexadecimal digits must follow hex: in the placeholder")
		}
	}
	id := md5.Sum(raw) // as Java's UUID.nameUUIDFromBytes
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	p := &Placeholder{raw: raw, spellings: []string{
		string(raw),
		base64.StdEncoding.EncodeToString(raw),
		base64.URLEncoding.EncodeToString(raw),
		hex.EncodeToString(raw),
		fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		fmt.Sprintf("{%s:%[1]s}", decode.AppendQuoted(nil, raw)), // an hstore as JSON text
	}}
	for _, s := range p.spellings {
		p.longest = max(p.longest, len(`\u0000`)*len(s))
	}
	return p, nil
}

// Is reports whether v is the placeholder, in any of its forms.
func (p *Placeholder) Is(v *decode.Value) bool {
	return v.Kind >= decode.Array && p.fills(v) || p.spells(v)
}

// fills reports whether a container holds the placeholder and nothing else.
func (p *Placeholder) fills(v *decode.Value) bool {
	if len(v.Text) > p.longest {
		return false
	}
	members := v.Members()
	first := members.Next()
	switch {
	case first == nil:
		return false
	case v.Kind == decode.Array && first.Value.Kind == decode.Number:
		return p.counts(v)
	case v.Kind == decode.Object && !bytes.Equal(first.Name, p.raw):
		return false
	}
	return p.spells(&first.Value) && members.Next() == nil
}

func (p *Placeholder) spells(v *decode.Value) bool {
	if v.Kind != decode.String && v.Kind != decode.Bytes || len(v.Text) < len(p.raw) || len(v.Text) > p.longest {
		return false
	}
	text := v.Content()
	return slices.ContainsFunc(p.spellings, func(s string) bool { return s == string(text) })
}

// counts reports whether an array has a number for each of the bytes, which in
// Java have a sign.
func (p *Placeholder) counts(array *decode.Value) bool {
	members := array.Members()
	for _, b := range p.raw {
		var digits [4]byte
		m := members.Next()
		if m == nil || !bytes.Equal(m.Value.Text, strconv.AppendInt(digits[:0], int64(int8(b)), 10)) {
			return false
		}
	}
	return members.Next() == nil
}
