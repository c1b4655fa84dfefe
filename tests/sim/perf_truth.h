/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PERF_TRUTH_H
#define SIM_PERF_TRUTH_H

#include "workload.h"

/* Writes thread-TID.txt, order.txt and counts.txt, of the instructions that were not lost. */
void perf_truth_write(const struct workload *workload, const char *directory);

#endif
