/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_BYTE_SOURCE_H
#define TCS_UTIL_BYTE_SOURCE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "util/error.h"

/* Bytes that can be read at any offset, wherever they are kept. It owns nothing. */
struct byte_source {
	const char *name; /* for messages */
	uint64_t size;
	const void *data;
	/* All `size` bytes, or an error. Callers stay within the source. */
	struct tcs_error *(*read)(const void *data, uint64_t offset, void *bytes, size_t size);
};

static inline struct tcs_error *read_from_memory(const void *data, uint64_t offset, void *bytes,
						 size_t size)
{
	memcpy(bytes, (const uint8_t *)data + offset, size);
	return NULL;
}

static inline struct byte_source memory_source(const char *name, const void *bytes, size_t size)
{
	return (struct byte_source){ name, size, bytes, read_from_memory };
}

#endif
