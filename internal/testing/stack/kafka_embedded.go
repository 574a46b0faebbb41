package stack

import (
	"context"
	"maps"
	"net"
	"syscall"

	"github.com/twmb/franz-go/pkg/kfake"
)

// fakeRunner runs kfake in this process. Every signal is a clean stop to it.
type fakeRunner struct {
	dir     *Dir
	options []kfake.Opt
	cluster *kfake.Cluster
}

func embeddedKafka(port *Port, options KafkaOptions) (runner, error) {
	dir, err := NewDir("kfake")
	if err != nil {
		return nil, err
	}
	settings := maps.Clone(brokerSettings)
	maps.Copy(settings, options.Settings)
	return &fakeRunner{dir: dir, options: []kfake.Opt{
		kfake.Ports(port.number),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return port.Listen() }),
		kfake.ClusterID(newClusterID()),
		kfake.DataDir(dir.Path),
		kfake.BrokerConfigs(settings),
	}}, nil
}

func (r *fakeRunner) start(context.Context) (err error) {
	r.cluster, err = kfake.NewCluster(r.options...)
	return err
}

func (r *fakeRunner) stop(syscall.Signal) error {
	if r.cluster != nil {
		r.cluster.Close()
		r.cluster = nil
	}
	return nil
}

func (r *fakeRunner) running() bool { return r.cluster != nil }
func (r *fakeRunner) log() string   { return "" }
func (r *fakeRunner) remove() error { return r.dir.Remove() }
