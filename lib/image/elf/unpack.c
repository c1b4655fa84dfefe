// SPDX-License-Identifier: BSD-3-Clause
/* Compressed code, such as kernel modules, and MiniDebugInfo. */
#include "image/elf/unpack.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/unpack.h"

#define LARGEST (UINT32_C(1) << 30)

struct contents {
	uint8_t *items;
	size_t count;
	size_t capacity;
};

static struct tcs_error *append(void *context, const void *bytes, size_t size)
{
	struct contents *contents = context;

	if (!ARRAY_RESERVE(contents, size))
		return tcsi_error_memory();
	memcpy(contents->items + contents->count, bytes, size);
	contents->count += size;
	return NULL;
}

struct tcs_error *tcsi_file_map_unpack(const struct byte_source *source, struct file_map *map)
{
	struct contents contents = { 0 };
	struct unpack_output output = { .write = append, .context = &contents, .limit = LARGEST };
	bool packed;
	struct tcs_error *error = tcsi_unpack(source, PACKING_COMPRESSED, &output, &packed);

	*map = (struct file_map){ 0 };
	if (!error && packed) {
		if (!contents.count)
			error = tcsi_error(TCS_ERROR_FORMAT,
					   "%s: it unpacks to nothing; copy or build it again",
					   source->name);
		else if (tcsi_file_map_new(map, contents.count))
			memcpy(map->bytes, contents.items, contents.count);
		else
			error = tcsi_error_memory();
	}
	free(contents.items);
	return error;
}

struct tcs_error *tcsi_file_map_open_unpacked(struct file_map *map, const char *path)
{
	struct tcs_error *error = tcsi_file_map_open(map, path);
	struct byte_source source;
	struct file_map unpacked;

	if (error)
		return error;
	source = tcsi_file_map_source(map, path);
	error = tcsi_file_map_unpack(&source, &unpacked);
	if (error || unpacked.bytes) {
		tcsi_file_map_close(map);
		*map = unpacked;
	}
	return error;
}
