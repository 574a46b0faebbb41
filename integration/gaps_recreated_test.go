package integration

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestARecreatedTopicStopsTheSinkOrIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"running", "stopped"} {
		for name, length := range map[string]int{"shorter": 5, "longer": 50} {
			eachPolicy(t, state+"/"+name, func(h *history, config string, skip bool) {
				h.produce(20)
				var sink *process
				if state == "stopped" {
					h.catchUp(config)
				} else {
					sink = h.start(config)
					h.awaitLast(sink)
					// Frozen, it does not see the topic missing or empty, only replaced.
					sink.Signal(syscall.SIGSTOP)
				}
				h.must(h.kafka.DeleteTopic(h.t.Context(), h.topic))
				h.must(h.kafka.CreateTopic(h.t.Context(), h.topic, 2, nil))
				h.produce(length)
				if state == "stopped" {
					sink = h.start(config)
				}
				sink.Signal(syscall.SIGCONT)

				all := fmt.Sprintf("0-%d", h.produced-1)
				if skip {
					h.awaitLast(sink)
					h.want(all, "20 | 0 | topic_recreated")
					return
				}
				command := h.stops(sink, h.topic+"[", "deleted and re-created", "offsets 0 to ")
				h.want("0-19")
				if name == "longer" {
					h.mend(config, command)
					h.want(all, "20 | 0 | reset")
				}
			})
		}
	}
}

func TestARunningSinkWaitsForADeletedTopicAndSkipsToItsSuccessor(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	sink := h.start(h.onGap("skip"))
	h.produce(20)
	h.awaitLast(sink)
	h.must(h.kafka.DeleteTopic(t.Context(), h.topic))
	sink.WaitForLog("does not exist")
	h.must(h.kafka.CreateTopic(t.Context(), h.topic, 3, nil))
	h.produce(30)
	h.awaitLast(sink)
	h.want("0-49", "20 | 0 | topic_recreated")
}
