/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_TWO_OBSERVERS_H
#define TCS_ANALYSIS_STACKS_TWO_OBSERVERS_H

#include "analysis/stacks/stacks.h"

/*
 * One observer that tells two, so that the stacks are followed once. Each has its own data in a
 * thread. `calls` is optional, `stray` and `stop` are not passed on, and both must have the other
 * functions. Only the second may use a frame's tags, and the first's settings hold: it must not
 * ignore time. False when memory runs out.
 */
bool tcsi_join_observers(struct stack_observer *first, const struct stack_observer *second);

#endif
