/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include "support.h"

enum event_kind {
	EVENT_TRACE_ON,
	EVENT_OVERFLOW,
	EVENT_CONTEXT, /* value: exception level; detail: context ID, or 0 if they are off */
	EVENT_EXCEPTION, /* value: number; detail: preferred return address */
	EVENT_EXCEPTION_RETURN,
	EVENT_TIMESTAMP,
	EVENT_CYCLES,
};

struct event {
	enum event_kind kind;
	size_t offset; /* of a byte of its packet */
	size_t instructions; /* traced before it */
	uint64_t value;
	uint64_t detail;
};

/* A decoder that starts at the A-sync at `offset` recovers all but the first `instructions`. */
struct sync_point {
	size_t offset;
	size_t instructions;
};

/* The bytes before `end` had left the trace unit by `time`. */
struct burst {
	size_t end;
	uint64_t time;
};

/* The output of one trace unit, and the truth about it. */
struct stream {
	uint8_t id;
	byte_list bytes;
	LIST(struct burst) bursts;
	LIST(struct sync_point) syncs;
	LIST(uint64_t) addresses;
	LIST(struct event) events;
	size_t overwritten; /* leading bytes that a wrapped buffer has lost */
};

/* The first that was not overwritten, or else the end of the stream. */
struct sync_point stream_first_sync(const struct stream *stream);

/* Writes truth-ID.txt and events-ID.txt: what a decoder can recover of the stream. */
void stream_write_truth(const struct stream *stream, const char *directory);
void stream_free(struct stream *stream);

#endif
