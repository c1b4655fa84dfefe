/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_PROFILE_H
#define TCS_ANALYSIS_PROFILE_H

#include <tracecs/profile.h>

#include "util/table.h"

#define KEY_COUNT (TCS_KEY_LINE + 1)

struct tcs_profile {
	const struct tcs_decoder *decoder;
	enum tcs_key keys[KEY_COUNT];
	size_t key_count;
	uint64_t instructions;
	struct tcs_profile_row *rows;
	size_t row_count;
};

static inline bool profile_has_key(const struct tcs_profile *profile, enum tcs_key key)
{
	for (size_t i = 0; i < profile->key_count; i++)
		if (profile->keys[i] == key)
			return true;
	return false;
}

#endif
