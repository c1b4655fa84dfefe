/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_PACK_H
#define TCS_RECORD_OUTPUT_PACK_H

#include "record/system/abi.h"
#include "record/system/mapped.h"

/* Bytes on their way into perf.data. All zeros is empty; free(pack.bytes.items) releases it. */
struct pack {
	ARRAY(uint8_t) bytes;
	bool out_of_memory; /* so that a writer checks once */
};

/* Code in an address space. */
struct code_map {
	uint64_t start, length, offset;
	const struct mapped_file *file;
};

/* Zeros if `bytes` is NULL. */
void tcsi_pack(struct pack *pack, const void *bytes, size_t size);
void tcsi_pack32(struct pack *pack, uint32_t value);
void tcsi_pack64(struct pack *pack, uint64_t value);

/* With one to eight NULs, to a multiple of eight bytes. */
void tcsi_pack_text(struct pack *pack, const char *text);

/* Returns what tcsi_pack_end needs in order to fill in the record's size. */
size_t tcsi_pack_begin(struct pack *pack, uint32_t type, uint16_t misc);
void tcsi_pack_end(struct pack *pack, size_t start);

/* Records as the kernel would have sent them, had it been asked in time. The kernel's pid is -1. */
void tcsi_pack_map(struct pack *pack, int32_t pid, const struct code_map *map, const char *suffix);
void tcsi_pack_name(struct pack *pack, int32_t pid, int32_t tid, const char *name);

#endif
