/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_REGISTER_TRAITS_H
#define TCS_INFER_REGISTER_TRAITS_H

#include "trace/source_list.h"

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
	TRAIT_OLDER_SETUP, /* only in a doubt: all the registers of ETMv3 or PTM */
};

/* All zeros is no evidence. */
struct traits {
	uint32_t value[TRAIT_COUNT];
	bool known[TRAIT_COUNT];
	bool doubted[TRAIT_COUNT]; /* another value fits as well, and may change the decode */
	uint32_t other_depth; /* that value for TRAIT_DEPTH */
	bool fits_depth_one;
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

/* Registers that fit a source's sample as well as those that it was given. */
struct register_doubt {
	const struct source *source;
	enum trait trait;
	struct trace_config other;
	bool needs_code; /* its packets fit less well, so only the code can speak for it */
};

/* False if --core or --reg settles it. */
bool tcsi_trait_is_open(const struct tcs_capture *capture, enum trait trait);

/* Changes the registers that the user left open. */
struct tcs_error *tcsi_traits_apply(const struct traits *traits, const struct tcs_capture *capture,
				    struct trace_config *config);

/*
 * Applies traits[i] to source i. A source without evidence follows the others of its dump, and
 * a doubt that remains goes into the source list.
 */
struct tcs_error *tcsi_traits_settle(struct traits *traits, struct source_list *source_list,
				     const struct tcs_capture *capture);

/* Says what was assumed, and how to settle it. */
void tcsi_warn_of_doubt(const struct register_doubt *doubt, struct notes *notes);

#endif
