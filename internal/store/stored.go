package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// StoredOffset is a row of lockstep.offsets as an operator sees it.
type StoredOffset struct {
	Partition address.Partition
	Offset    int64
	Log       Log
	// Start is where the group began, or 0 in a row that was written by hand.
	Start int64
	// ClaimedBy is the process that claimed the row last, which may be long gone.
	ClaimedBy string
	UpdatedAt time.Time
}

// The time is read as a number, which no DateStyle changes.
const selectStoredOffsets = `SELECT topic, partition, next_offset, coalesce(cluster_id, ''), coalesce(` + knownTopicID + `, ''),
	coalesce(start_offset, 0), coalesce(claimed_by, ''), (extract(epoch FROM updated_at) * 1e6)::bigint
	FROM lockstep.offsets o WHERE consumer_group = $1 ORDER BY topic COLLATE "C", partition`

func scanStoredOffsets(into *[]StoredOffset) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (s StoredOffset, err error) {
			var micros int64
			err = row.Scan(&s.Partition.Topic, &s.Partition.Number, &s.Offset, &s.Log.ClusterID, &s.Log.TopicID, &s.Start, &s.ClaimedBy, &micros)
			s.UpdatedAt = time.UnixMicro(micros).UTC()
			return s, err
		})
		return err
	}
}

// StoredOffsets returns all of the group's offsets in order, and none if the
// database has no lockstep schema yet. It works on a read-only server.
func (g *Group) StoredOffsets(ctx context.Context) ([]StoredOffset, error) {
	var stored []StoredOffset
	err := g.exchange(ctx, func(b *pgx.Batch) { b.Queue(selectStoredOffsets, g.name).Query(scanStoredOffsets(&stored)) })
	if pgerr.NoTable(err) {
		return nil, nil
	}
	return stored, wrap("read the stored offsets", err)
}
