#include "librdkafka.h"

enum { DRAIN_RECORDS = 500, RECORD_COST = 256, HEADER_COST = 48 };

typedef struct {
	const char *key;
	const void *value;
	size_t size;
} drained_header;

typedef struct {
	rd_kafka_event_t *event;
	const rd_kafka_message_t *message;
	const char *topic;
	int64_t millis; // -1 if the record has no timestamp
	int32_t epoch;
	drained_header *headers;
	size_t header_count;
	size_t bytes; // of its key, its value and its headers' values
	size_t cost;  // those, its headers' keys, and the two costs above
} drained_record;

// What one call of lockstep_drain took from a queue. All of it points into the
// library's memory, until lockstep_release.
typedef struct {
	drained_record records[DRAIN_RECORDS];
	int count;
	// The event that ended the records, or NULL. It is an error or the end of a partition.
	rd_kafka_event_t *last;
} drained;

void lockstep_drain(rd_kafka_queue_t *queue, int timeout_ms, size_t room, drained *d);
void lockstep_release(drained *d);
