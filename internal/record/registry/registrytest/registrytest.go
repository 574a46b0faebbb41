// Package registrytest has records that Confluent's serializers wrote, and a
// stand-in for the registry that holds their schemas.
package registrytest

import (
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

//go:embed testdata/records.json
var recorded []byte

// Record is one record of testdata/generate.py.
type Record struct {
	Key, Value []byte
	Headers    map[string][]byte
}

type recording struct {
	Answers map[string]json.RawMessage // by path
	Records map[string]Record
}

var load = sync.OnceValue(func() (r recording) {
	if err := json.Unmarshal(recorded, &r); err != nil {
		panic(err)
	}
	return r
})

// Named returns the record with the name, whose bytes must not be changed.
func Named(name string) Record { return load().Records[name] }

// Answer returns what the registry says at a path, or nil.
func Answer(path string) []byte { return load().Answers[path] }

// Registry answers as a schema registry does.
type Registry struct {
	// Requests counts the requests.
	Requests atomic.Int64
	// Down makes every answer a 503.
	Down atomic.Bool
	// Empty makes it know no schema, as while it loads.
	Empty atomic.Bool
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.Requests.Add(1)
	switch answer := Answer(request.URL.Path); {
	case r.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case answer == nil, r.Empty.Load():
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"error_code":40403,"message":"Schema not found"}`)
	default:
		_, _ = w.Write(answer)
	}
}

// Serve serves handler until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
