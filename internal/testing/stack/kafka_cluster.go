package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// QuickRestart returns the settings under which a lone broker that was killed may
// come back after 5 seconds instead of 9.
func QuickRestart() map[string]string {
	return map[string]string{"broker.session.timeout.ms": "5000", "broker.heartbeat.interval.ms": "1500"}
}

// KafkaCluster is three local brokers, each also a controller, so that any one
// may be away. Each of them creates topics and produces for the whole cluster.
type KafkaCluster []*Kafka

// StartKafkaCluster starts the nodes and waits until all answer. Every topic has
// three replicas, and a write needs two of them.
func StartKafkaCluster(ctx context.Context) (KafkaCluster, error) {
	cluster := make(KafkaCluster, 3)
	var controllers []*Port
	var voters []string
	for i := range cluster {
		port, err := ReservePort()
		if err != nil {
			releasePorts(controllers)
			return nil, err
		}
		controllers, voters = append(controllers, port), append(voters, fmt.Sprintf("%d@%s", i, port.Addr()))
	}
	id, problems := newClusterID(), make([]error, len(cluster))
	var starting sync.WaitGroup
	for i := range cluster {
		options := KafkaOptions{Local: true, Settings: map[string]string{
			"node.id":                                  fmt.Sprint(i),
			"controller.quorum.voters":                 strings.Join(voters, ","),
			"min.insync.replicas":                      "2",
			"offsets.topic.replication.factor":         "3",
			"transaction.state.log.replication.factor": "3",
			"transaction.state.log.min.isr":            "2",
			"auto.leader.rebalance.enable":             "false",
			// On a busy machine the controllers would otherwise keep holding elections.
			"controller.quorum.fetch.timeout.ms":   "5000",
			"controller.quorum.request.timeout.ms": "5000",
		}}
		starting.Go(func() { cluster[i], problems[i] = startKafka(ctx, options, id, controllers[i]) })
	}
	starting.Wait()
	if err := errors.Join(problems...); err != nil {
		releasePorts(controllers)
		return nil, errors.Join(err, cluster.Close())
	}
	for _, node := range cluster {
		node.cluster = cluster
	}
	return cluster, awaitKafka(ctx, "the brokers to know each other", func() error {
		return cluster[0].withAdmin(func(admin *kafka.AdminClient) error {
			metadata, err := admin.GetMetadata(nil, false, 2000)
			if err == nil && len(metadata.Brokers) < len(cluster) {
				return fmt.Errorf("%d have registered", len(metadata.Brokers))
			}
			return err
		})
	})
}

// Cluster returns the cluster of which the broker is a node, or nil if it is alone.
func (k *Kafka) Cluster() KafkaCluster { return k.cluster }

// Close ends the nodes and removes their data.
func (c KafkaCluster) Close() (err error) {
	for _, node := range c {
		if node != nil {
			err = errors.Join(err, node.Close())
		}
	}
	return err
}

// offsetsTopic has one partition here, whose leader coordinates every group.
const offsetsTopic = "__consumer_offsets"

// Coordinator returns the node that coordinates the groups, once there is one.
func (c KafkaCluster) Coordinator(ctx context.Context) (*Kafka, error) {
	leaders, err := c.Leaders(ctx, offsetsTopic)
	if err != nil {
		return nil, err
	}
	return leaders[0], nil
}

// Leaders returns the leader of each partition, once each has one that runs.
func (c KafkaCluster) Leaders(ctx context.Context, topic string) (leaders []*Kafka, err error) {
	err = c.awaitPartitions(ctx, topic, func(partitions []kafka.PartitionMetadata) error {
		leaders = make([]*Kafka, len(partitions))
		for _, p := range partitions {
			if p.Leader < 0 || !c[p.Leader].runner.running() {
				return fmt.Errorf("partition %d has no leader", p.ID)
			}
			leaders[p.ID] = c[p.Leader]
		}
		return nil
	})
	return leaders, err
}

// AwaitInSync waits until every node is in step with the topic and with the
// groups' offsets, so that another may go away.
func (c KafkaCluster) AwaitInSync(ctx context.Context, topic string) error {
	inSync := func(partitions []kafka.PartitionMetadata) error {
		for _, p := range partitions {
			if len(p.Isrs) < len(c) {
				return fmt.Errorf("partition %d has %d replicas in sync", p.ID, len(p.Isrs))
			}
		}
		return nil
	}
	return errors.Join(c.awaitPartitions(ctx, topic, inSync), c.awaitPartitions(ctx, offsetsTopic, inSync))
}

// ElectPreferred hands each of the topic's partitions back to its first replica.
func (c KafkaCluster) ElectPreferred(ctx context.Context, topic string) error {
	return c.awaitPartitions(ctx, topic, func(partitions []kafka.PartitionMetadata) error {
		var astray []kafka.TopicPartition
		for _, p := range partitions {
			if p.Leader != p.Replicas[0] {
				astray = append(astray, kafka.TopicPartition{Topic: &topic, Partition: p.ID})
			}
		}
		if len(astray) == 0 {
			return nil
		}
		return errors.Join(fmt.Errorf("%d partitions have another leader", len(astray)), c[0].withAdmin(func(admin *kafka.AdminClient) error {
			_, err := admin.ElectLeaders(ctx, kafka.NewElectLeadersRequest(kafka.ElectionTypePreferred, astray))
			return err
		}))
	})
}

func (c KafkaCluster) awaitPartitions(ctx context.Context, topic string, ready func([]kafka.PartitionMetadata) error) error {
	return awaitKafka(ctx, "the replicas of topic "+topic, func() error {
		return c[0].withAdmin(func(admin *kafka.AdminClient) error {
			metadata, err := admin.GetMetadata(&topic, false, 2000)
			if err != nil {
				return err
			}
			if partitions := metadata.Topics[topic].Partitions; len(partitions) > 0 {
				return ready(partitions)
			}
			return errors.New("the topic has no partitions")
		})
	})
}
