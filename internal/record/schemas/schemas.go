// Package schemas decodes the keys and values that have a schema: Avro, Protobuf, and JSON
// with a registry's id. It finds the schema in a local file or in the registry, which makes
// it the one place where reading a record can wait on the network.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/decode/avro"
	"github.com/lockstep-sink/lockstep/internal/record/decode/protobuf"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Set is where the routes of a config find schemas. It is safe for concurrent use.
type Set struct {
	// Registry may be nil. Set it before the first record.
	Registry *registry.Client
	files    map[record.Encoding]decoder
}

// decoder is a compiled schema.
type decoder interface {
	Decode(b *decode.Builder, data []byte) (decode.Value, error)
}

// Load compiles each file that the routes name, once.
func Load(routes []spec.Route) (*Set, error) {
	s := &Set{files: map[record.Encoding]decoder{}}
	var problems []error
	for i := range routes {
		reading := record.ReadingOf(&routes[i])
		for _, e := range []record.Encoding{reading.Value, reading.Key} {
			if _, loaded := s.files[e]; loaded || e.SchemaFile == "" {
				continue
			}
			compiled, err := compile(e)
			if err != nil {
				problems = append(problems, fmt.Errorf("the schema file %s: %w", e.SchemaFile, err))
			}
			for _, e.IsKey = range []bool{false, true} {
				s.files[e] = compiled
			}
		}
	}
	return s, errors.Join(problems...)
}

func compile(e record.Encoding) (decoder, error) {
	if e.Format == spec.Protobuf {
		file, err := protobuf.CompileFile(context.Background(), e.SchemaFile)
		if err != nil {
			return nil, err
		}
		return file.Named(e.Message)
	}
	text, err := os.ReadFile(e.SchemaFile)
	if err != nil {
		return nil, err
	}
	return avro.Compile(string(text))
}

// Within returns the set as a [record.Change] uses it. ctx bounds its requests to the registry.
// The result is not safe for concurrent use.
func (s *Set) Within(ctx context.Context) record.Schemas { return &lookup{Set: s, ctx: ctx} }
