package offsets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/command"
)

const (
	zooKeeperTimeout = 15 * time.Second
	maxZooKeeperData = 16 << 20
)

// ZooKeeper says where a consumer's offsets are.
type ZooKeeper struct {
	// Connect is host:port, or several with commas, and then perhaps a chroot path.
	Connect string
	// Path is the consumer's node, below the chroot.
	Path   string
	Layout Layout
}

// Read returns the offsets of the topics that are wanted. It writes nothing.
func (z ZooKeeper) Read(ctx context.Context, wants func(topic string) bool) (*Source, error) {
	hosts, chroot, _ := strings.Cut(z.Connect, "/")
	servers := strings.Split(strings.ReplaceAll(hosts, " ", ""), ",")
	if slices.ContainsFunc(servers, func(s string) bool {
		return s == "" || s[0] == ':' || strings.HasSuffix(s, ":") || strings.Contains(s, "@")
	}) {
		return nil, command.BadInputf("ZooKeeper's address must be like zk1:2181,zk2:2181 or zk1:2181/chroot")
	}
	conn, events, err := zk.Connect(servers, zooKeeperTimeout, zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithMaxBufferSize(maxZooKeeperData))
	if err != nil {
		return nil, fmt.Errorf("cannot reach ZooKeeper: %w", err)
	}
	defer conn.Close()
	// Its calls take no context, and end when it is closed.
	defer context.AfterFunc(ctx, conn.Close)()
	for timeout := time.After(zooKeeperTimeout); conn.State() != zk.StateHasSession; {
		select {
		case <-events:
		case <-ctx.Done():
			return nil, fmt.Errorf("cannot reach ZooKeeper: %w", ctx.Err())
		case <-timeout:
			return nil, fmt.Errorf("cannot reach ZooKeeper: %s gave no session within %s", hosts, zooKeeperTimeout)
		}
	}
	tree := zooKeeperTree{conn, path.Join("/", chroot, z.Path), z.Layout}
	source, err := tree.read(wants)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("cannot read ZooKeeper: %w", ctx.Err())
	}
	return source, err
}

// zooKeeperTree is the nodes of one consumer.
type zooKeeperTree struct {
	conn   *zk.Conn
	root   string
	layout Layout
}

func (t zooKeeperTree) read(wants func(topic string) bool) (*Source, error) {
	// A follower may be behind its leader.
	if _, err := t.conn.Sync(t.root); err != nil && !errors.Is(err, zk.ErrNoNode) {
		return nil, nodeError(t.root, err)
	}
	top, _, err := t.conn.Children(t.root)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, command.BadInputf("ZooKeeper has no node %q; check the path, and the chroot after the address", t.root)
	} else if err != nil {
		return nil, nodeError(t.root, err)
	}
	topics, err := t.children(path.Join(t.root, t.layout.topics))
	if err != nil {
		return nil, err
	}
	s := &Source{name: "ZooKeeper", offsets: map[address.Partition]position{}}
	for _, topic := range topics {
		if err := t.readTopic(s, topic, wants(topic)); err != nil {
			return nil, err
		}
	}
	if len(s.offsets) == 0 && len(s.unread) == 0 {
		slices.Sort(top)
		return nil, command.BadInputf("the node %q has no offsets in the layout %s; check the path and the layout. Below it: %s",
			t.root, t.layout.Name, listNames(top[:min(len(top), maxProblems)]))
	}

	if t.layout.fetched {
		s.warnings = append(s.warnings, "these offsets say what was fetched, so records before them may never have been processed")
	}
	if t.layout.Name == "classic" && slices.Contains(top, "newrate") {
		s.warnings = append(s.warnings, "the node newrate suggests kafka-spark-consumer, whose offsets are one lower than classic ones; check the layout")
	}
	if live, err := t.children(path.Join(t.root, "ids")); err == nil && len(live) > 0 {
		s.warnings = append(s.warnings, "consumers are registered under ids, and what they read from now on is read here too; stop them first")
	}
	return s, nil
}

func (t zooKeeperTree) readTopic(s *Source, topic string, wanted bool) error {
	dir := path.Join(t.root, t.layout.topics, topic, t.layout.partitions)
	names, err := t.children(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		node := path.Join(dir, name)
		number, ok := t.layout.partition(name)
		switch {
		case ok && !wanted:
			s.unread = append(s.unread, topic)
			return nil
		case !wanted, t.layout.json && name == "processed":
			continue
		case !ok:
			return command.BadInputf("the node %q does not name a partition in the layout %s", node, t.layout.Name)
		}
		data, _, err := t.conn.Get(node)
		if err != nil {
			return nodeError(node, err)
		}
		offset, err := t.layout.nextOffset(data)
		if err != nil {
			return command.BadInputf("the node %q %w; check the layout", node, err)
		}
		s.offsets[address.Partition{Topic: topic, Number: number}] = position{offset: offset}
	}
	return nil
}

// children returns the names below a node in order, and none if it is missing.
func (t zooKeeperTree) children(node string) ([]string, error) {
	names, _, err := t.conn.Children(node)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return nil, nodeError(node, err)
	}
	slices.Sort(names)
	return names, nil
}

func nodeError(node string, err error) error {
	switch {
	case errors.Is(err, zk.ErrInvalidPath):
		return command.BadInputf("%q is not a path in ZooKeeper", node)
	case errors.Is(err, zk.ErrNoAuth):
		return fmt.Errorf("ZooKeeper lets only clients that log in read %q; copy the offsets into a file, and import that", node)
	}
	return fmt.Errorf("cannot read %q in ZooKeeper: %w", node, err)
}
