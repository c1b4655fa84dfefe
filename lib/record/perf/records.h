/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_RECORDS_H
#define TCS_RECORD_PERF_RECORDS_H

#include <stdlib.h>

#include "record/system/abi.h"
#include "record/system/mapped.h"

/* The file describes one event, in place of the kernel's many. */
#define EVENT_ID 1

/* A record of the kernel's, out of its ring. An AUX record's offset is always its start. */
struct record {
	uint64_t time, serial;
	struct ring *ring;
	const struct mapped_file *file; /* of a map, once it is identified */
	uint8_t *filtered; /* a run's trace, if that is not in the ring; the record owns it */
	uint64_t bytes[];
};

/* Oldest first. It owns them. */
typedef ARRAY(struct record *) record_list;

static inline const struct record_header *record_header(const struct record *record)
{
	return (const void *)record->bytes;
}

static inline uint32_t record_type(const struct record *record)
{
	return record_header(record)->type;
}

static inline struct trailer *record_trailer(struct record *record)
{
	return (void *)((uint8_t *)record->bytes + record_header(record)->size -
			sizeof(struct trailer));
}

static inline void record_free(struct record *record)
{
	if (record)
		free(record->filtered);
	free(record);
}

/* NULL unless it is an AUX record. */
static inline struct aux_record *record_run(struct record *record)
{
	return record_type(record) == RECORD_AUX ? (void *)record->bytes : NULL;
}

#endif
