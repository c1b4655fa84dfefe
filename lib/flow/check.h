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
 */
struct check {
	unsigned believed; /* entries on top of the return stack */
	uint32_t unsure; /* how many more ranges depend on a site that is open */
	bool doubt;
	bool popping; /* unless an address comes first, the return stack gives the next one */
	bool adrift; /* following a doubtful entry, or a kernel's site that may have led anywhere */
	uint8_t unused; /* it is part of a checkpoint, which has no padding */
};

/* Adds TCS_RANGE_SUSPECT and TCS_RANGE_PASSES_BRANCHES to the range where they hold. */
void tcsi_check_range(struct check *check, const struct space *space, struct tcs_range *range,
		      enum range_cause cause, bool return_stack);

/* The trace went on from wherever the last branch led. */
void tcsi_check_step(struct check *check);

static inline void check_address(struct check *check)
{
	check->popping = check->adrift = false;
}

static inline void check_return_stack_doubted(struct check *check)
{
	*check = (struct check){ .doubt = true, .unsure = check->unsure };
}

static inline void check_return_stack_emptied(struct check *check)
{
	*check = (struct check){ .adrift = check->adrift, .unsure = check->unsure };
}

#endif
