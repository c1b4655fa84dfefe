/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_MAPPINGS_H
#define SIM_MAPPINGS_H

#include "program.h"

/* An ELF file that some process mapped. */
struct image {
	struct program program;
	char *host_path;
	char *recorded_path;
};

struct mapping {
	size_t image;
	size_t run;
	uint64_t start;
	uint64_t length;
	uint64_t offset;
	bool by_exec; /* and not by a system call */
};

/* The executable mappings of all runs, oldest first. They are numbered from 1; 0 means none. */
struct mappings {
	const char *sysroot;
	LIST(struct image) images;
	LIST(struct mapping) all;
	LIST(size_t) programs; /* the image of each run */
	char *last_opened;
	struct mapping pending; /* an mmap whose result is still to come, if it has a length */
};

/* What follows is about a new run, of the program at `path`. */
void mappings_begin_run(struct mappings *mappings, const char *path);
/* Maps the program and its interpreter, from the addresses that QEMU reports. */
void mappings_load_program(struct mappings *mappings, uint64_t code_start, uint64_t entry_point);
/* Reads a line of QEMU's system call log. Returns the mapping that it completes. */
uint16_t mappings_read_call(struct mappings *mappings, const char *line);

/* The newest mapping of the present run that holds `address`. */
uint16_t mappings_find(const struct mappings *mappings, uint64_t address);
bool mappings_fetch(const struct mappings *mappings, uint16_t number, uint64_t address,
		    uint32_t *word);

/* The name that Linux would give the run's threads. */
const char *mappings_command(const struct mappings *mappings, size_t run);

/* Copies each image to its recorded path under `directory`/sysroot. */
void mappings_write_sysroot(const struct mappings *mappings, const char *directory);
void mappings_free(struct mappings *mappings);

#endif
