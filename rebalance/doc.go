// Package rebalance lets a confluent-kafka-go consumer keep its offsets in a
// database, beside the data that its records become.
//
// [SaveOffsetsOnRebalance] listens to the consumer's rebalances. When
// partitions are revoked it has the pending transaction committed. When
// partitions are assigned it starts each at the offset that the database holds,
// whatever Kafka's group offset says. It works with eager and cooperative
// assignors, with group.protocol=consumer, and with static membership.
//
// Implement a [Store], subscribe through the [Listener], and call
// [Listener.Poll] in a loop. "The pending transaction" is whatever you hold of
// the records polled since your last commit. Commit it, with the offsets, as
// often as you like: the listener asks for that only when partitions leave.
//
// The client is github.com/confluentinc/confluent-kafka-go/v2/kafka. Give the
// consumer these properties, which the listener cannot check:
//
//	enable.auto.commit=false
//	auto.offset.reset=error
//
// Under any other auto.offset.reset, the client skips in silence when a stored
// offset is no longer in the log. Under this one, [Listener.Poll] gives an event
// with the code [kafka.ErrAutoOffsetReset] and the client stops that partition.
// No seek starts it again: close the listener, and go on with a new consumer
// once the stored offset is put right.
//
// Under group.protocol=consumer, the client misses a rebalance if the heartbeat
// whose answer tells of it times out. It then keeps partitions that it should give
// up. Package sink notices that and joins anew; the listener does not.
//
// # Exactly once takes a fence too
//
// A member that stalls past its session timeout wakes up still believing in its
// assignment, and commits its records after the new owner has written them. No
// listener can prevent that; only the database can. Have [Store.Claim] write a
// fresh random token into each partition's offset row, and move the offset only
// where the token and the old offset both match. If a row does not match, roll
// back and call [Listener.Reclaim].
//
// Package sink does all of this for PostgreSQL.
package rebalance
