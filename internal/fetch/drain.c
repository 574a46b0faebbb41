#include <stdlib.h>
#include <string.h>

#include "drain.h"

// Headers that do not parse count as none, as they do for the client's Poll.
static void list_headers(drained_record *r) {
	rd_kafka_headers_t *headers;
	if (rd_kafka_message_headers(r->message, &headers) != 0) {
		return;
	}
	r->header_count = rd_kafka_header_cnt(headers);
	r->headers = calloc(r->header_count, sizeof *r->headers);
	if (r->headers == NULL && r->header_count > 0) {
		abort(); // as librdkafka and Go do when memory runs out
	}
	for (size_t i = 0; i < r->header_count; i++) {
		drained_header *h = &r->headers[i];
		rd_kafka_header_get_all(headers, i, &h->key, &h->value, &h->size);
		r->bytes += h->size;
		r->cost += HEADER_COST + strlen(h->key);
	}
}

static void describe(drained_record *r, rd_kafka_event_t *event, const rd_kafka_message_t *message) {
	int time_type;
	int64_t millis = rd_kafka_message_timestamp(message, &time_type);
	*r = (drained_record){
		.event = event,
		.message = message,
		.topic = rd_kafka_topic_name(message->topic),
		.millis = time_type == TIMESTAMP_NOT_AVAILABLE ? -1 : millis,
		.epoch = rd_kafka_message_leader_epoch(message),
		.bytes = message->key_size + message->value_size,
	};
	list_headers(r);
	r->cost += RECORD_COST + r->bytes;
}

// This takes events one at a time, by the call that the client's Poll makes, so the
// library drops stale records and keeps its position just as it does for Poll. Its own
// call for many records moves the position only at the end, and has no bound in bytes.
void lockstep_drain(rd_kafka_queue_t *queue, int timeout_ms, size_t room, drained *d) {
	for (size_t cost = 0; d->count < DRAIN_RECORDS && cost < room; timeout_ms = 0) {
		rd_kafka_event_t *event = rd_kafka_queue_poll(queue, timeout_ms);
		if (event == NULL) {
			return;
		}
		if (rd_kafka_event_type(event) != EVENT_FETCH || rd_kafka_event_error(event) != 0) {
			d->last = event;
			return;
		}
		drained_record *r = &d->records[d->count++];
		describe(r, event, rd_kafka_event_message_next(event));
		cost += r->cost;
	}
}

void lockstep_release(drained *d) {
	for (int i = 0; i < d->count; i++) {
		free(d->records[i].headers);
		rd_kafka_event_destroy(d->records[i].event);
	}
	if (d->last != NULL) {
		rd_kafka_event_destroy(d->last);
	}
	d->count = 0;
	d->last = NULL;
}
