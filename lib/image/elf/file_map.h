/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_FILE_MAP_H
#define TCS_IMAGE_ELF_FILE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/error.h>

/* A private mapping of a whole file: libelf may write to it, and the file never changes. */
struct file_map {
	uint8_t *bytes;
	size_t size;
};

/* Refuses all but a regular file with something in it. Keeps no descriptor open. */
struct tcs_error *tcsi_file_map_open(struct file_map *map, const char *path);

/* A map of zeros that no file is behind. False when memory runs out. */
bool tcsi_file_map_new(struct file_map *map, size_t size);

/* Accepts a map that is all zeros. */
void tcsi_file_map_close(struct file_map *map);

#endif
