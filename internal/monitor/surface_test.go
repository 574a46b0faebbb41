package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/testing/surface"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestTheMetricsArePinned(t *testing.T) {
	s := &Server{Options: Options{Group: "g", Version: "v", Router: &route.Router{}}}
	s.ends.latest.Store(&endOffsets{stable: map[address.Partition]int64{{Topic: "t"}: 1}})
	families, err := s.metrics(func() sink.Status { return sink.Status{Partitions: []sink.PartitionStatus{{Topic: "t"}}} }).Gather()
	if err != nil {
		t.Fatal(err)
	}
	var items []string
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "lockstep_") {
			continue
		}
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				if label.GetName() == "kind" {
					labels = append(labels, "kind="+label.GetValue())
				} else {
					labels = append(labels, label.GetName())
				}
			}
			items = append(items, fmt.Sprintf("%s{%s} %s", family.GetName(), strings.Join(labels, ","), strings.ToLower(family.GetType().String())))
		}
	}
	surface.Check(t, "metrics.txt", items)
}

func TestTheEndpointsArePinned(t *testing.T) {
	surface.Check(t, "http.txt", slices.Collect(maps.Keys((&Server{}).endpoints())))
}
