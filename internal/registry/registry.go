// Package registry gets schemas from a registry with Confluent's API, and reads
// the framing by which a record names one.
package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/decode"
	"github.com/lockstep-sink/lockstep/internal/decode/avro"
	"github.com/lockstep-sink/lockstep/internal/decode/protobuf"
)

const (
	// maxCached and maxCachedText bound the cache, by entries and by their schemas' bytes.
	maxCached, maxCachedText = 4096, 64 << 20
	// badFor is how long an id stays unknown, or its schema unreadable, before
	// the registry is asked again.
	badFor = 10 * time.Second
	// loadTimeout bounds the work on a schema with all its references.
	loadTimeout = 2 * time.Minute
)

// ErrUnavailable is wrapped by the errors that say nothing of the record.
var ErrUnavailable = errors.New("the schema registry is not available")

// Schema is a compiled schema. Format says which other field is set.
type Schema struct {
	// Format is avro, protobuf or json, as in the config.
	Format   string
	Avro     *avro.Schema
	Protobuf *protobuf.File
	JSON     *decode.Schema
}

// Client is safe for concurrent use.
type Client struct {
	api *sr.Client

	mu      sync.RWMutex
	entries map[ID]*entry
	text    int // the sum of the entries' sizes
}

// entry may be read once done is closed.
type entry struct {
	done    chan struct{}
	schema  *Schema
	err     error
	size    int
	expires time.Time // if err is set
}

// New returns a client without asking the registry anything.
func New(cfg config.Registry) (*Client, error) {
	api, err := newAPI(cfg)
	if err != nil {
		return nil, fmt.Errorf("schema_registry: %w", err)
	}
	return &Client{api: api, entries: map[ID]*entry{}}, nil
}

// Schema returns the schema with the id. Concurrent calls share one request.
// An error that does not wrap [ErrUnavailable] means that the id is of no use.
func (c *Client) Schema(ctx context.Context, id ID) (*Schema, error) {
	c.mu.RLock()
	e := c.entries[id]
	known := e != nil && e.schema != nil
	c.mu.RUnlock()
	if known {
		return e.schema, nil
	}
	e = c.start(ctx, id)
	select {
	case <-e.done:
		return e.schema, e.err
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: no answer yet for schema %s: %w", ErrUnavailable, id, ctx.Err())
	}
}

func (c *Client) start(ctx context.Context, id ID) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[id]; e != nil && (e.err == nil || time.Now().Before(e.expires)) {
		return e
	}
	e := &entry{done: make(chan struct{})}
	c.entries[id] = e
	// The load outlives its first caller, so that a slow one serves the next try.
	go c.load(context.WithoutCancel(ctx), id, e)
	return e
}

func (c *Client) load(ctx context.Context, id ID, e *entry) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	f := fetcher{api: c.api}
	schema, err := f.schema(ctx, id)

	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.done)
	switch e.schema, e.err = schema, err; {
	case errors.Is(err, ErrUnavailable):
		delete(c.entries, id)
	case err != nil:
		e.expires = time.Now().Add(badFor)
	default:
		e.size, c.text = f.size, c.text+f.size
	}
	// Failures go first, so that a run of corrupt ids displaces no schema.
	c.evict(func(other *entry) bool { return other != e && other.err != nil })
	c.evict(func(other *entry) bool { return other != e && other.schema != nil })
}

func (c *Client) evict(may func(*entry) bool) {
	for id, e := range c.entries {
		if len(c.entries) <= maxCached && c.text <= maxCachedText {
			return
		}
		if may(e) {
			c.text -= e.size
			delete(c.entries, id)
		}
	}
}
