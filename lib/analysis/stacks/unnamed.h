/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_UNNAMED_H
#define TCS_ANALYSIS_STACKS_UNNAMED_H

#include "analysis/stacks/machine.h"

/* For a spot in a guessed function. NULL when memory runs out. */
struct routine *tcsi_stack_unnamed_routine(const struct walker *walker, const struct spot *spot);

/* Where the walker is about to be. False when memory runs out. */
static inline bool stack_find_spot(const struct walker *walker, const struct tcs_mapping *mapping,
				   uint64_t address, enum tcs_isa isa, struct spot *spot)
{
	*spot = (struct spot){ address,
			       mapping ? routine_at(walker->routines, mapping, address, isa) : NULL,
			       isa };
	if (spot->routine && spot->routine->guessed)
		spot->routine = tcsi_stack_unnamed_routine(walker, spot);
	return spot->routine || !mapping;
}

#endif
