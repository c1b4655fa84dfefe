/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "support.h"

/* An executable part of the file. */
struct segment {
	uint64_t address; /* as linked */
	uint64_t offset;
	uint64_t size;
};

#define MAX_BUILD_ID 20

struct program {
	const char *path;
	const char *name; /* the last part of the path */
	bool aarch64;
	bool position_independent;
	uint64_t bias; /* run-time address less linked address */
	uint64_t entry;
	const char *interpreter; /* or NULL */
	uint8_t build_id[MAX_BUILD_ID];
	uint8_t build_id_size;
	byte_list file;
	LIST(struct segment) segments;
};

void program_load(struct program *program, const char *path);
void program_free(struct program *program);

/* The run-time address of a symbol that must be there. */
uint64_t program_symbol(const struct program *program, const char *name);

/* The four bytes at a run-time address, little-endian. False if that is not the program's code. */
bool program_fetch(const struct program *program, uint64_t address, uint32_t *word);

#endif
