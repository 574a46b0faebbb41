package config

import (
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readGrowth reads how a table follows its source's types and times.
func readGrowth(s *section, r *spec.Route) {
	widen, partitions := s.get("widen"), s.get("create_partitions")
	r.Widen = widen.boolean(false)
	if partitions.isSet() {
		r.CreatePartitions = spec.PartitionPeriod(partitions.oneOf(texts(spec.PartitionPeriods)...))
	}
	refuse(widen, r.Widen && !r.Mode.HasTable(), "has no use under mode sql, which has no table")
	refuse(partitions, partitions.isSet() && !r.Mode.HasTable(), "has no use under mode sql, which has no table")
	refuse(partitions, partitions.isSet() && r.CreateTable,
		"cannot go with create_table, whose tables are not partitioned: create the table with PARTITION BY RANGE, and use unknown_fields: add_column")
}
