package sink

import (
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

func TestATopicThatIsNoLongerReadIsForgotten(t *testing.T) {
	config := Config{Topics: []string{"read"}}.withDefaults()
	b := newBoard(1, config.Batch)
	gone, leaving, read := address.Partition{Topic: "gone"}, address.Partition{Topic: "leaving"}, address.Partition{Topic: "read"}
	k := &keeper{
		Sink:     &Sink{config: config, board: b, subscription: newSubscription(config)},
		surveyed: map[string]bool{"read": true}, seen: map[address.Partition]bool{gone: true, read: true},
	}
	b.assign([]address.Partition{gone, leaving, read})
	underWay := b.cut(time.Now(), []*partition{b.partitions[gone]})
	b.drop([]address.Partition{gone, read})

	if err := k.survey(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.finish(time.Now(), underWay, tooSlow)
	if len(b.topics) != 2 || b.topics["gone"] != nil {
		t.Errorf("the board has %v, want the topic that is read and the one that is still assigned", b.topics)
	}
	if len(k.seen) != 1 || !k.seen[read] {
		t.Errorf("the keeper has seen %v, want only %v", k.seen, read)
	}
}
