package envelope

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// The bounds of the cache of compiled schemas.
const (
	maxSchemas     = 1024
	maxSchemaBytes = 16 << 20
)

var errSchema = errors.New("an object of schema and payload whose schema is not Kafka Connect's: to store it as it is, set envelope: none")

var baseTypes = map[string]string{
	"boolean": "boolean", "int8": "smallint", "int16": "smallint", "int32": "integer", "int64": "bigint",
	"float": "real", "float32": "real", "double": "double precision", "float64": "double precision",
	"string": "text", "bytes": "bytea", "array": "jsonb", "map": "jsonb", "struct": "jsonb",
}

// node is a schema as Connect's JSON converter writes it. Its default is not read,
// since a null stays null.
type node struct {
	Type, Name, Field string
	Parameters        map[string]json.RawMessage
	Fields            []*node
	Items, Values     *node
}

func (n *node) compile() (*decode.Schema, error) {
	if n == nil || baseTypes[n.Type] == "" {
		return nil, errSchema
	}
	s := &decode.Schema{Type: baseTypes[n.Type], Name: n.Name, Parameters: decode.ConnectParameters(n.Parameters)}
	var err error
	switch n.Type {
	case "array":
		if s.Items, err = n.Items.compile(); err == nil {
			s.Type = arrayOf(s.Items)
		}
	case "map":
		s.Name = decode.ConnectMap
		s.Items, err = n.Values.compile()
	case "struct":
		s.Fields = map[string]*decode.Schema{}
		for _, f := range n.Fields {
			field, err := f.compile()
			if err != nil {
				return nil, err
			}
			s.Fields[f.Field] = field
		}
		for _, f := range n.Fields {
			s.Order = append(s.Order, decode.Field{Name: f.Field, Schema: s.Fields[f.Field]})
		}
	}
	if err != nil {
		return nil, err
	}
	return refine(s), nil
}

// compiled is a schema with a copy of its text.
type compiled struct {
	text   string
	schema *decode.Schema
}

// schemas holds compiled schemas by their text. When it is full it starts afresh.
var schemas struct {
	sync.RWMutex
	byText map[string]compiled
	bytes  int
}

func compileSchema(text []byte) (compiled, error) {
	schemas.RLock()
	c, known := schemas.byText[string(text)]
	schemas.RUnlock()
	if known {
		return c, nil
	}
	var root node
	if json.Unmarshal(text, &root) != nil {
		return c, errSchema
	}
	var err error
	if c.schema, err = root.compile(); err != nil || len(text) > maxSchemaBytes {
		return c, err
	}
	c.text = string(text)
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.bytes += len(text); schemas.byText == nil || len(schemas.byText) >= maxSchemas || schemas.bytes > maxSchemaBytes {
		schemas.byText, schemas.bytes = map[string]compiled{}, len(text)
	}
	schemas.byText[c.text] = c
	return c, nil
}
