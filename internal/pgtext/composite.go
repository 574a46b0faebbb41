package pgtext

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// attribute is a field of a composite type.
type attribute struct {
	name, folded string
	*Type
}

func newAttribute(name string, t *Type) attribute {
	return attribute{name, string(decode.FoldName(nil, []byte(name))), t}
}

// attributeConverters gives a unit or a layout to the attributes that have a use
// for it, of which there must be one.
func attributeConverters(attributes []attribute, options Options) ([]*Converter, error) {
	plain := options
	plain.Unit, plain.Layout, plain.Encoding, plain.Scale = spec.NoUnit, "", "", nil
	used := plain == options
	converters := make([]*Converter, len(attributes))
	for i, a := range attributes {
		var err error
		if converters[i], err = NewConverter(a.Type, options); err == nil {
			used = true
		} else if converters[i], err = NewConverter(a.Type, plain); err != nil {
			return nil, err
		}
	}
	if !used {
		return nil, errors.New("no attribute of the type has a use for this unit, layout, encoding or scale: remove it")
	}
	return converters, nil
}

// appendComposite matches fields to attributes as a record's are matched to
// columns. A field that is left over is refused, since nothing would count it.
func (c *Converter) appendComposite(dst []byte, v *decode.Value) ([]byte, error) {
	given := make([]decode.Member, len(c.fields))
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		i, err := c.findAttribute(m.Name)
		if err != nil {
			return dst, err
		}
		if other := &given[i]; other.Value.Kind != decode.Absent && !bytes.Equal(other.Name, m.Name) {
			return dst, fmt.Errorf("fields %.64q and %.64q both match attribute %q", other.Name, m.Name, c.fields[i].name)
		}
		given[i] = *m
	}
	dst = append(dst, '(')
	for i, converter := range c.attributes {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v := &given[i].Value; v.Kind != decode.Absent && !converter.IsNull(v) {
			var err error
			if dst, err = converter.appendQuoted(dst, v); err != nil {
				return dst, fmt.Errorf("attribute %q: %w", c.fields[i].name, err)
			}
		}
	}
	return append(dst, ')'), nil
}

func (c *Converter) findAttribute(field []byte) (int, error) {
	if i := slices.IndexFunc(c.fields, func(a attribute) bool { return a.name == string(field) }); i >= 0 {
		return i, nil
	}
	var buf [128]byte
	folded := decode.FoldName(buf[:0], field)
	matches := func(a attribute) bool { return a.folded != "" && a.folded == string(folded) }
	i := slices.IndexFunc(c.fields, matches)
	switch {
	case i < 0:
		return 0, fmt.Errorf("field %.64q has no attribute in the type: add one with ALTER TYPE, or make the column jsonb", field)
	case slices.ContainsFunc(c.fields[i+1:], matches):
		return 0, fmt.Errorf("field %.64q matches more than one attribute", field)
	}
	return i, nil
}

// appendHstore takes each value as a text column would.
func (c *Converter) appendHstore(dst []byte, v *decode.Value) ([]byte, error) {
	// Of two equal keys hstore keeps either, so only the last is sent.
	last := map[string]int{}
	members := v.Members()
	for i, m := 0, members.Next(); m != nil; i, m = i+1, members.Next() {
		last[string(m.Name)] = i
	}
	text := &Converter{Type: Type{family: familyText, hasEmpty: true}, Options: c.Options}
	start := len(dst)
	members = v.Members()
	for i, m := 0, members.Next(); m != nil; i, m = i+1, members.Next() {
		if last[string(m.Name)] != i {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		var err error
		if dst, err = text.appendQuoted(dst, &decode.Value{Kind: decode.Bytes, Text: m.Name}); err != nil {
			return dst, err
		}
		if dst, err = text.appendElement(append(dst, "=>"...), &m.Value); err != nil {
			return dst, err
		}
	}
	return dst, nil
}
