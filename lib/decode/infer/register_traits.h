/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_INFER_REGISTER_TRAITS_H
#define TCS_DECODE_INFER_REGISTER_TRAITS_H

#include "decode/survey.h"

/* What the registers of an ETMv4 or ETE unit say, in the order in which it is applied. */
enum trait {
	TRAIT_PROFILE,
	TRAIT_ETE,
	TRAIT_MINOR_VERSION, /* at least */
	TRAIT_VMID_SIZE,
	TRAIT_CYCLE_COUNTS,
	TRAIT_CYCLES_COMMIT,
	TRAIT_Q,
	TRAIT_DEPTH,
	TRAIT_RETURN_STACK,
	TRAIT_WAITS,
	TRAIT_COUNT,
};

/* All zeros is no evidence. */
struct traits {
	uint32_t value[TRAIT_COUNT];
	bool known[TRAIT_COUNT];
	bool doubted[TRAIT_COUNT]; /* another value fits as well, and changes the decode */
};

static inline void trait_set(struct traits *traits, enum trait trait, uint32_t value)
{
	traits->value[trait] = value;
	traits->known[trait] = true;
}

static inline bool source_is_inferred(const struct source *source)
{
	return source->index->buffer->raw && config_is_etm4(&source->config);
}

/* False if --core or --reg settles it. */
bool tcsi_trait_is_open(const struct tcs_capture *capture, enum trait trait);

/* Changes the registers that the user left open. */
struct tcs_error *tcsi_traits_apply(const struct traits *traits, const struct tcs_capture *capture,
				    struct trace_config *config);

/*
 * Applies traits[i] to source i. A source without evidence follows the others of its dump, and
 * a doubt that remains becomes a warning.
 */
struct tcs_error *tcsi_traits_settle(struct traits *traits, struct survey *survey,
				     const struct tcs_capture *capture, struct notes *notes);

#endif
