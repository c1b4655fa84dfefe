/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PERF_BYTES_H
#define SIM_PERF_BYTES_H

#include "mappings.h"

/* The pieces of a little-endian perf.data. */

enum record_type {
	RECORD_MMAP = 1,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_FORK = 7,
	RECORD_MMAP2 = 10,
	RECORD_AUX = 11,
	RECORD_ITRACE_START = 12,
	RECORD_SWITCH = 14,
	RECORD_KSYMBOL = 17,
	RECORD_HW_ID = 21,
	RECORD_ATTR = 64,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
};

#define MISC_KERNEL 1
#define MISC_USER 2
#define AUX_RAW 0x100
#define HW_ID_MINOR_1 (UINT64_C(1) << 56)
#define FIRST_INODE 5000

void put_u32(byte_list *out, uint64_t value);
void put_u64(byte_list *out, uint64_t value);
/* With one to eight NULs, so that its size is a multiple of eight. */
void put_text(byte_list *out, const char *text);

/* The body of an MMAP2 record, after its thread. */
void put_mapping(byte_list *out, const struct mapping *mapping, const struct image *image,
		 bool with_build_id);

/* Returns the record's offset, with which record_end() fills in the size. */
size_t record_begin(byte_list *out, uint32_t type, unsigned misc);
void record_end(byte_list *out, size_t start);

#endif
