package decode

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// jsonSchema is as much of a JSON Schema as settles a column's type.
type jsonSchema struct {
	Type   json.RawMessage
	Format string
	// Kafka Connect's converter puts a logical type's name in the title.
	Title       string
	ConnectType string                     `json:"connect.type"`
	Parameters  map[string]json.RawMessage `json:"connect.parameters"`
	Items       *jsonSchema
	Others      *jsonSchema `json:"additionalProperties"`
	Ref         string      `json:"$ref"`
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
	jsonFormats  = map[string]string{"date-time": "timestamptz", "date": "date", "uuid": "uuid", "duration": "interval"}
	connectTypes = map[string]string{
		"int8": "smallint", "int16": "smallint", "int32": "integer", "int64": "bigint",
		"float32": "real", "float64": "double precision", "bytes": "bytea",
	}
)

// ParseJSONSchema returns the types that a JSON Schema gives a document and its
// fields. What it cannot tell is left open, since no record is validated.
func ParseJSONSchema(text string) *Schema {
	var root jsonSchema
	_ = json.Unmarshal([]byte(text), &root) // a part of another shape is left out
	c := jsonCompiler{root: &root, made: map[*jsonSchema]*Schema{}}
	s := cmp.Or(c.compile(&root, 0), &Schema{})
	s.HoldsNamed = c.named
	return s
}

// jsonCompiler makes each part of a JSON Schema once, since references may lead in a circle.
type jsonCompiler struct {
	root  *jsonSchema
	made  map[*jsonSchema]*Schema
	named bool
}

// compile returns nil for a part that tells nothing.
func (c *jsonCompiler) compile(part *jsonSchema, depth int) *Schema {
	if part == nil || depth > MaxDepth {
		return nil
	}
	part = c.root.resolve(part)
	if s, known := c.made[part]; known {
		return s
	}
	s := &Schema{Type: part.sqlType()}
	if s.Type == "" && len(part.Properties) == 0 {
		return nil
	}
	c.made[part] = s
	if strings.HasPrefix(part.Title, "org.apache.kafka.connect.data.") || strings.HasPrefix(part.Title, "io.debezium.") {
		s.Name, s.Parameters, c.named = part.Title, ConnectParameters(part.Parameters), true
	}
	if len(part.Properties) > 0 {
		s.Fields = map[string]*Schema{}
		for name, field := range part.Properties {
			s.Fields[name] = c.compile(field, depth+1)
		}
		return s
	}
	s.Items = c.compile(cmp.Or(part.Items, part.Others), depth+1)
	if part.ConnectType == "map" && part.Items != nil && s.Items != nil { // its keys are not strings, so it is an array of entries
		s.Name, s.Items = ConnectMap, s.Items.Fields["value"]
	}
	return s
}

// ConnectMap stands in for the name of a map of Kafka Connect, which JSON may spell as an array of pairs.
const ConnectMap = "org.apache.kafka.connect.data.Map"

// ConnectParameters returns the parameters of a Kafka Connect schema as text.
func ConnectParameters(written map[string]json.RawMessage) map[string]string {
	parameters := map[string]string{}
	for name, raw := range written {
		text := string(raw) // people write a scale as a number too
		_ = json.Unmarshal(raw, &text)
		parameters[name] = text
	}
	return parameters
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
			choices[0].Title = cmp.Or(choices[0].Title, s.Title)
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
	case connectTypes[s.ConnectType] != "":
		return connectTypes[s.ConnectType]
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
