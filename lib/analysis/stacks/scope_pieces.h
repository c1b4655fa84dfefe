/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_SCOPE_PIECES_H
#define TCS_ANALYSIS_STACKS_SCOPE_PIECES_H

/* A frame's run, cut wherever its innermost inlined function changes. Recent runs are kept. */

#include "analysis/stacks/stacks.h"
#include "image/source/inlines.h"

#define CACHED_RUN_BITS 14

struct scope_piece {
	const struct inline_scope *scope; /* NULL for the function's own code */
	uint32_t instructions;
};

struct cut_run {
	uint64_t identity; /* the list of its ranges; or else the address of its one */
	const struct tcs_mapping *mapping;
	uint32_t size, instructions;
	uint32_t first, count; /* its pieces */
};

/* All zeros is an empty one; free the pieces. */
struct scope_pieces {
	ARRAY(struct scope_piece) pieces;
	struct cut_run runs[1 << CACHED_RUN_BITS];
};

/* Cuts the run into `cut`, which is one of the cache's and has its key. False without memory. */
bool tcsi_scope_pieces_cut(struct scope_pieces *cache, const struct tcs_context *context,
			   const struct frame_run *run, struct cut_run *cut);

/* It is valid until this is used again. NULL when memory runs out. */
static inline const struct cut_run *scope_pieces_of(struct scope_pieces *cache,
						    const struct tcs_context *context,
						    const struct frame_run *run)
{
	uint64_t identity = run->ranges ? (uintptr_t)run->ranges : run->range.start;
	uint32_t size = run->ranges ? UINT32_MAX - run->range_count
				    : (uint32_t)(run->range.end - run->range.start);
	struct cut_run *cut = &cache->runs[(identity + size) * UINT64_C(0x9e3779b97f4a7c15) >>
					   (64 - CACHED_RUN_BITS)];

	if (cut->identity == identity && cut->size == size &&
	    cut->instructions == run->range.count && cut->mapping == run->range.mapping)
		return cut;
	*cut = (struct cut_run){ identity, run->range.mapping, size, run->range.count, 0, 0 };
	return tcsi_scope_pieces_cut(cache, context, run, cut) ? cut : NULL;
}

#endif
