package decode

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

const (
	// MaxSize is the most bytes that a key or a value may have.
	MaxSize = 64 << 20
	// MaxDepth is how deep arrays and objects may nest.
	MaxDepth = 1000
	// maxKept bounds the members that a Decoder keeps at hand, so that its
	// memory does not grow with a record of millions of tiny ones.
	maxKept = 4096
)

var (
	errTooLarge = fmt.Errorf("larger than %d MiB", MaxSize>>20)
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", MaxDepth)
	errSeveral  = errors.New("more than one JSON value: split reads each as a row")

	byteOrderMark = []byte("\xef\xbb\xbf")
)

// Decoder reads one document at a time, and reuses its memory for the next.
// The zero Decoder is ready to use.
type Decoder struct {
	// Builder is the memory for a document of another format.
	Builder Builder

	scanner scanner
	// levels holds the members of the outermost object, and then of those that wrap a row.
	levels [3][]Member
	// described says that members have schemas, which the scanner would not clear.
	described bool
	// schema is a copy of the last object that a document had under the name
	// schema. Connect's envelope repeats it in each record.
	schema []byte
}

// JSON checks that data is one JSON value, and returns it. The value is valid
// until the decoder's next use. An error quotes nothing of data.
func (d *Decoder) JSON(data []byte) (Value, error) {
	if len(data) > MaxSize {
		return Value{}, errTooLarge
	}
	v, ok := d.scan(data)
	s := &d.scanner
	switch {
	case ok && s.atEnd():
		return v, nil
	case ok && (s.peek() == '{' || s.peek() == '['):
		return Value{}, errSeveral
	case ok:
		return Value{}, fmt.Errorf("not JSON: more follows its end, at byte %d", s.pos)
	case s.depth > MaxDepth:
		return Value{}, errTooDeep
	}
	return Value{}, diagnose(data, s.pos)
}

// JSONOrText reads data as JSON if it parses, and else as text. A scalar with
// space around it is text, so that nothing of it is lost.
func (d *Decoder) JSONOrText(data []byte) (Value, error) {
	if len(data) > MaxSize {
		return Value{}, errTooLarge
	}
	if v, ok := d.scan(data); ok && d.scanner.atEnd() {
		written := len(v.Text)
		if v.Kind == String {
			written += len(`""`)
		}
		if v.Kind >= Array || written == len(data) {
			return v, nil
		}
	}
	return Value{Kind: Bytes, Text: data}, nil
}

// Forget lets go of the last documents, and of memory that only a large one needed.
func (d *Decoder) Forget() {
	d.Builder.Forget()
	d.scanner = scanner{}
	for _, members := range d.levels {
		clear(members)
	}
}

// scan reads the value that data starts with.
func (d *Decoder) scan(data []byte) (v Value, ok bool) {
	s := &d.scanner
	if d.described {
		clear(d.levels[0])
		d.described = false
	}
	s.data, s.pos, s.depth, s.names = data, 0, 0, s.names[:0]
	if bytes.HasPrefix(data, byteOrderMark) {
		s.pos = len(byteOrderMark)
	}
	if s.peek() == '{' {
		ok = d.object(&v)
	} else {
		ok = s.value(&v)
	}
	return v, ok
}

// object keeps an object's members while it checks them, so that a row is read in one
// pass. It does so too for the one member in which an envelope may have its row.
func (d *Decoder) object(v *Value) (ok bool) {
	s := &d.scanner
	level, start, count := s.depth, s.pos, 0
	members, mayDescend := d.levels[level], level+1 < len(d.levels)
	s.depth++
	for more := s.enter('}'); more; count++ {
		slot := min(count, maxKept)
		if slot == len(members) {
			members = append(members, Member{})
			d.levels[level] = members
		}
		m := &members[slot]
		if m.Value.members != nil {
			m.Value.members = nil
		}
		switch end := compactMember(s.data, s.pos, m); {
		case end > 0 && end < len(s.data) && s.data[end] == ',':
			s.pos = end + 1
			continue
		case end > 0:
			s.pos, ok = end, true
		case !s.name(m):
			return false
		case s.peek() != '{':
			ok = s.value(&m.Value)
		case level == 0 && string(m.Name) == "schema":
			ok = d.schemaValue(&m.Value)
		case mayDescend && (string(m.Name) == "payload" || string(m.Name) == "after"):
			ok, mayDescend = d.object(&m.Value), false
		default:
			ok = s.value(&m.Value)
		}
		if !ok {
			return false
		}
		if more, ok = s.separator('}'); !ok {
			return false
		}
	}
	s.depth--
	v.Kind, v.Plain, v.escaped, v.Text = Object, false, false, s.data[start:s.pos]
	if count <= maxKept {
		v.members = members[:count]
	}
	return true
}

// schemaValue does not check again a schema that the last document had.
func (d *Decoder) schemaValue(v *Value) bool {
	const maxSchema = 1 << 20
	s := &d.scanner
	if rest := s.data[s.pos:]; len(d.schema) > 0 && bytes.HasPrefix(rest, d.schema) {
		*v = Value{Kind: Object, Text: rest[:len(d.schema)]}
		s.pos += len(d.schema)
		return true
	}
	if !s.value(v) {
		return false
	}
	if len(v.Text) <= maxSchema {
		d.schema = append(d.schema[:0], v.Text...)
	}
	return true
}

// diagnose says what data looks like, given where it stopped being JSON.
func diagnose(data []byte, pos int) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("not JSON: it is empty")
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")),
		bytes.HasPrefix(data, []byte("{\x00")), bytes.HasPrefix(data, []byte("\x00{")):
		return errors.New("not JSON in UTF-8: it looks like UTF-16")
	case len(data) >= 5 && data[0] == 0:
		return errors.New("not JSON: it looks as if it has a schema registry prefix: set format or key_format to avro or protobuf, and schema_registry.url")
	case LooksLike(data) != "":
		return errors.New("not JSON: it looks like " + LooksLike(data))
	case pos < len(data) && pos < 2 && (data[pos] < ' ' || !utf8.Valid(data)):
		return errors.New("not JSON: it looks binary: if it is Avro or Protobuf, set format or key_format")
	case pos >= len(data):
		return errors.New("not JSON: it ends too soon")
	}
	return fmt.Errorf("not JSON: %s at byte %d", describeFault(data[:pos], data[pos:]), pos)
}

// describeFault names the slips that people make in JSON.
func describeFault(before, rest []byte) string {
	starts := func(prefix string) bool { return bytes.HasPrefix(rest, []byte(prefix)) }
	switch {
	case (starts("}") || starts("]")) && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "a comma before the closing bracket"
	case starts("//"), starts("/*"), starts("#"):
		return "a comment"
	case starts("```"):
		return "a Markdown fence"
	case starts("'"), starts("“"):
		return "a quotation mark other than the straight double one"
	case starts("None"), starts("True"), starts("False"):
		return "Python's spelling of null, true or false"
	case rest[0] < ' ':
		return "a line break or another control character that is not escaped"
	case starts(`\`):
		return "a backslash that starts no escape"
	}
	return "unexpected character"
}
