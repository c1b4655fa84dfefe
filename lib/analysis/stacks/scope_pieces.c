// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/scope_pieces.h"

#include <string.h>

#include "flow/pieces.h"

/* The pieces of runs that have lost their place pile up, so at this many the cache starts over. */
#define MOST_PIECES (4U << CACHED_RUN_BITS)

static bool add_piece(struct scope_pieces *cache, struct cut_run *cut, struct scope_piece piece)
{
	if (cut->count && cache->pieces.items[cache->pieces.count - 1].scope == piece.scope) {
		cache->pieces.items[cache->pieces.count - 1].instructions += piece.instructions;
		return true;
	}
	cut->count++;
	return ARRAY_PUSH(&cache->pieces, piece);
}

bool tcsi_scope_pieces_cut(struct scope_pieces *cache, const struct tcs_context *context,
			   const struct frame_run *run, struct cut_run *cut)
{
	if (cache->pieces.count >= MOST_PIECES) {
		struct cut_run key = *cut;

		memset(cache->runs, 0, sizeof(cache->runs));
		cache->pieces.count = 0;
		*cut = key;
	}
	cut->first = (uint32_t)cache->pieces.count;
	for (unsigned i = 0; i < run->range_count; i++) {
		struct tcs_range range = run_range(run, i);
		struct pieces pieces = pieces_of(context, &range);

		for (const struct tcs_mapping *mapping; (mapping = pieces.mapping);) {
			uint64_t inside = pieces.address - mapping->bias;
			struct image_inline here = tcsi_image_inline(mapping->image, inside);
			uint64_t size = MIN(here.end - inside, mapping->end - pieces.address);

			if (!add_piece(
				    cache, cut,
				    (struct scope_piece){
					    here.scope,
					    tcsi_pieces_take(&pieces, pieces.address + size) })) {
				*cut = (struct cut_run){ 0 };
				return false;
			}
		}
	}
	return true;
}
