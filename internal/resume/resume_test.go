package resume

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/store"
)

var (
	id     = address.Partition{Topic: "t", Number: 3}
	bounds = cluster.Bounds{Earliest: 10, Stable: 15, High: 20}
)

func rowAt(offset int64, topicID string) store.Row {
	return store.Row{Position: address.Position{Offset: offset}, Log: store.Log{ClusterID: "c", TopicID: topicID}}
}

// expectStop wants no stop if it is given no texts.
func expectStop(t *testing.T, stop *Stop, texts ...string) {
	t.Helper()
	if (stop == nil) != (len(texts) == 0) {
		t.Fatalf("got the stop %v, want one with %q", stop, texts)
	}
	for _, text := range texts {
		if !strings.Contains(stop.Problem+"; "+stop.Remedy, text) {
			t.Errorf("%v lacks %q", stop, text)
		}
	}
}

func TestAGapIsWhatLiesBetweenARowAndItsLog(t *testing.T) {
	for name, c := range map[string]struct {
		row             store.Row
		topicID, reason string
	}{
		"at the earliest record":         {rowAt(10, "a"), "a", ""},
		"past an open transaction":       {rowAt(18, "a"), "a", ""},
		"at the end":                     {rowAt(20, "a"), "a", ""},
		"before the earliest record":     {rowAt(9, "a"), "a", Retention},
		"past the end":                   {rowAt(21, "a"), "a", Truncated},
		"within another topic's log":     {rowAt(12, "a"), "b", Recreated},
		"past another topic's end":       {rowAt(21, "a"), "b", Recreated},
		"a row without a topic id":       {rowAt(12, ""), "b", ""},
		"a broker without any topic ids": {rowAt(12, "a"), address.ZeroTopicID, ""},
	} {
		t.Run(name, func(t *testing.T) {
			gap := Gap(id, c.row, c.topicID, bounds)
			want := store.Gap{Partition: id, From: c.row, To: bounds.Earliest, TopicID: c.topicID, Reason: c.reason}
			if (gap == nil) != (c.reason == "") || gap != nil && *gap != want {
				t.Fatalf("got %+v, want the reason %q", gap, c.reason)
			}
			if gap != nil && Skippable(gap) == (c.reason == Truncated) {
				t.Errorf("Skippable is %v", Skippable(gap))
			}
		})
	}
}

func TestAGapThatIsNotSkippedNamesTheResetThatPassesIt(t *testing.T) {
	expectStop(t, Unskipped(Gap(id, rowAt(4, "a"), "a", bounds), bounds), "offsets 4 to 9", "--topic t --partition 3 --to earliest")
	expectStop(t, Unskipped(Gap(id, rowAt(4, "a"), "b", bounds), bounds), "re-created", "--topic t --to earliest")
}

func TestATruncationNamesTheStoredRecordsThatTheLogLacks(t *testing.T) {
	expectStop(t, Truncation(id, 20, 20, bounds))
	expectStop(t, Truncation(id, 25, 25, bounds), "offsets 20 to 24", "--to 20")
	expectStop(t, Truncation(id, 18, 12, bounds), "offsets 12 to 17", "--to 12")
	expectStop(t, Truncation(id, 18, 5, bounds), "offsets 5 to 17", "--to 10")
}

func TestOnlyAKnownClusterCanBeAnother(t *testing.T) {
	expectStop(t, OtherCluster(id, rowAt(12, "a"), "c", "g"))
	expectStop(t, OtherCluster(id, store.Row{}, "d", "g"))
	expectStop(t, OtherCluster(id, rowAt(12, "a"), "d", "g"), "cluster c,", "another cluster, d")
}

func TestAStartGroupWithoutOffsetsServesOnlyForAnEmptyTopic(t *testing.T) {
	ids := []address.Partition{id}
	expectStop(t, StartGroup("old", 0, ids, map[address.Partition]cluster.Bounds{id: {Earliest: 7, High: 7}}))
	expectStop(t, StartGroup("old", 1, ids, map[address.Partition]cluster.Bounds{id: bounds}))
	expectStop(t, StartGroup("old", 0, ids, map[address.Partition]cluster.Bounds{id: bounds}), `group "old"`, `topic "t"`)
}

func TestTheRemedyForAnotherGroupIsValidSQL(t *testing.T) {
	problem, remedy := OtherGroup(store.OtherFeed{Group: "o'clock", Topic: "t", Target: "orders"})
	expectStop(t, &Stop{problem, remedy}, "also fills orders", "consumer_group = 'o''clock' AND topic = 't';")
}
