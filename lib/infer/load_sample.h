/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_LOAD_SAMPLE_H
#define TCS_INFER_LOAD_SAMPLE_H

#include "trace/source_list.h"
#include "util/table.h"

#define HOP_ATOMS 64
#define HOPS_PER_SITE 4

enum hop_end {
	HOP_OPEN, /* the trace does not say where it led */
	HOP_ADDRESS,
	HOP_EXCEPTION,
};

/* The trace from one address to the next. Reading it needs no code. */
struct hop {
	uint64_t atoms; /* from bit 0; 1 for taken */
	uint64_t target;
	unsigned count;
	enum hop_end end;
};

/* A traced address, and the first few different ways on from it. */
struct site {
	uint64_t address;
	struct hop hops[HOPS_PER_SITE];
	unsigned count;
};

/* The A64 addresses at the start of each source that no recording describes. */
struct load_sample {
	ARRAY(struct hop_reader *) readers;
	struct table sites;
	uint64_t bytes; /* read so far */
	uint64_t total;
	bool complete;
};

/* Clear the sample even if this fails. */
struct tcs_error *tcsi_load_sample_init(struct load_sample *sample,
					const struct source_list *source_list);
void tcsi_load_sample_clear(struct load_sample *sample);

/* Reads on until it has seen about `bytes` in all, shared among the sources. */
struct tcs_error *tcsi_load_sample_extend(struct load_sample *sample, uint64_t bytes);

#endif
