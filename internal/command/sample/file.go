package sample

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/sink"
)

// Lines says how the lines of a file become records. Each is in partition 0, with
// its line's number as its offset.
type Lines struct {
	Topic string
	// KeySeparator, if set, ends the key. Nothing after it is a tombstone, and a
	// line that lacks it has no key.
	KeySeparator string
	Headers      []sink.Header
}

// Read returns up to limit records, and whether the file has more. It passes over empty lines.
func (l Lines) Read(file io.Reader, limit int) (records []sink.Record, more bool, err error) {
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, decode.MaxSize)
	size, number := 0, int64(1)
	for now := time.Now(); lines.Scan(); number++ {
		if len(lines.Bytes()) == 0 {
			continue
		}
		if len(records) == limit || size >= maxBytes {
			return records, true, nil
		}
		r := sink.Record{Topic: l.Topic, Offset: number, Time: now, Value: bytes.Clone(lines.Bytes()), Headers: l.Headers}
		if key, value, found := bytes.Cut(r.Value, []byte(l.KeySeparator)); found && l.KeySeparator != "" {
			if r.Key, r.Value = key, value; len(value) == 0 {
				r.Value = nil
			}
		}
		records, size = append(records, r), size+sizeOf(r)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, false, fmt.Errorf("line %d is longer than a record's %d MiB", number, decode.MaxSize>>20)
	}
	return records, false, lines.Err()
}
