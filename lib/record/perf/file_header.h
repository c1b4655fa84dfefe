/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_FILE_HEADER_H
#define TCS_RECORD_PERF_FILE_HEADER_H

#include "record/output/pack.h"
#include "record/perf/events.h"

struct file_section {
	uint64_t offset, size;
};

/* In the file form: where the header has the size of the records, and where they begin. */
#define RECORDS_SIZE_OFFSET 48
#define RECORDS_OFFSET \
	(FILE_HEADER_SIZE + sizeof(struct event_attr) + sizeof(struct file_section) + 8)

enum file_state {
	FILE_PIPE,
	FILE_UNFINISHED,
	FILE_BARE, /* without features */
	FILE_WHOLE,
};

/* All before the first record of the kernel's. In the file form, its size never changes. */
void tcsi_pack_head(struct pack *pack, const struct events *events, enum file_state state,
		    uint64_t records_size);

/* What follows the records, which end at `offset`. `index` lists the AUXTRACE records. */
void tcsi_pack_features(struct pack *pack, const struct events *events, uint64_t offset,
			const struct file_section *index, size_t index_count);

/* At least their size. */
uint64_t tcsi_features_size(const struct events *events, size_t index_count);

/* The records of the trace IDs that the kernel has announced, and of its clock. */
void tcsi_pack_hardware(struct pack *pack, const struct events *events);

#endif
