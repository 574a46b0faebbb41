package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// zooKeeperJar is where Debian's package puts it. Its manifest names the jars
// that it needs.
const zooKeeperJar = "/usr/share/java/zookeeper.jar"

const zooKeeperConfig = `dataDir=data
clientPortAddress=127.0.0.1
clientPort=%d
admin.enableServer=false
4lw.commands.whitelist=srvr
forceSync=no
preAllocSize=64
`

// ZooKeeper is a throwaway single server. It is always the machine's own program.
type ZooKeeper struct{ server }

// CheckZooKeeper says what to install if the machine cannot run ZooKeeper.
func CheckZooKeeper() error {
	if _, err := os.Stat(zooKeeperJar); err != nil {
		return errors.New("ZooKeeper is not installed: install the package zookeeper")
	}
	_, err := findJava()
	return err
}

// StartZooKeeper starts a server, and waits until it answers.
func StartZooKeeper(ctx context.Context) (*ZooKeeper, error) {
	z := &ZooKeeper{}
	z.server = server{name: "ZooKeeper", answers: z.ping, clean: syscall.SIGTERM, kill: syscall.SIGKILL, local: true}
	if err := z.open(ctx, z.create); err != nil {
		return nil, err
	}
	return z, nil
}

func (z *ZooKeeper) create(Kind) (runner, error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	r, err := newLocalRunner("zookeeper", nil, map[string]string{"zoo.cfg": fmt.Sprintf(zooKeeperConfig, z.port.number)})
	if err != nil {
		return nil, err
	}
	r.serve = slices.Concat([]string{java}, javaFlags, []string{
		"-Xms16m", "-Xmx64m", "-Dzookeeper.jmx.log4j.disable=true",
		"-cp", zooKeeperJar, "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg",
	})
	return r, nil
}

// Addr returns the host and the port.
func (z *ZooKeeper) Addr() string { return z.port.Addr() }

func (z *ZooKeeper) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", z.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(2 * time.Second)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	answer, err := io.ReadAll(conn)
	if err == nil && !strings.Contains(string(answer), "Mode: standalone") {
		err = fmt.Errorf("it says %q", answer)
	}
	return err
}
