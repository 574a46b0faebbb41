package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// This file holds a change event's key against the table's. Where the two disagree, rows
// would be merged, or deletes would miss their rows or remove others, and nothing would fail.

var (
	errKeyOrder = errors.New("the record's key, an array, does not hold the values of the table's key in their order, so a delete could not find its row: " +
		"list the source's key columns in key_columns, in the source's order, or have the changefeed send the row before (WITH diff)")
	errOwnID = errors.New("the table's key has the document's own id, but the id in the key of a delete is its _id, so another row would be deleted: " +
		"key the table by _id, or set on_delete: ignore")
	errBareKey = errors.New("its key has no field names that can be read, and a flattened topic may delete by tombstones alone, which could not be told their row: " +
		"have the connector write keys as JSON or Avro with their fields, or say in columns which column the key is, as in {id: key}")
)

func (p *Plan) planSourceKey() {
	r, open := p.route, p.writeKey.open
	order := r.KeyColumns
	if len(order) == 0 {
		order = p.Target.Index.Columns
	}
	for _, name := range order {
		for _, cell := range p.originsOf(slices.Index(p.columns, p.Table.Column(name))) {
			if slices.ContainsFunc(open, func(c ruledCell) bool { return c.cell == cell }) && !slices.Contains(p.orderedKey, cell) {
				p.orderedKey = append(p.orderedKey, cell)
			}
		}
	}
	// A key column from the Kafka key, the metadata or an item shows that the route has its own idea of a row.
	ownIdea := slices.ContainsFunc(p.key, func(c ruledCell) bool { return c.source != nil && !c.from(spec.RootValue) })
	p.mirrorsKey = r.traits.Changes && len(p.Target.KeyCells) > 0 && len(open) > 0 && !ownIdea && r.split == nil && r.Row == nil
}

// checkSourceKey refuses an event, whose cells are filled, if its key does not fit the table's.
// It is for a plan that mirrorsKey.
func (f *filler) checkSourceKey(in *input) error {
	p, r := f.plan, f.plan.route
	key, err := f.rowKey(in)
	if record.Waits(err) {
		return err
	} else if err != nil { // a key that cannot be read matters only where it must fill a column
		key = &decode.Value{}
	}
	if r.traits.Key == spec.KeyInOrder {
		return f.checkOrder(in, key)
	}
	if in.Connector == spec.MongoDB && in.Operation == envelope.Write && r.Deletes() && f.isKeyedByOwnID(in) {
		return errOwnID
	}
	if key = p.flatKey(key); len(r.KeyColumns) > 0 || max(length(&in.KeyNames), length(key)) <= len(p.writeKey.open) {
		return nil
	}
	var extra []string
	covered := map[int]bool{}
	for name := range sourceKeyNames(in, key) {
		if i := slices.IndexFunc(p.writeKey.open, func(c ruledCell) bool { return p.takesField(c, name) }); i >= 0 {
			covered[i] = true
		} else if len(extra) < maxNamed {
			extra = append(extra, fmt.Sprintf("%q", shown(name)))
		}
	}
	if len(covered) < len(p.writeKey.open) || len(extra) == 0 { // the table has a key of its own
		return nil
	}
	return fmt.Errorf("the source's key also has %s, so different rows would be merged into one: "+
		"add that to the table's key, or set key_columns to say that the table's is enough", strings.Join(extra, ", "))
}

// isKeyedByOwnID reports whether the table's key has a document's field id, and that is not its _id.
func (f *filler) isKeyedByOwnID(in *input) bool {
	id := envelope.Field(in.row, "_id")
	return id.Kind != decode.Absent && slices.ContainsFunc(f.plan.writeKey.open, func(c ruledCell) bool {
		v := f.values[c.cell]
		return v != nil && f.plan.takesField(c, []byte("id")) && !bytes.Equal(v.Content(), id.Content())
	})
}

// sourceKeyNames yields the names of the source's key columns, as the event tells them, or
// else its key, which may be nil.
func sourceKeyNames(in *input, key *decode.Value) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if in.KeyNames.Kind == decode.Array {
			members := in.KeyNames.Members()
			for m := members.Next(); m != nil && yield(m.Value.Content()); m = members.Next() {
			}
		} else if key != nil && key.Kind == decode.Object {
			members := key.Members()
			for m := members.Next(); m != nil && yield(m.Name); m = members.Next() {
			}
		}
	}
}

// checkTombstones refuses an Unmarked write if the tombstone with its key would be passed over.
func (f *filler) checkTombstones(in *input) error {
	open := f.plan.deletion.fill.open
	if len(open) == 0 {
		return nil
	}
	sent, err := in.Key()
	if record.Waits(err) {
		return err
	} else if err != nil || sent.Kind <= decode.Null { // a tombstone with a key that cannot be read is bad itself
		return nil
	}
	key, _ := f.rowKey(in) // it cannot fail, since Key has not
	if key.Kind != decode.Object {
		return errBareKey
	}
	for i := range open {
		if c := &open[i]; f.plan.isBeyondKey(key, c) || f.plan.route.fieldOfKey(key, f.plan.columns[c.cell].Name, c.source).Kind == decode.Absent {
			return fmt.Errorf("%s is part of the table's key and not of the record's, and a flattened topic may delete by tombstones alone, which could not be told their row: "+
				"name the key's field in columns, as in {id: key.id}, or set the transform's delete.tombstone.handling.mode to rewrite, or on_delete: ignore", f.plan.columns[c.cell])
		}
	}
	return nil
}

// maxNamed is the most fields that a message names.
const maxNamed = 8

// takesField reports whether a cell is filled by the row's field of that name.
func (p *Plan) takesField(c ruledCell, name []byte) bool {
	if c.byName() {
		return p.names.find(name).cell == c.cell
	}
	for s := range c.source.Each() {
		if len(s.Path) > 0 && s.Path[len(s.Path)-1].Name == string(name) {
			return true
		}
	}
	return false
}

// checkOrder is for a key that is an array. Only a write can show what its values stand for.
func (f *filler) checkOrder(in *input, key *decode.Value) error {
	p := f.plan
	switch {
	case key.Kind != decode.Array:
		return nil
	case len(p.route.KeyColumns) == 0 && length(key) > len(p.orderedKey):
		return fmt.Errorf("the source's key has %d columns and the table's has %d, so different rows could be merged into one: "+
			"add to the table's key, or set key_columns to say that it is enough", length(key), len(p.orderedKey))
	case in.Before.Kind != decode.Absent || !p.route.Deletes():
		return nil
	case length(key) != len(p.orderedKey):
		return errKeyOrder
	}
	members := key.Members()
	for _, cell := range p.orderedKey {
		if v, part := f.values[cell], members.Next(); v != nil && !bytes.Equal(v.Content(), part.Value.Content()) {
			return errKeyOrder
		}
	}
	return nil
}

func length(container *decode.Value) (n int) {
	members := container.Members()
	for members.Next() != nil {
		n++
	}
	return n
}

// keyBefore returns the value that a key cell had in the row before, or nothing if the
// event does not tell. It returns null if the Kafka key does not tell either. in must be at that row.
func (f *filler) keyBefore(in *input, c *ruledCell) (v decode.Value) {
	if c.byName() {
		v = f.plan.route.fieldFor(in.row, f.plan.columns[c.cell].Name)
	} else {
		v, _ = in.read(c.source, false) // what cannot be read tells nothing
	}
	switch unchanged := f.plan.unchanged; {
	case v.Kind <= decode.Null, unchanged != nil && unchanged.Is(&v):
		return decode.Value{}
	case unchanged != nil && isZero(&v) && f.isMadeUp(in, c, &v):
		return null
	}
	return v
}

// isMadeUp reports whether Debezium has made up v, the cell's zero in the row before. Under
// PostgreSQL's default replica identity it knows only the source's key, and gives each
// other column that may not be null its default, or else the zero of its type.
func (f *filler) isMadeUp(in *input, c *ruledCell, v *decode.Value) bool {
	key, err := f.rowKey(in)
	if err != nil || key.Kind <= decode.Null || in.flagged || in.Connector != spec.PostgreSQL && in.Connector != spec.UnknownConnector {
		return false
	}
	bare := key.Kind != decode.Object
	if bare && isZero(key) || f.plan.route.fieldOfKey(key, f.plan.columns[c.cell].Name, c.source).Kind != decode.Absent {
		return false
	}
	// Another column's default looks like a real value, but hardly any row has empty text as its whole key.
	if in.Operation == envelope.Delete && len(f.plan.deletion.key) == 1 && v.Kind == decode.String && (len(v.Text) == 0 || string(v.Text) == nilUUID) {
		return true
	}
	members := in.value.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		inKey := bare && bytes.Equal(key.Content(), m.Value.Content()) || fieldLike(key, string(m.Name)).Kind != decode.Absent
		if !inKey && !isZero(&m.Value) && !envelope.IsAdded(m.Name) {
			return false
		}
	}
	return true
}

const nilUUID = "00000000-0000-0000-0000-000000000000"

func isZero(v *decode.Value) bool {
	switch text := v.Content(); string(text) {
	case "null", "false", "[]", "{}", "AA==", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", nilUUID:
		return true
	default:
		return len(bytes.Trim(text, "0.")) == 0
	}
}
