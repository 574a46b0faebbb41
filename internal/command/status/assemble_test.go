package status

import (
	"fmt"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/store"
)

func TestAStoredOffsetIsComparedWithItsLog(t *testing.T) {
	id := func(n int32) address.Partition { return address.Partition{Topic: "t", Number: n} }
	here := store.Log{ClusterID: "c", TopicID: "t1"}
	for name, c := range map[string]struct {
		number  int32
		row     store.StoredOffset
		lag     string
		problem Problem
	}{
		"at the log's start":         {0, store.StoredOffset{Offset: 10, Log: here}, "10", ""},
		"written by hand":            {0, store.StoredOffset{Offset: 15}, "5", ""},
		"inside an open transaction": {0, store.StoredOffset{Offset: 30, Log: here}, "0", ""},
		"before the log":             {0, store.StoredOffset{Offset: 9, Log: here}, "11", Retention},
		"after the log":              {0, store.StoredOffset{Offset: 31, Log: here}, "unknown", Truncated},
		"of an earlier topic":        {0, store.StoredOffset{Offset: 15, Log: store.Log{ClusterID: "c", TopicID: "t0"}}, "unknown", Recreated},
		"of another cluster":         {0, store.StoredOffset{Offset: 15, Log: store.Log{ClusterID: "d", TopicID: "t0"}}, "unknown", OtherCluster},
		"without a leader":           {1, store.StoredOffset{Offset: 15, Log: here}, "unknown", NoLeader},
		"without a partition":        {2, store.StoredOffset{Offset: 15, Log: here}, "unknown", Missing},
	} {
		a := answers{
			rows:      map[address.Partition]store.StoredOffset{id(c.number): c.row},
			clusterID: "c",
			topics:    map[string]cluster.Topic{"t": {ID: "t1", Partitions: []address.Partition{id(0)}, Leaderless: []address.Partition{id(1)}}},
			bounds:    map[address.Partition]cluster.Bounds{id(0): {Earliest: 10, Stable: 20, High: 30}},
		}
		p, lag := a.report([]string{"t"}).Partitions[c.number], "unknown"
		if p.Lag != nil {
			lag = fmt.Sprint(*p.Lag)
		}
		if lag != c.lag || p.Problem != c.problem {
			t.Errorf("%s: lag %s and problem %q, want %s and %q", name, lag, p.Problem, c.lag, c.problem)
		}
	}
}
