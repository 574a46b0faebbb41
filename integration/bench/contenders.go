package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A contender is one way to get a workload's records into the table.
type contender struct {
	name  string
	start func(ctx context.Context) (load, error)
}

// A load is a contender at work.
type load struct {
	// loaded returns how many records are committed.
	loaded func() (int64, error)
	// finish is called once all are.
	finish func() (usage, error)
}

// usage is what a contender's own process took over its whole life, or zero if it has none.
type usage struct {
	cpu       time.Duration
	peakBytes int64
}

const (
	copyConnections = 2
	copyRows        = 20_000 // in each transaction
)

// copyAlone sends ready-made rows by text COPY, with no Kafka and no decoding.
func copyAlone(rig *orders.Rig, records iter.Seq[orders.Order]) contender {
	var chunks [][]byte
	n := 0
	for order := range records {
		if n%copyRows == 0 {
			chunks = append(chunks, nil)
		}
		chunks[n/copyRows] = order.AppendRow(chunks[n/copyRows])
		n++
	}
	return contender{"PostgreSQL alone", func(ctx context.Context) (load, error) {
		var taken, loaded atomic.Int64
		var failed atomic.Bool
		send := func() error {
			conn, err := rig.Pool.Acquire(ctx)
			if err != nil {
				return err
			}
			defer conn.Release()
			for i := taken.Add(1) - 1; i < int64(len(chunks)); i = taken.Add(1) - 1 {
				tag, err := conn.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(chunks[i]), "COPY "+table+" FROM STDIN")
				if err != nil {
					return err
				}
				loaded.Add(tag.RowsAffected())
			}
			return nil
		}
		var senders errgroup.Group
		for range copyConnections {
			senders.Go(func() error {
				err := send()
				failed.CompareAndSwap(false, err != nil)
				return err
			})
		}
		return load{
			loaded: func() (int64, error) {
				if failed.Load() {
					return 0, senders.Wait()
				}
				return loaded.Load(), nil
			},
			finish: func() (usage, error) { return usage{}, senders.Wait() },
		}, nil
	}}
}

// lockstep runs one sink process, under a new group each time.
func lockstep(rig *orders.Rig, topic string, flags ...string) contender {
	return contender{"Lockstep", func(ctx context.Context) (load, error) {
		group := "bench-" + rand.Text()
		sink, err := rig.StartSink(group, topic, table, flags...)
		if err != nil {
			return load{}, err
		}
		return load{
			loaded: func() (int64, error) {
				n, err := rig.Loaded(ctx, group)
				return n, errors.Join(err, sink.Alive())
			},
			finish: func() (usage, error) { return drain(sink) },
		}, nil
	}}
}

func drain(sink *orders.Sink) (u usage, err error) {
	// On Linux a child's ru_maxrss starts at its parent's, which holds all the rows.
	if runtime.GOOS == "linux" {
		if u.peakBytes, err = highWaterMark(sink.Pid()); err != nil {
			return usage{}, fmt.Errorf("read the sink's peak memory: %w", err)
		}
	}
	state, err := sink.Drain()
	if err != nil {
		return usage{}, err
	}
	if rusage, ok := state.SysUsage().(*syscall.Rusage); ok && runtime.GOOS == "darwin" {
		u.peakBytes = rusage.Maxrss
	}
	u.cpu = state.UserTime() + state.SystemTime()
	return u, nil
}

func highWaterMark(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kib int64
	_, err = fmt.Sscan(string(rest), &kib)
	return kib << 10, err
}
