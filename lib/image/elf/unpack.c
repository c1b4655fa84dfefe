// SPDX-License-Identifier: BSD-3-Clause
/* Compressed kernel modules and MiniDebugInfo. */
#include "image/elf/unpack.h"

#define ZLIB_CONST
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "util/array.h"
#include "util/error.h"

#define LARGEST (UINT32_C(1) << 30)
#define STEP (UINT32_C(1) << 18)

struct output {
	uint8_t *items;
	size_t count;
	size_t capacity;
};

typedef bool unpacker(const uint8_t *bytes, size_t size, struct output *output);

static bool make_room(struct output *output)
{
	return output->count < LARGEST && ARRAY_RESERVE(output, STEP);
}

static bool unpack_xz(const uint8_t *bytes, size_t size, struct output *output)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST, 0);

	stream.next_in = bytes;
	stream.avail_in = size;
	while (status == LZMA_OK && make_room(output)) {
		stream.next_out = output->items + output->count;
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		output->count += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool unpack_gzip(const uint8_t *bytes, size_t size, struct output *output)
{
	z_stream stream = { .next_in = bytes, .avail_in = (uInt)MIN(size, LARGEST) };
	int status = inflateInit2(&stream, 16 + MAX_WBITS);

	while (status == Z_OK && make_room(output)) {
		stream.next_out = output->items + output->count;
		stream.avail_out = STEP;
		status = inflate(&stream, Z_NO_FLUSH);
		output->count += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool unpack_zstd(const uint8_t *bytes, size_t size, struct output *output)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { bytes, size, 0 };
	size_t left = 1;

	while (stream && left && !ZSTD_isError(left) && make_room(output)) {
		ZSTD_outBuffer out = { output->items + output->count, STEP, 0 };

		left = ZSTD_decompressStream(stream, &out, &in);
		output->count += out.pos;
		if (!out.pos && in.pos == in.size)
			break;
	}
	ZSTD_freeDStream(stream);
	return !left;
}

static unpacker *unpacker_for(const uint8_t *bytes, size_t size)
{
	if (size < 4)
		return NULL;
	if (!memcmp(bytes, "\3757zX", 4))
		return unpack_xz;
	if (!memcmp(bytes, "\x28\xb5\x2f\xfd", 4))
		return unpack_zstd;
	return memcmp(bytes, "\x1f\x8b", 2) ? NULL : unpack_gzip;
}

bool tcsi_is_packed(const uint8_t *bytes, size_t size)
{
	return unpacker_for(bytes, size);
}

struct tcs_error *tcsi_unpack(const uint8_t *bytes, size_t size, const char *path,
			      struct file_map *map)
{
	unpacker *unpack = unpacker_for(bytes, size);
	struct tcs_error *error = NULL;
	struct output output = { 0 };

	if (!unpack || !unpack(bytes, size, &output) || !output.count)
		error = tcsi_error(
			TCS_ERROR_FORMAT,
			"%s: its compressed data is damaged or too large; copy it again, "
			"or unpack it first",
			path);
	else if (tcsi_file_map_new(map, output.count))
		memcpy(map->bytes, output.items, output.count);
	else
		error = tcsi_error_memory();
	free(output.items);
	return error;
}
