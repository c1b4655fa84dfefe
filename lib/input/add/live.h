/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_ADD_LIVE_H
#define TCS_INPUT_ADD_LIVE_H

#include <tracecs/stream.h>

#include "input/capture.h"

/* An input that is still being appended to. Its bytes are in memory, until they are dropped. */
struct tcs_stream {
	struct tcs_capture *capture;
	struct blob *blob;
	ARRAY(uint8_t) bytes; /* the blob's */
	tcs_stream_reader reader;
	void *data;
	struct perf_reader *perf; /* NULL unless it is perf's pipe form */
	uint64_t sample_size; /* what inference gets unless it is flushed; also how often it is
				 trimmed */
	bool has_news; /* since tcsi_live_take() */
	bool flushed; /* likewise */
	bool ended;
	bool begun; /* a pass has started on it */
};

/*
 * Brings the capture's buffers up to date with what was appended. If it has ended before a pass
 * began, the capture no longer counts as live.
 */
struct tcs_error *tcsi_live_take(struct tcs_stream *stream);

/* The bytes before `offset` are no longer needed for decoding. */
void tcsi_live_drop(struct tcs_stream *stream, uint64_t offset);

#endif
