package mapping

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// This file reads a row under flatten, where a nested field goes by its path, joined by a delimiter.

const (
	// No column's name has more parts than maxLevels, so an object that lies deeper stays whole.
	maxLevels = 32
	// maxImplied bounds the fields that the schemas of one row's null objects may stand for.
	maxImplied = 10_000
	// Up to fewFields, comparing an object's names costs less than a map of them.
	fewFields = 32
)

var errImplied = errors.New("the schemas of its null objects have over 10,000 fields: name such an object in columns, to keep it whole")

// flatField is a field at any depth. It is valid while it is visited.
type flatField struct {
	// name is the path joined by the delimiter, as a column has it, and path the same joined by dots.
	name, path []byte
	value      *decode.Value
	cell       int
	// opens says that its fields get columns in its place, and under are the cells with
	// its name before theirs, if it is or may be an object.
	opens bool
	under []int
	// implied says that it is a null which only the schema of a null object tells of.
	implied bool
	// unchanged says that it is Debezium's placeholder for a map, and so stands for all of that map's fields.
	unchanged bool
	// used says that the route has a use for it even with no column, and settled that it is to get none.
	used, settled bool
	level         int
}

// flattener visits the fields of rows, and keeps its memory from one to the next.
type flattener struct {
	plan       *Plan
	visit      func(*flatField) error
	name, path []byte
	members    [maxLevels][]decode.Member
	fields     [maxLevels]flatField
	implied    int
}

// walk visits the row's fields in order, each object before what it holds.
func (w *flattener) walk(p *Plan, row *decode.Value, visit func(*flatField) error) error {
	w.plan, w.visit, w.implied = p, visit, 0
	return w.walkObject(&flatField{value: row})
}

func (w *flattener) walkObject(parent *flatField) error {
	members := w.membersOf(parent)
	if w.implied > maxImplied {
		return errImplied
	}
	last := lastPlaces(members)
	for i := range members {
		m := &members[i]
		if last(m.Name) != i { // of two fields with one name, the last counts
			continue
		}
		w.name, w.path = w.name[:len(parent.name)], w.path[:len(parent.path)]
		if parent.level > 0 {
			w.name, w.path = append(w.name, w.plan.names.delimiter...), append(w.path, '.')
		}
		start := len(w.name)
		w.name, w.path = append(w.name, m.Name...), append(w.path, m.Name...)
		f := &w.fields[parent.level]
		*f = flatField{
			name: w.name, path: w.path, value: &m.Value, level: parent.level + 1,
			implied: parent.value.Kind == decode.Null, used: parent.used, settled: parent.settled,
		}
		to := w.plan.names.find(f.name)
		if f.cell = to.cell; to.loose && to.cell >= 0 {
			// The column's own name beats one that resembles it, and user.name does not resemble username.
			own, inParent := bytes.CutPrefix([]byte(w.plan.columns[to.cell].Name), f.name[:start])
			if inParent && last(own) >= 0 || parent.level > 0 && !slices.Contains(parent.under, to.cell) {
				f.cell = noCell
			}
		}
		if err := w.walkField(f); err != nil {
			return err
		}
	}
	return nil
}

func (w *flattener) walkField(f *flatField) error {
	p, r := w.plan, w.plan.route
	if f.cell == ambiguous && r.pathFields[string(f.path)] {
		f.cell = skipped
	}
	f.settled = f.settled || f.cell == skipped
	// A column such as a point, or one of text that has a null, shows that the value is no document.
	document := f.cell < 0 || p.columns[f.cell].Type.TakesFields() || f.value.Kind == decode.Object && p.columns[f.cell].Type.IsText()
	if document && mayBeDocument(f.value) && f.level < maxLevels && len(f.name) <= maxFieldName {
		var folded [128]byte
		f.under = p.names.under[string(decode.FoldName(folded[:0], f.name))]
		f.opens = f.value.Kind == decode.Object || f.value.Schema != nil && f.value.Schema.Fields != nil
	}
	if f.opens && p.unchanged != nil && p.unchanged.Is(f.value) {
		f.opens, f.unchanged = false, true
	}
	if !f.opens {
		f.settled = f.settled || f.unchanged || r.pathFields[string(f.path)]
		return w.visit(f)
	}
	whole := string(f.path) + wholeSuffix
	if f.cell >= 0 {
		_, named := r.rules[p.columns[f.cell].Name]
		f.settled = f.settled || named
	}
	f.settled = f.settled || r.pathFields[whole]
	f.used = f.used || f.cell >= 0 || r.steering[whole]
	if err := w.visit(f); err != nil || w.endsAt(f) || f.settled && len(f.under) == 0 {
		return err
	}
	return w.walkObject(f)
}

// wholeSuffix follows a path in a route's pathFields or steering if a source takes all that is there.
const wholeSuffix = "\x00"

// endsAt reports whether f is a null whose fields its schema does not tell, or tells without end.
func (w *flattener) endsAt(f *flatField) bool {
	s := f.value.Schema
	return f.value.Kind == decode.Null && (!f.opens || slices.ContainsFunc(w.fields[:f.level-1], func(outer flatField) bool { return outer.value.Schema == s }))
}

// membersOf returns the fields of an object, or those that a null object's schema has.
func (w *flattener) membersOf(parent *flatField) []decode.Member {
	list, s := w.members[parent.level][:0], parent.value.Schema
	if parent.value.Kind == decode.Null {
		for _, name := range slices.Sorted(maps.Keys(s.Fields)) {
			list = append(list, decode.Member{Name: []byte(name), Value: null})
		}
		w.implied += len(list)
	}
	members := parent.value.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		list = append(list, *m)
	}
	for i := 0; s != nil && i < len(list); i++ {
		if m := &list[i]; m.Value.Schema == nil { // a JSON Schema is put on the outermost fields alone
			m.Value.Schema = s.Field(i, m.Name)
		}
	}
	w.members[parent.level] = list
	return list
}

// lastPlaces returns a function that finds the last of members with a name, or -1.
func lastPlaces(members []decode.Member) func(name []byte) int {
	var after map[string]int
	if len(members) > fewFields {
		after = make(map[string]int, len(members))
		for i := range members {
			after[string(members[i].Name)] = i + 1
		}
	}
	return func(name []byte) int {
		if after != nil {
			return after[string(name)] - 1
		}
		i := len(members) - 1
		for i >= 0 && !bytes.Equal(members[i].Name, name) {
			i--
		}
		return i
	}
}

// mayBeDocument reports whether v is an object or a null that its schema does not give a type
// of its own, such as a point or a map.
func mayBeDocument(v *decode.Value) bool {
	switch s := v.Schema; {
	case v.Kind != decode.Object && v.Kind != decode.Null:
		return false
	case s == nil:
		return true
	case s.Fields == nil: // the null of a union may stand for any of its branches
		return v.Kind == decode.Null && s.Type == "jsonb" && s.Items == nil && s.Name == ""
	default:
		return s.Type == "jsonb" || s.Type == ""
	}
}

// cuts yields each way to read a column's name as an object's and a field's: at the
// delimiter or, if that is _, as in shipCity.
func cuts(column, delimiter string) iter.Seq2[string, string] {
	return func(yield func(object, field string) bool) {
		if delimiter != "_" {
			for i := 1; i < len(column); i++ {
				if field, found := strings.CutPrefix(column[i:], delimiter); found && !yield(column[:i], field) {
					return
				}
			}
			return
		}
		previous := '_'
		for i, r := range column {
			switch {
			case previous == '_':
			case r == '_' && !yield(column[:i], column[i+1:]):
				return
			case unicode.IsUpper(r) && !unicode.IsUpper(previous) && !yield(column[:i], column[i:]):
				return
			}
			previous = r
		}
	}
}

func (r *Route) delimiter() string { return cmp.Or(r.FlattenDelimiter, "_") }

// fieldFor returns the field that a column called name would take.
func (r *Route) fieldFor(object *decode.Value, name string) decode.Value {
	if !r.Flatten {
		return fieldLike(object, name)
	}
	if v, found := findNested(object, name, r.delimiter()); found == 1 {
		return v
	}
	return decode.Value{}
}

// findNested returns a field at any depth that a column would take, and how many there are.
func findNested(object *decode.Value, column, delimiter string) (v decode.Value, found int) {
	if v = fieldLike(object, column); v.Kind != decode.Absent {
		found++
	}
	for outer, rest := range cuts(column, delimiter) {
		if inner := fieldLike(object, outer); inner.Kind == decode.Object && mayBeDocument(&inner) {
			if nested, n := findNested(&inner, rest, delimiter); n > 0 {
				v, found = nested, found+n
			}
		}
	}
	return v, found
}
