package main

import (
	"context"
	"fmt"
	"os"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// table is where every contender loads. It is made anew for each load.
const table = "orders"

// A workload is a set of records, and those who compete to load them.
type workload struct {
	name    string
	records int64
	// columns defines the table, and rows is how many a whole load leaves in it.
	columns string
	rows    int64
	// The first contender is the one that the others are compared with.
	contenders []contender
}

// workloads prepare their records, each just before it runs.
var workloads = []func(ctx context.Context, rig *orders.Rig, records int64) (workload, error){
	inserts,
}

func inserts(ctx context.Context, rig *orders.Rig, records int64) (workload, error) {
	const topic = "inserts"
	fmt.Fprintf(os.Stderr, "Producing %s orders\n", orders.Commas(records))
	if err := rig.Kafka.CreateTopic(ctx, topic, orders.Partitions, nil); err != nil {
		return workload{}, err
	}
	if err := rig.Kafka.Produce(ctx, orders.Messages(topic, orders.First(records))); err != nil {
		return workload{}, err
	}
	return workload{
		name:       "Inserts",
		records:    records,
		columns:    orders.Columns + ", PRIMARY KEY (id)",
		rows:       records,
		contenders: []contender{copyAlone(rig, orders.First(records)), lockstep(rig, topic)},
	}, nil
}
