package protobuf

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

func samples(t testing.TB) (messages []*Message, bodies [][]byte) {
	for _, file := range []string{"order Order Scalars Known Tree", "legacy Legacy", "edition Modern"} {
		words := strings.Fields(file)
		compiled := must(CompileFile(t.Context(), "testdata/"+words[0]+".proto"))
		for _, name := range words[1:] {
			messages = append(messages, must(compiled.Named(name)))
		}
	}
	records := recorded(t).Records
	for _, name := range slices.Sorted(maps.Keys(records)) {
		_, body := unframe(records[name].Hex)
		bodies = append(bodies, body)
	}
	return messages, bodies
}

// readsAsTheLibrary returns whether the record was read directly.
func readsAsTheLibrary(t *testing.T, m *Message, data []byte) (direct bool) {
	var b, other decode.Builder
	got, err := m.Decode(&b, data)
	want, wantErr := m.decodeByLibrary(&other, data)
	if (err == nil) != (wantErr == nil) || !bytes.Equal(got.Content(), want.Content()) || err == nil && !json.Valid(got.Content()) {
		t.Fatalf("%s %x:\n got %s, %v\nwant %s, %v", m.descriptor.Name(), data, got.Content(), err, want.Content(), wantErr)
	}
	b.Reset()
	return err == nil && (&reader{Builder: &b}).direct(m, data)
}

func FuzzDecode(f *testing.F) {
	messages, bodies := samples(f)
	for _, body := range bodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, m := range messages {
			readsAsTheLibrary(t, m, data)
		}
	})
}

func TestSplicedRecordsAreReadAsByTheLibrary(t *testing.T) {
	t.Parallel()
	messages, bodies := samples(t)
	random := rand.New(rand.NewPCG(1, 2))
	direct := 0
	for range 5000 {
		var data []byte
		for range 1 + random.IntN(2) {
			body := bodies[random.IntN(len(bodies))]
			data = append(data, body[:random.IntN(len(body)+1)]...)
		}
		if len(data) > 0 && random.IntN(2) == 0 {
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		}
		for _, m := range messages {
			if readsAsTheLibrary(t, m, data) && len(data) > 0 {
				direct++
			}
		}
	}
	if direct < 200 {
		t.Errorf("only %d records were read directly", direct)
	}
}
