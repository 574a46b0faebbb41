package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/store"
)

var errPanicked = errors.New("panicked")

// locatePanic adds to a handler's panic the record that caused it, which it finds by
// calling the handler with halves of the records. Nothing of that is committed. If
// the panic does not come again, it names all the records of the call.
func (s *Sink) locatePanic(ctx context.Context, tx *store.Tx, b *batch, records []Record, panicked error) error {
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.index, b.index) }) // the handler may have sorted them
	for rest := records; len(records) > 1 && len(rest) > 0 && tx.Undo(ctx) == nil; {
		half := rest[:max(1, len(rest)/2)]
		_, err := s.call(ctx, tx, b, slices.Clone(half))
		if errors.Is(err, errPanicked) {
			records, rest, panicked = half, half, err
			continue
		}
		if errors.Is(err, errHung) { // as on a lock that the panic left held
			panicked = errors.Join(panicked, err)
		}
		if err != nil || tx.Keep(ctx, true) != nil {
			break
		}
		rest = rest[len(half):]
	}
	return fmt.Errorf("%s: %w", placesOf(records), panicked)
}

// placesOf names the offsets of records, which are in their batch's order.
func placesOf(records []Record) string {
	var places []string
	for len(records) > 0 {
		first, n := records[0], 1
		for n < len(records) && records[n].Partition == first.Partition {
			n++
		}
		offsets := fmt.Sprint("offset ", first.Offset)
		if n > 1 {
			offsets = fmt.Sprintf("offsets %d to %d", first.Offset, records[n-1].Offset)
		}
		places, records = append(places, fmt.Sprintf("%s[%d] %s", first.Topic, first.Partition, offsets)), records[n:]
	}
	return strings.Join(places, ", ")
}
