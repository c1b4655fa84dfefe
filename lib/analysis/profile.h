/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_PROFILE_H
#define TCS_ANALYSIS_PROFILE_H

#include <tracecs/profile.h>

#include "analysis/graph/call_graph.h"
#include "util/table.h"

#define KEY_COUNT (TCS_KEY_LINE + 1)

struct tcs_profile {
	const struct tcs_decoder *decoder;
	enum tcs_key keys[KEY_COUNT];
	size_t key_count;
	uint64_t instructions, cycles;
	struct cycle_totals shared; /* in the whole pass */
	struct tcs_profile_row *rows;
	size_t row_count;
};

/*
 * Of the ranges of a call graph, which it does not point into; without one, as tcs_profile_new().
 * With `objects`, only those have rows, but the totals are still of all.
 */
struct tcs_error *tcsi_profile_new(struct tcs_decoder *decoder, const struct tcs_call_graph *graph,
				   const enum tcs_key *keys, size_t key_count, const char *objects,
				   struct tcs_profile **result);

static inline bool profile_has_key(const struct tcs_profile *profile, enum tcs_key key)
{
	for (size_t i = 0; i < profile->key_count; i++)
		if (profile->keys[i] == key)
			return true;
	return false;
}

#endif
