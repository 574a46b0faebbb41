package spec

// PartitionPeriod is the length of time that a partition which the sink creates is for.
type PartitionPeriod string

// The periods.
const (
	Day   PartitionPeriod = "day"
	Week  PartitionPeriod = "week"
	Month PartitionPeriod = "month"
	Year  PartitionPeriod = "year"
)

// PartitionPeriods lists the words of create_partitions.
var PartitionPeriods = []PartitionPeriod{Day, Week, Month, Year}
