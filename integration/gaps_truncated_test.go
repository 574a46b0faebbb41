package integration

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestALogThatIsNotTheStoredOneStopsTheSinkEvenUnderSkip(t *testing.T) {
	t.Parallel()
	server := stacktest.LocalKafka(t, stack.KafkaOptions{})

	t.Run("another cluster", func(t *testing.T) {
		t.Parallel() // which runs it after the crash below
		h := newHistory(t, stacktest.SharedKafka(t), nil)
		h.produce(20)
		h.catchUp(h.onGap("skip"))
		h.kafka = server
		h.must(server.CreateTopic(t.Context(), h.topic, 2, nil))
		h.produce(30)
		config := h.onGap("skip")
		command := h.stops(h.start(config), h.topic+"[", "another cluster")
		h.want("0-19")
		h.mend(config, command)
		h.want("0-49", "20 | 0 | reset")
	})

	// Each log has 30 records stored, loses the last 20, and gets some new ones.
	// One crash of the broker serves all.
	type truncation struct {
		*history
		running bool
		regrown int
		cut     func() error
		sink    *process
	}
	cases := map[string]*truncation{
		"shorter, stopped":      {},
		"partly grown, running": {regrown: 5, running: true},
		"grown past, stopped":   {regrown: 40},
		"grown past, running":   {regrown: 40, running: true},
	}
	for _, c := range cases {
		c.history = newHistory(t, server, nil)
		c.sink = c.start(c.onGap("skip"))
		c.produce(10)
		var err error
		c.cut, err = server.MarkLog(c.topic, 1)
		c.must(err)
		c.produce(20)
	}
	for _, c := range cases {
		if c.awaitLast(c.sink); c.running {
			c.sink.Signal(syscall.SIGSTOP) // until the log has grown
		} else {
			stopCleanly(t, c.sink)
		}
	}
	if err := server.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		c.must(c.cut())
	}
	err := server.Start()
	if strings.HasPrefix(os.Getenv("LOCKSTEP_KAFKA_VERSION"), "3.") { // where a crash alone begins no leader epoch
		err = errors.Join(err, server.Stop(), server.Start())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		c.must(server.AwaitLeaders(t.Context(), c.topic, 2))
		if c.produce(c.regrown); !c.running {
			c.sink = c.start(c.onGap("skip"))
		}
		c.sink.Signal(syscall.SIGCONT)
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.t = t
			command := c.stops(c.sink, c.topic+"[1]", "truncated", "offsets 10 to 29")
			c.want("0-29")
			c.mend(c.onGap("skip"), command)
			c.want(fmt.Sprintf("0-%d", c.produced-1), "30 | 10 | reset")
		})
	}
}

func TestAnOffsetPastTheEndStopsTheSinkEvenWithoutAnEpoch(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	config := h.onGap("skip")
	h.produce(10)
	h.catchUp(config)
	h.rows(`update lockstep.offsets set next_offset = 15 where partition = 1`)
	h.stops(h.start(config), h.topic+"[1]", "truncated", "offsets 10 to 14", "--to 10")
}
