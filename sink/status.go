package sink

// Status is what a [Sink] is doing at one moment.
type Status struct {
	// Records counts the records that this Sink has committed, dead letters
	// among them.
	Records int64
	// DeadLetters counts the records that this Sink made dead letters.
	DeadLetters int64

	// Backlog is, under [Config.UntilCaughtUp], how many offsets lay between
	// the group and its goal at the start. Remaining is how many still do.
	// Both are 0 until Kafka and the database have answered.
	Backlog, Remaining int64

	// Partitions are the ones assigned to this Sink, in order.
	Partitions []PartitionStatus

	// Waits holds the reason for each wait, and is empty when all is well.
	Waits []string
}

// PartitionStatus is the state of one assigned partition.
type PartitionStatus struct {
	Topic     string
	Partition int32
	// NextOffset is the stored offset, or -1 until the partition is claimed.
	NextOffset int64
	// Buffered counts the records that are read and not yet committed.
	Buffered int
}
