/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_STREAM_H
#define TRACECS_STREAM_H

#include <stddef.h>

#include <tracecs/capture.h>
#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Trace that is decoded as it comes: a raw dump, or perf's pipe form. What has been decoded is
 * dropped, so a stream allows one pass, without TCS_BOUND_LAST, TCS_ENGINE_VERIFY, packets or a
 * cursor. One that ends before a pass begins is an input like any other.
 *
 * While a stream is open, tcs_decoder_read() gives a count of 0 when more input is needed, and
 * tcs_decoder_count() counts what has come so far. Append more, and call them again. Every other
 * pass needs a reader.
 *
 * The capture owns the stream, until its trace is cleared. The functions here do not count as
 * changes to the capture, and are for the thread that is using it.
 */
struct tcs_stream;

/* It must be the capture's only trace. `name` is for messages. */
struct tcs_error *tcs_capture_add_stream(struct tcs_capture *capture, const char *name,
					 struct tcs_stream **result);

/* Copies a piece of any size. How the bytes are divided makes no difference to the events. */
struct tcs_error *tcs_stream_append(struct tcs_stream *stream, const void *bytes, size_t size);

/*
 * Says that no more will come soon, so that the decoder gives out what it can. Otherwise it waits
 * for 256 KiB to infer from, and lets up to 16 MiB wait for a quiet source whose events may belong
 * first. After a flush, sources may interleave otherwise than in a file; each keeps its own order.
 * A recording's latest round still waits for the next.
 */
void tcs_stream_flush(struct tcs_stream *stream);

/* No more will come at all. The pass can then run to its end. */
void tcs_stream_end(struct tcs_stream *stream);

/*
 * Waits for input, and then appends, flushes or ends. An error ends the pass with it. If the pass
 * counts, the function may look at the counts so far, also as a profile or coverage, which it must
 * free before it returns. It may do nothing else with the decoder.
 */
typedef struct tcs_error *(*tcs_stream_reader)(void *data, struct tcs_stream *stream);

/* A pass that needs more input then calls the reader, and does not return to ask for it. */
void tcs_stream_set_reader(struct tcs_stream *stream, tcs_stream_reader reader, void *data);

#ifdef __cplusplus
}
#endif

#endif
