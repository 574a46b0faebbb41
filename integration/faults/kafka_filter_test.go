package faults

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// groupFilter is a proxy before each broker that can swallow the requests that
// go to a coordinator, or an answer that assigns partitions. It puts its own ports
// into the brokers' answers, so that a client which begins with it stays with it.
type groupFilter struct {
	cut             atomic.Bool
	dropped, passed atomic.Int64 // requests
	loseAssignment  atomic.Bool  // the next one, which resets it
	fronts          map[string]string
	close           func()

	mu      sync.Mutex
	clients map[net.Conn]bool
}

var groupRequests = map[kmsg.Key]bool{
	kmsg.OffsetCommit: true, kmsg.JoinGroup: true, kmsg.SyncGroup: true, kmsg.Heartbeat: true,
	kmsg.LeaveGroup: true, kmsg.ConsumerGroupHeartbeat: true,
}

// newGroupFilter takes the addresses that the brokers advertise, with commas.
func newGroupFilter(t *testing.T, brokers string) *groupFilter {
	t.Helper()
	f := &groupFilter{fronts: map[string]string{}, clients: map[net.Conn]bool{}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	f.close = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(f.close)
	listeners := map[string]net.Listener{}
	for broker := range strings.SplitSeq(brokers, ",") {
		port, err := stack.ReservePort()
		must(t, err)
		context.AfterFunc(ctx, port.Release)
		listener, err := port.Listen()
		must(t, err)
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		f.fronts[broker], listeners[broker] = port.Addr(), listener
	}
	for broker, listener := range listeners {
		running.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				running.Go(func() { f.relay(ctx, client, broker) })
			}
		})
	}
	return f
}

func (f *groupFilter) brokers() string {
	return strings.Join(slices.Sorted(maps.Values(f.fronts)), ",")
}

// heal also ends the connections, on which a client would wait long for answers
// that never come.
func (f *groupFilter) heal() {
	f.cut.Store(false)
	f.mu.Lock()
	defer f.mu.Unlock()
	for client := range f.clients {
		_ = client.Close()
	}
	clear(f.clients)
}

func (f *groupFilter) relay(ctx context.Context, client net.Conn, broker string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", broker)
	if err != nil {
		return
	}
	f.mu.Lock()
	f.clients[client] = true
	f.mu.Unlock()
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(ctx, hangUp)()

	var requests sync.WaitGroup
	var heartbeat atomic.Int64 // the correlation id of the latest, of which a client has one under way
	heartbeat.Store(-1)
	requests.Go(func() {
		defer hangUp()
		copyFrames(server, client, func(request []byte) []byte {
			key := kmsg.Key(binary.BigEndian.Uint16(request))
			if f.cut.Load() && groupRequests[key] {
				f.dropped.Add(1)
				return nil
			}
			if key == kmsg.ConsumerGroupHeartbeat {
				heartbeat.Store(int64(binary.BigEndian.Uint32(request[4:])))
			}
			f.passed.Add(1)
			return request
		})
	})
	copyFrames(client, server, func(answer []byte) []byte {
		if int64(binary.BigEndian.Uint32(answer)) == heartbeat.Load() && assigns(answer) && f.loseAssignment.Swap(false) {
			return nil
		}
		for back, front := range f.fronts {
			answer = bytes.ReplaceAll(answer, onTheWire(back), onTheWire(front))
		}
		return answer
	})
	hangUp()
	requests.Wait()
}

// assigns reports whether the answer to a ConsumerGroupHeartbeat names partitions.
func assigns(answer []byte) bool {
	const header = 5 // the correlation id, and no tags
	var r kmsg.ConsumerGroupHeartbeatResponse
	return r.ReadFrom(answer[header:]) == nil && r.Assignment != nil && len(r.Assignment.Topics) > 0
}

// onTheWire is how every answer names a broker: its host, then its port in four bytes.
func onTheWire(address string) []byte {
	at := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(at.Addr().String()), uint32(at.Port()))
}

// copyFrames passes each message through edit, which returns nil to drop it,
// until either side fails.
func copyFrames(to io.Writer, from io.Reader, edit func([]byte) []byte) {
	for {
		var size uint32
		if binary.Read(from, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		if frame = edit(frame); frame == nil {
			continue
		}
		if _, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)); err != nil {
			return
		}
	}
}
