// SPDX-License-Identifier: BSD-3-Clause
/* simpleperf compresses trace too, each AUXTRACE record's on its own. */
#include "input/perf/file.h"

#include <stdlib.h>
#include <zstd.h>

/* One drain of an AUX ring. */
#define LARGEST_CHUNK (UINT64_C(1) << 32)

/* `bytes` has room for two windows. */
static struct tcs_error *unpack_chunk(struct perf_file *file, struct perf_chunk *chunk,
				      ZSTD_DCtx *zstd, uint8_t *bytes, struct blob *trace)
{
	uint64_t offset = chunk->offset, end = offset + (chunk->end - chunk->start);
	uint64_t first = trace->size;
	ZSTD_inBuffer in = { bytes, 0, 0 };
	struct tcs_error *error = NULL;

	ZSTD_DCtx_reset(zstd, ZSTD_reset_session_only);
	for (bool more = true; more && !error;) {
		ZSTD_outBuffer out = { bytes + READ_SIZE, READ_SIZE, 0 };

		if (in.pos == in.size && offset < end) {
			in = (ZSTD_inBuffer){ bytes, (size_t)MIN(end - offset, READ_SIZE), 0 };
			error = tcsi_blob_read(file->blob, offset, bytes, in.size);
			if (error)
				return error;
			offset += in.size;
		}
		if (ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in)) ||
		    trace->size - first > LARGEST_CHUNK)
			return tcsi_perf_damaged(file, chunk->offset,
						 "compressed trace cannot be unpacked");
		error = tcsi_blob_append(trace, out.dst, out.pos);
		more = offset < end || in.pos < in.size || out.pos == out.size;
	}
	chunk->offset = first;
	chunk->end = chunk->start + (trace->size - first);
	return error;
}

struct tcs_error *tcsi_perf_unpack_trace(struct perf_file *file)
{
	struct blob *trace = NULL;
	struct tcs_error *error = tcsi_blob_temporary(file->blob->name, &trace);
	ZSTD_DCtx *zstd;
	uint8_t *bytes;

	if (!error)
		error = tcsi_capture_own_blob(file->capture, trace);
	if (error)
		return error;
	file->trace = trace;
	zstd = ZSTD_createDCtx();
	bytes = malloc(2 * READ_SIZE);
	error = memory_error_unless(zstd && bytes);
	for (size_t i = 0; !error && i < file->chunks.count; i++)
		error = unpack_chunk(file, &file->chunks.items[i], zstd, bytes, trace);
	free(bytes);
	ZSTD_freeDCtx(zstd);
	return error;
}
