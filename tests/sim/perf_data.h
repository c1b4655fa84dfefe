/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PERF_DATA_H
#define SIM_PERF_DATA_H

#include "recording.h"

#define CS_ETM_PMU_TYPE 8
#define AUXTRACE_RECORD_SIZE 48

/* The data section of perf.data. Free both lists. */
struct perf_data {
	byte_list bytes;
	LIST(size_t) auxtrace_offsets;
};

struct perf_data perf_data_make(const struct recording *recording);

#endif
