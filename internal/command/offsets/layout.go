package offsets

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Layout is how a consumer kept its offsets below its node in ZooKeeper. Two
// layouts differ only in what the number means, so none can be told from the nodes.
type Layout struct {
	Name string
	// A partition's node is topics/TOPIC/partitions/N, or partition_N if it holds JSON.
	topics, partitions string
	json               bool
	// last says that the number is the last offset processed, not the next to read.
	last bool
	// fetched says that records before the number may not have been processed.
	fetched bool
}

// Layouts are those of Kafka's own old consumer, and of kafka-spark-consumer.
var Layouts = []Layout{
	{Name: "classic", topics: "offsets"},
	{Name: "spark", topics: "offsets", last: true},
	{Name: "spark-1.0.10", topics: "processed", last: true},
	{Name: "spark-1.0.10-fetched", topics: "offsets", fetched: true},
	{Name: "spark-1.0.9", partitions: "processed", json: true, last: true},
	{Name: "spark-1.0.9-fetched", json: true, fetched: true},
}

// partition returns the number of the partition that a node's name stands for.
func (l Layout) partition(name string) (int32, bool) {
	prefixed := true
	if l.json {
		name, prefixed = strings.CutPrefix(name, "partition_")
	}
	n, err := strconv.ParseInt(name, 10, 32)
	return int32(n), prefixed && err == nil && n >= 0 && name == strconv.FormatInt(n, 10)
}

// nextOffset reads a partition's node.
func (l Layout) nextOffset(data []byte) (int64, error) {
	text := strings.TrimSpace(string(data))
	if l.json {
		var node struct {
			Offset json.Number `json:"offset"`
		}
		if err := json.Unmarshal(data, &node); err != nil || node.Offset == "" {
			return 0, errors.New("is not a JSON object with an offset")
		}
		text = node.Offset.String()
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n == math.MaxInt64 {
		return 0, errors.New("does not hold an offset")
	}
	if l.last {
		n++
	}
	if n < 0 {
		return 0, errors.New("holds a negative offset")
	}
	return n, nil
}
