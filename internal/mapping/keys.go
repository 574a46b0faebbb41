package mapping

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// keyFill says how the Kafka key fills the key columns that the value lacks.
type keyFill struct {
	// open are the cells that it may fill: those filled by name or from the value.
	open []ruledCell
	// scalar says that a key with no fields fills the one open cell.
	scalar bool
}

func newKeyFill(key []ruledCell) (k keyFill) {
	for _, c := range key {
		if c.byName() || c.from(spec.RootValue) {
			k.open = append(k.open, c)
		}
	}
	// If a column already takes its value from the Kafka key, a scalar key is meant for
	// that column, and must not also fill one that the value left out.
	k.scalar = len(k.open) == 1 && !slices.ContainsFunc(key, func(c ruledCell) bool { return c.from(spec.RootKey) })
	return k
}

var wholeKey = spec.Source{Root: spec.RootKey}

// rowKey returns the Kafka key, or nothing if the envelope's keys do not name rows.
func (f *filler) rowKey(in *input) (*decode.Value, error) {
	traits := f.plan.route.traits
	if traits.Key == spec.KeyOfOther {
		return &noKey, nil
	}
	key, err := in.Key()
	if err == nil && traits.Changes && key.Kind == decode.Bytes && bytes.HasPrefix(key.Text, []byte("Struct{")) {
		return f.parseStruct(key.Text), nil
	}
	return key, err
}

var (
	noKey       decode.Value
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
)

// parseStruct reads a key as Connect's StringConverter writes it: Struct{a=1,b=x}. That has no
// escapes, so where a value has a comma the fields cannot be told, and the key is of no use.
func (f *filler) parseStruct(text []byte) *decode.Value {
	b := &f.structText
	b.Reset()
	b.Object(nil)
	inside, closed := bytes.CutSuffix(text[len("Struct{"):], []byte("}"))
	mayGoOn := false // as the value cn=x does in Struct{dn=cn=x,ou=y}
	for field := range bytes.SplitSeq(inside, []byte(",")) {
		name, value, named := bytes.Cut(field, []byte("="))
		if !closed || !named || mayGoOn || b.Err() != nil {
			return &noKey
		}
		mayGoOn = bytes.Contains(value, []byte("="))
		if b.Name(name); wholeNumber.Match(value) { // which a date or a time is, as in the value
			b.Number(nil, value)
		} else {
			b.Bytes(nil, value)
		}
	}
	b.End()
	f.structKey, _ = b.Value() // which is absent after an error
	return &f.structKey
}

// fillFromKey fills, from the Kafka key, those of fill's cells that are still absent.
func (f *filler) fillFromKey(in *input, fill *keyFill) error {
	for i := range fill.open {
		c := &fill.open[i]
		if f.values[c.cell] != nil {
			continue
		}
		key, err := f.rowKey(in)
		if err != nil {
			return err
		}
		var v decode.Value
		switch {
		case key.Kind == decode.Absent:
		case key.Kind == decode.Array && f.plan.route.traits.Key == spec.KeyInOrder:
			if length(key) != len(f.plan.orderedKey) {
				return errKeyOrder
			}
			v = key.At([]spec.Selector{{Index: slices.Index(f.plan.orderedKey, c.cell)}})
		// After a delete event, which has named its row, a tombstone's bare key may be any column's value.
		case key.Kind != decode.Object && in.Tombstone && f.plan.route.traits.Changes:
		case key.Kind != decode.Object && fill.scalar:
			v, _ = in.read(&wholeKey, key.Schema == nil && f.converters[c.cell].TakesBytes()) // it cannot fail, since Key has not
		case key.Kind != decode.Object, in.Tombstone && f.plan.isBeyondKey(key, c):
		case !c.byName() || f.plan.route.Flatten:
			if err := f.checkNestedKey(key, *c); err != nil {
				return err
			}
			v = f.plan.route.fieldOfKey(key, f.plan.columns[c.cell].Name, c.source)
		default:
			members := key.Members()
			for member := members.Next(); member != nil; member = members.Next() {
				if to := f.plan.names.find(member.Name); to.cell == c.cell {
					f.offer(to, member)
				}
			}
			if f.values[c.cell] != nil && f.slots[c.cell].rival != nil {
				return f.checkRivals()
			}
		}
		if v.Kind != decode.Absent {
			f.set(c.cell, &v)
		}
	}
	return nil
}

// isBeyondKey reports whether a cell comes from inside a source's column that the key lacks. A
// field of the key with the cell's name is then another column, and may hold anything.
func (p *Plan) isBeyondKey(key *decode.Value, c *ruledCell) bool {
	r := p.route
	if c.byName() {
		return r.traits.Changes && r.Row != nil && len(r.row.Path) > 0
	}
	beyond := false
	for s := range c.source.Each() {
		if s.Root == spec.RootValue && key.At(s.Path).Kind != decode.Absent {
			return false
		}
		beyond = beyond || s.Root == spec.RootValue && len(s.Path) > 1
	}
	return r.traits.Changes && beyond
}

// fieldOfKey finds in a key the column that source, which may be nil, takes from the value:
// at the same path, under the column's name, or under the path's last.
func (r *Route) fieldOfKey(key *decode.Value, column string, source *spec.Source) decode.Value {
	if source == nil {
		return r.fieldFor(key, column)
	}
	for s := range source.Each() {
		if v := key.At(s.Path); len(s.Path) > 0 && (s.Root == spec.RootValue || source.Else == nil) && v.Kind != decode.Absent {
			return v
		}
	}
	for s := range source.Each() {
		names := [2]string{column}
		if len(s.Path) > 0 {
			names[1] = s.Path[len(s.Path)-1].Name
		}
		if r.traits.Changes && len(s.Path) == 1 { // the key has the source's names, so one like the table's is another column
			names[0] = ""
		}
		for _, name := range names {
			if name == "" || s.Root != spec.RootValue && source.Else != nil {
				continue
			}
			if v := fieldLike(key, name); v.Kind != decode.Absent {
				return v
			}
		}
	}
	return decode.Value{}
}

// fieldLike returns the field that a column called name would take.
func fieldLike(object *decode.Value, name string) decode.Value {
	v := object.At([]spec.Selector{{Name: name, Index: -1}})
	if v.Kind != decode.Absent || object.Kind != decode.Object {
		return v
	}
	var a, b [128]byte
	members, folded := object.Members(), decode.FoldName(a[:0], []byte(name))
	for member := members.Next(); member != nil; member = members.Next() {
		if bytes.Equal(decode.FoldName(b[:0], member.Name), folded) {
			v = member.Value
		}
	}
	return v
}
