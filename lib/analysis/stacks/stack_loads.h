/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_STACK_LOADS_H
#define TCS_ANALYSIS_STACKS_STACK_LOADS_H

/* Every task switch loads the stack pointer, which other code only adds to. */

#include <tracecs/event.h>

enum stack_load {
	LOADS_NO_STACK,
	LOADS_SP,
	LOADS_PSP, /* which a Cortex-M's handler does not run on */
};

/* What the code from `start` up to `end` does. What lies outside the mapping is left out. */
enum stack_load tcsi_stack_load(const struct tcs_mapping *mapping, uint64_t start, uint64_t end,
				enum tcs_isa isa);

/* Whether a whole function, which may be NULL, loads one. */
bool tcsi_function_may_switch(const struct tcs_mapping *mapping,
			      const struct tcs_function *function, enum tcs_isa isa);

#endif
