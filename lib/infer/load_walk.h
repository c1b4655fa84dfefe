/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_LOAD_WALK_H
#define TCS_INFER_LOAD_WALK_H

#include "image/kernel/module.h"
#include "image/kernel/patch_table.h"
#include "infer/load_sample.h"

/* An A64 image, where it may have been. */
struct trial {
	const struct image_segment *segments;
	size_t segment_count;
	uint64_t bias;
	const struct table *sites;
	const struct patch_table *patches;
	const struct module_links *links; /* NULL unless it is a module */
};

/* What one traced address says of a trial. */
struct testimony {
	unsigned bits; /* unrelated code would agree this well about once in 2^bits times */
	bool agrees; /* decoding met something that the trace foretold; not just nothing amiss */
	bool contradicts;
	/* The registers may not say whether the return stack was on, so these are kept apart. */
	bool needs_return_stack;
	bool denies_return_stack;
};

struct testimony tcsi_load_walk(const struct trial *trial, const struct site *site);

#endif
