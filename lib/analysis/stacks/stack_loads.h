/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_STACK_LOADS_H
#define TCS_ANALYSIS_STACKS_STACK_LOADS_H

/* Every task switch loads the stack pointer, which other code only adds to. */

#include <tracecs/event.h>

/* Whether the code from `start` up to `end` does so. What lies outside the mapping is left out. */
bool tcsi_loads_stack_pointer(const struct tcs_mapping *mapping, uint64_t start, uint64_t end,
			      enum tcs_isa isa);

/* The same for a whole function, which may be NULL. */
bool tcsi_function_may_switch(const struct tcs_mapping *mapping,
			      const struct tcs_function *function, enum tcs_isa isa);

#endif
