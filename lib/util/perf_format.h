/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_PERF_FORMAT_H
#define TCS_UTIL_PERF_FORMAT_H

/* The numbers of perf.data, for its reader and its writer. */

#include <stdint.h>

#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104

/*
 * perf takes a file without a size for unfinished, and reads none of it. So csrecord keeps the size
 * up to date, and until it ends has this in the offset of a section that perf no longer reads.
 */
#define UNFINISHED_MARK_OFFSET 56
#define UNFINISHED_MARK UINT64_MAX

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUS = 7,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
	FEATURE_AUXTRACE = 18,
	FEATURE_SIMPLEPERF_INFO = 129,
	FEATURE_SIMPLEPERF_MAPS = 134,
	FEATURE_COUNT = 256,
};

/* The places of an event's flags, which are bit-fields. */
enum attr_bit {
	ATTR_BIT_EXCLUDE_KERNEL = 5,
	ATTR_BIT_ENABLE_ON_EXEC = 12,
	ATTR_BIT_SAMPLE_ID_ALL = 18,
	ATTR_BIT_USE_CLOCKID = 25,
};

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_FORK = 7,
	RECORD_MMAP2 = 10,
	RECORD_AUX = 11,
	RECORD_ITRACE_START = 12,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_KSYMBOL = 17,
	RECORD_HW_ID = 21,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_SIMPLEPERF = 32768, /* its own types lie above */
	RECORD_KALLSYMS = 32769,
	RECORD_SPLIT = 32772,
	RECORD_SPLIT_END = 32773,
	RECORD_EVENT_IDS = 32774,
};

/* A record's `misc`. What bit 13 means depends on the record's type. */
#define MISC_MODE 7
#define MISC_KERNEL 1
#define MISC_USER 2
#define MISC_GUEST_KERNEL 4
#define MISC_DATA_MAP 0x2000
#define MISC_EXEC 0x2000
#define MISC_SYNTHETIC_FORK 0x2000
#define MISC_SWITCH_OUT 0x2000
#define MISC_PREEMPTED 0x4000 /* with that: the thread could have gone on running */
#define MISC_BUILD_ID 0x4000
#define MISC_BUILD_ID_SIZE 0x8000

#define AUX_TRUNCATED 0x1U
#define AUX_OVERWRITE 0x2U
#define AUX_PARTIAL 0x4U
#define AUX_COLLISION 0x8U
#define AUX_FORMAT 0xff00U
#define AUX_FORMAT_RAW 0x0100U

#define AUXTRACE_CORESIGHT 3

/* Each begins a trace unit's registers in AUXTRACE_INFO. */
#define MAGIC_ETM3 UINT64_C(0x3030303030303030)
#define MAGIC_ETM4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

#endif
