/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_UNPACK_H
#define TCS_IMAGE_ELF_UNPACK_H

#include "image/elf/file_map.h"

/* Whether the bytes begin as xz, zstd or gzip data does. */
bool tcsi_is_packed(const uint8_t *bytes, size_t size);

/* `path` is for messages. */
struct tcs_error *tcsi_unpack(const uint8_t *bytes, size_t size, const char *path,
			      struct file_map *map);

#endif
