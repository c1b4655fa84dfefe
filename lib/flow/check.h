/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_CHECK_H
#define TCS_FLOW_CHECK_H

#include <tracecs/event.h>

#include "flow/return_stack.h"
#include "image/space.h"

/* What in the trace ended a range. */
enum range_cause {
	RANGE_BY_ATOM,
	RANGE_BY_EXCEPTION,
	RANGE_BY_EXCEPTION_INSIDE, /* its last instruction has begun, and has not finished */
	RANGE_BY_SOURCE_ADDRESS,
};

/* For the range that leads up to an exception's return address. */
static inline enum range_cause exception_cause(const struct tcs_range *range, uint64_t address)
{
	return range->isa == TCS_ISA_T32 && range->end > address ? RANGE_BY_EXCEPTION_INSIDE
								 : RANGE_BY_EXCEPTION;
}

/*
 * Notices where the code contradicts the trace, whichever engine followed it.
 *
 * Calls and returns in missing code are not seen, so from then until the return stack is next
 * emptied, only the entries pushed since can be believed.
 *
 * It is part of a checkpoint: no padding.
 */
struct check {
	unsigned believed; /* entries on top of the return stack */
	uint32_t unsure; /* how many more ranges depend on a site that is open */
	bool doubt;
	bool popping; /* unless an address comes first, the return stack gives the next one */
	bool adrift; /* following a doubtful entry, or a kernel's site that may have led anywhere */
	bool overlaid; /* the doubt or the drift began in code that two overlays dispute */
};

/* Adds TCS_RANGE_SUSPECT and TCS_RANGE_PASSES_BRANCHES to the range where they hold. */
void tcsi_check_range(struct check *check, const struct space *space, struct tcs_range *range,
		      enum range_cause cause, bool return_stack);

/* Whether a suspect range is so by itself, and not for what came before it or for a patch. */
bool tcsi_range_contradicts(const struct space *space, struct tcs_range range);

/* The trace went on from wherever the last branch led. */
void tcsi_check_step(struct check *check);

static inline void check_address(struct check *check)
{
	check->popping = check->adrift = false;
	check->overlaid &= check->doubt;
}

/* The other overlay may have branched elsewhere, and made other calls on its way. */
static inline void check_overlay_disputed(struct check *check, bool return_stack)
{
	check->adrift = check->overlaid = true;
	check->doubt |= return_stack;
	check->believed = 0;
}

static inline void check_return_stack_doubted(struct check *check)
{
	*check = (struct check){ .doubt = true, .unsure = check->unsure };
}

static inline void check_return_stack_emptied(struct check *check)
{
	*check = (struct check){ .adrift = check->adrift,
				 .overlaid = check->overlaid && check->adrift,
				 .unsure = check->unsure };
}

#endif
