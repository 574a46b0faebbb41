package sink

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/address"
)

func TestTheClaimerForgetsATopicThatIsNoLongerRead(t *testing.T) {
	config := Config{Topics: []string{"read"}}.withDefaults()
	gone, read := address.Partition{Topic: "gone"}, address.Partition{Topic: "read"}
	c := &claimer{
		Sink:    &Sink{config: config, board: newSharedBoard(config), subscription: newSubscription(config)},
		checked: map[string]bool{"read": true, "gone": true}, hadRow: map[address.Partition]bool{gone: true, read: true},
	}
	if err := c.checkTopics(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(c.checked) != 1 || len(c.hadRow) != 1 || !c.hadRow[read] {
		t.Errorf("it remembers %v and %v, want only %v", c.checked, c.hadRow, read)
	}
}
