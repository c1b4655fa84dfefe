/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_DIFF_DIFF_H
#define TCS_ANALYSIS_DIFF_DIFF_H

#include <tracecs/calls.h>
#include <tracecs/profile.h>

#include "util/array.h"

enum side {
	CURRENT,
	BASELINE,
	SIDES
};

/* What a call graph adds to one side of a row. */
struct call_costs {
	uint64_t total, calls;
	uint64_t divisor; /* for the cost per call; at least 1 */
};

struct diff_row {
	struct tcs_diff_row public;
	const struct tcs_image *images[SIDES]; /* its object on each side; NULL without one */
	bool is_inlined; /* on every side where it ran */
	struct call_costs costs[SIDES];
	double effect; /* how many current instructions the change per call accounts for */
};

/* Two programs that were compared although their names differ. */
struct renaming {
	const char *baseline;
	const char *current;
};

struct tcs_diff {
	struct diff_side {
		const struct tcs_decoder *decoder;
		uint64_t instructions;
		uint64_t calls; /* of the wanted function; 0 without one */
	} sides[SIDES];
	bool by_call;
	ARRAY(struct diff_row) rows;
	ARRAY(struct renaming) renamings;
	ARRAY(char *) names; /* behind those of the rows */
};

/*
 * Compares call graphs, with the largest effect first. Costs are divided by the calls of the
 * `function`; without one, by each row's own, or for inlined code by those of what it lies in.
 */
struct tcs_error *tcsi_diff_calls(struct tcs_decoder *baseline, struct tcs_decoder *decoder,
				  const char *function, unsigned flags, struct tcs_diff **result);

static inline uint64_t self_of(const struct diff_row *row, enum side side)
{
	return side == BASELINE ? row->public.baseline_instructions : row->public.instructions;
}

static inline double per_call(const struct diff_row *row, enum side side, uint64_t cost)
{
	return (double)cost / (double)row->costs[side].divisor;
}

static inline uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

#endif
