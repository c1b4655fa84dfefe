/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_UNPACK_H
#define TCS_IMAGE_ELF_UNPACK_H

#include "image/elf/file_map.h"

/* The contents of compressed data, up to 1 GiB. The map is all zeros if it is not compressed. */
struct tcs_error *tcsi_file_map_unpack(const struct byte_source *source, struct file_map *map);

/* As tcsi_file_map_open(), but a compressed file gives all of its contents. */
struct tcs_error *tcsi_file_map_open_unpacked(struct file_map *map, const char *path);

#endif
