/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_FLOW_H
#define SIM_FLOW_H

#include "log.h"

/*
 * Turns a thread's log into steps: the outcome of each branch and the return address of each
 * exception. Code outside `mappings`, or outside the program if that is NULL, is untraced, as it is
 * under an address filter.
 */
step_list flow_follow(const struct thread_log *thread, const struct options *options,
		      const struct program *program, const struct mappings *mappings);

/* An exception of a user program at `from`, and its entry into a kernel that is not traced. */
void flow_enter_kernel(step_list *steps, struct place from, uint16_t exception);

#endif
