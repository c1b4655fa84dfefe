/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_SCHEDULE_H
#define SIM_SCHEDULE_H

#include "options.h"
#include "step.h"

/*
 * Deals the threads' steps out to options->cpus lists, adds the interrupts that preempt them,
 * and stamps each step with its thread and time. The host's own interleaving is not used: it
 * differs from run to run.
 */
void schedule(step_list *cpus, const thread_list *threads, const struct options *options);

#endif
