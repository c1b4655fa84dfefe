/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_FILE_MAP_H
#define TCS_IMAGE_ELF_FILE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/byte_source.h"

/*
 * A private copy of a file, which libelf may write to. Parts are read on request, and the rest is
 * zeros that take no memory. The file is not mapped, because a build that rewrote it meanwhile
 * would change the code under the decoder, or kill the process with SIGBUS.
 */
struct file_map {
	uint8_t *bytes;
	size_t size;
	struct open_file *file; /* NULL once nothing more will be read */
	size_t budgeted; /* bytes that count against the budget for copies of memory */
};

/* Refuses all but a regular file with something in it. Reads none of it. */
struct tcs_error *tcsi_file_map_open(struct file_map *map, const char *path);

/* Reads what it lacks of a part. It is an error if the file has changed since it was opened. */
struct tcs_error *tcsi_file_map_load(struct file_map *map, uint64_t offset, uint64_t size);

/* Closes the file, and keeps what was read. */
void tcsi_file_map_finish(struct file_map *map);

/* Loads a part of a copy of memory, and finishes. Past a budget, $TMPDIR holds it. */
struct tcs_error *tcsi_file_map_load_memory(struct file_map *map, uint64_t offset, uint64_t size);

/* Reads the file itself while that is open, and the map afterwards. */
struct byte_source tcsi_file_map_source(const struct file_map *map, const char *path);

/* A map of zeros that no file is behind. False when memory runs out. */
bool tcsi_file_map_new(struct file_map *map, size_t size);

/* Accepts a map that is all zeros. */
void tcsi_file_map_close(struct file_map *map);

#endif
