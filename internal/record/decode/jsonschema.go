package decode

import (
	"encoding/json"
	"slices"
	"strings"
)

// jsonSchema is as much of a JSON Schema as settles a column's type.
type jsonSchema struct {
	Type        json.RawMessage
	Format      string
	Ref         string `json:"$ref"`
	Properties  map[string]*jsonSchema
	OneOf       []*jsonSchema
	AnyOf       []*jsonSchema
	Definitions map[string]*jsonSchema
	Defs        map[string]*jsonSchema `json:"$defs"`
}

var (
	jsonTypes = map[string]string{
		"boolean": "boolean", "integer": "bigint", "number": "numeric", "string": "text", "array": "jsonb", "object": "jsonb",
	}
	jsonFormats = map[string]string{"date-time": "timestamptz", "date": "date", "uuid": "uuid", "duration": "interval"}
)

// ParseJSONSchema returns the types that a JSON Schema gives a document and its
// fields. What it cannot tell is left open, since no record is validated.
func ParseJSONSchema(text string) *Schema {
	var root jsonSchema
	_ = json.Unmarshal([]byte(text), &root) // a part of another shape is left out
	top := root.resolve(&root)
	s := &Schema{Type: top.sqlType(), Fields: map[string]*Schema{}}
	for name, field := range top.Properties {
		if sqlType := root.resolve(field).sqlType(); sqlType != "" {
			s.Fields[name] = &Schema{Type: sqlType}
		}
	}
	return s
}

// resolve follows references within the schema, and choices between null and
// one other type.
func (root *jsonSchema) resolve(s *jsonSchema) *jsonSchema {
	for hops := 0; s != nil && hops < 16; hops++ {
		choices := slices.DeleteFunc(slices.Concat(s.OneOf, s.AnyOf), func(c *jsonSchema) bool {
			return c == nil || string(c.Type) == `"null"`
		})
		if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
			s = root.Definitions[name]
		} else if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
			s = root.Defs[name]
		} else if len(choices) == 1 && s.Type == nil {
			s = choices[0]
		} else {
			return s
		}
	}
	return new(jsonSchema)
}

func (s *jsonSchema) sqlType() string {
	names := make([]string, 1)
	if json.Unmarshal(s.Type, &names[0]) != nil && json.Unmarshal(s.Type, &names) != nil {
		return ""
	}
	switch names = slices.DeleteFunc(names, func(name string) bool { return name == "null" }); {
	case len(names) != 1:
		return ""
	case names[0] == "string" && jsonFormats[s.Format] != "":
		return jsonFormats[s.Format]
	}
	return jsonTypes[names[0]]
}

// Describe puts s on the value that d last returned, and on its fields.
func (d *Decoder) Describe(v *Value, s *Schema) {
	v.Schema, d.described = s, true
	for i := range v.members {
		v.members[i].Value.Schema = s.Fields[string(v.members[i].Name)]
	}
}
