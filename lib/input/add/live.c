// SPDX-License-Identifier: BSD-3-Clause
#include "input/add/live.h"

#include <stdlib.h>
#include <string.h>

#include "input/foreign.h"
#include "input/perf/perf.h"
#include "util/perf_format.h"

#define USUAL_SAMPLE (UINT64_C(256) << 10)

static void release(struct tcs_stream *stream)
{
	tcsi_perf_reader_free(stream->perf);
	tcsi_blob_free(stream->blob);
	free(stream->bytes.items);
	free(stream);
}

struct tcs_error *tcs_capture_add_stream(struct tcs_capture *capture, const char *name,
					 struct tcs_stream **result)
{
	struct tcs_stream *stream;
	struct tcs_error *error;

	*result = NULL;
	if (capture->stream || capture->blobs.count)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: a stream cannot be decoded with other trace; give it alone",
				  name);
	stream = calloc(1, sizeof(*stream));
	if (!stream)
		return tcsi_error_memory();
	error = tcsi_blob_from_memory(name, "", 0, &stream->blob);
	if (error) {
		release(stream);
		return error;
	}
	stream->capture = capture;
	stream->sample_size = USUAL_SAMPLE;
	capture->is_live = true;
	capture->free_stream = release;
	*result = capture->stream = stream;
	return NULL;
}

struct tcs_error *tcs_stream_append(struct tcs_stream *stream, const void *bytes, size_t size)
{
	if (stream->ended)
		return tcsi_error(TCS_ERROR_ARGUMENT, "%s: the stream has ended, and takes no more",
				  stream->blob->name);
	if (!size)
		return NULL;
	if (!ARRAY_RESERVE(&stream->bytes, size))
		return tcsi_error_memory();
	memcpy(stream->bytes.items + stream->bytes.count, bytes, size);
	stream->bytes.count += size;
	stream->blob->bytes = stream->bytes.items;
	stream->blob->size += size;
	stream->has_news = true;
	return NULL;
}

void tcs_stream_flush(struct tcs_stream *stream)
{
	stream->flushed = stream->has_news = true;
}

void tcs_stream_end(struct tcs_stream *stream)
{
	stream->has_news |= !stream->ended;
	stream->ended = true;
}

void tcs_stream_set_reader(struct tcs_stream *stream, tcs_stream_reader reader, void *data)
{
	stream->reader = reader;
	stream->data = data;
}

void tcsi_live_drop(struct tcs_stream *stream, uint64_t offset)
{
	struct blob *blob = stream->blob;
	size_t size;

	if (stream->perf)
		offset = MIN(offset, tcsi_perf_reader_needs(stream->perf));
	size = (size_t)(MAX(offset, blob->dropped) - blob->dropped);
	/* What is moved is then never more than what goes. */
	if (!size || size < stream->bytes.count - size)
		return;
	stream->bytes.count -= size;
	memmove(stream->bytes.items, stream->bytes.items + size, stream->bytes.count);
	blob->dropped = offset;
}

static struct tcs_error *take_whole(struct tcs_stream *stream)
{
	struct tcs_capture *capture = stream->capture;

	tcsi_perf_reader_free(stream->perf);
	stream->perf = NULL;
	tcsi_capture_truncate(capture, 0, 0);
	tcsi_notes_clear(&capture->notes);
	capture->is_live = false;
	return tcs_capture_add_bytes(capture, stream->blob->name, stream->blob->bytes,
				     stream->bytes.count);
}

/* These are told apart by their first bytes, but can be read only when they are whole. */
static struct tcs_error *refuse_wrapped(const struct blob *blob)
{
	struct blob *contents = NULL;
	struct tcs_error *error = tcsi_blob_decompress(blob, blob->size, &contents);
	bool compressed = error || contents, is_text = false;

	tcs_error_free(error);
	tcsi_blob_free(contents);
	error = compressed ? NULL : tcsi_refuse_foreign(blob, &is_text);
	if (error || !(compressed || is_text || tcsi_saved_has_magic(blob)))
		return error;
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "%s: only a raw dump or perf's pipe form can be decoded as it comes, and "
			  "this is %s; %s",
			  blob->name,
			  compressed ? "compressed"
			  : is_text  ? "text"
				     : "saved counts",
			  compressed ? "unpack it on the way, as with zcat"
				     : "give it as a whole file");
}

static struct tcs_error *take_raw(struct tcs_stream *stream)
{
	struct tcs_capture *capture = stream->capture;
	const struct dump_settings *settings = &capture->dump;
	struct buffer *buffer = capture->buffers.count ? capture->buffers.items[0] : NULL;
	struct tcs_error *error = stream->begun ? NULL : refuse_wrapped(stream->blob);

	if (!error && (settings->has_write_pointer || settings->trace_size))
		error = tcsi_error(TCS_ERROR_ARGUMENT,
				   "%s: a write pointer or a trace size is for a whole dump, not "
				   "for one that is still coming; leave it out",
				   stream->blob->name);
	if (!error && !buffer)
		error = tcsi_capture_new_buffer(capture, stream->blob->name, stream->blob, &buffer);
	if (error)
		return error;
	buffer->fragments.count = 0;
	buffer->raw = true;
	return ARRAY_PUSH(&buffer->fragments, (struct fragment){ .size = stream->blob->size,
								 .to = TIME_LATEST,
								 .tid = -1 })
		       ? NULL
		       : tcsi_error_memory();
}

struct tcs_error *tcsi_live_take(struct tcs_stream *stream)
{
	struct tcs_capture *capture = stream->capture;
	struct tcs_error *error = NULL;

	stream->has_news = stream->flushed = false;
	if (stream->ended && !stream->begun)
		return take_whole(stream);
	if (stream->blob->size < PIPE_HEADER_SIZE)
		return NULL;
	if (!stream->perf && !capture->buffers.count && tcsi_perf_has_magic(stream->blob))
		error = tcsi_perf_reader_new(capture, stream->blob, &stream->perf);
	if (!error)
		error = stream->perf ? tcsi_perf_read_more(stream->perf, stream->ended)
				     : take_raw(stream);
	for (size_t i = 0; i < capture->buffers.count; i++)
		capture->buffers.items[i]->growing = !stream->ended;
	return error;
}
