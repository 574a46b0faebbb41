package sink

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// TestSplittingEqualsOneRecordAtATime plays batches with random bad records,
// which either the handler names or the database refuses.
func TestSplittingEqualsOneRecordAtATime(t *testing.T) {
	const good, refused, named = 0, 1, 2
	errBad := errors.New("bad")
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, share := random.Int64N(5)-1, random.Float64()*random.Float64()
		b := &batch{}
		var wantWritten, wantDead []int64
		var wantReached []int64
		for number := range 1 + random.Int64N(3) {
			p := &piece{progress: progress{badInARow: random.Int64N(2)}}
			p.row.Offset = 1000 * number
			run, reached, held := p.badInARow, p.row.Offset, false
			for i := range random.Int64N(100) {
				r := Record{Offset: p.row.Offset + i, Value: []byte{good}}
				if random.Float64() < share {
					r.Value[0] = refused + byte(random.IntN(2))
				}
				p.records.push(&r)
				switch {
				case held:
				case r.Value[0] == good:
					wantWritten, run, reached = append(wantWritten, r.Offset), 0, r.Offset+1
				case limit >= 0 && run >= limit:
					held = true
				default:
					wantDead, run, reached = append(wantDead, r.Offset), run+1, r.Offset+1
				}
			}
			p.end = address.Position{Offset: p.row.Offset + 500} // past markers
			if !held {
				reached = p.end.Offset
			}
			b.pieces, wantReached = append(b.pieces, p), append(wantReached, reached)
		}

		var written, dead, reached []int64
		for split, calls := newSplitter(b, limit), 0; !split.finished(); calls++ {
			if calls > 20*split.total {
				t.Fatalf("seed %d: no end after %d calls", seed, calls)
			}
			st := split.plan(nil)
			is := func(kind byte) int {
				return slices.IndexFunc(st.records, func(r Record) bool { return r.Value[0] == kind })
			}
			if i := is(named); i >= 0 {
				split.rejected(map[int]error{int(st.records[i].index): errBad})
			} else if i := is(refused); i >= 0 {
				line := []int{0, i + 1, random.IntN(50)}[seed%3] // none, the right one, or any
				split.refused(st, &pgconn.PgError{Where: fmt.Sprintf("COPY t, line %d", line)})
			} else {
				split.succeeded(st)
				for _, r := range st.records {
					written = append(written, r.Offset)
				}
				for _, v := range st.dead {
					dead = append(dead, v.record.Offset)
				}
			}
		}
		for _, p := range b.pieces {
			reached = append(reached, p.reached().Offset)
		}
		if !slices.Equal(written, wantWritten) || !slices.Equal(dead, wantDead) || !slices.Equal(reached, wantReached) {
			t.Fatalf("seed %d: written %v, dead %v, reached %v; want %v, %v, %v",
				seed, written, dead, reached, wantWritten, wantDead, wantReached)
		}
	}
}
