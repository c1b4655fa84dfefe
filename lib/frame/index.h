/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FRAME_INDEX_H
#define TCS_FRAME_INDEX_H

#include "frame/frame.h"
#include "input/capture.h"

#define WINDOW_SIZE 32768

enum boundary {
	BOUNDARY_NONE,
	BOUNDARY_RESTART, /* the hardware was stopped and started again */
	BOUNDARY_LOSS,
};

/* A piece of a buffer that can be read on its own. */
struct window {
	const struct fragment *fragment;
	uint64_t offset;
	uint64_t ids[TRACE_ID_COUNT / 64]; /* a bit for each trace ID with bytes here */
	uint32_t size;
	uint8_t first_id;
	uint8_t boundary; /* enum boundary: what lies between the window before and this one */
};

/* What one scan of a buffer found. An unformatted buffer has only TRACE_ID_NONE. */
struct frame_index {
	const struct buffer *buffer;
	enum tcs_framing framing;
	ARRAY(struct window) windows;
	uint64_t bytes[TRACE_ID_COUNT];
	bool ends_in_loss; /* of trace that would have followed */
	int cut_id; /* the trace ID whose last frame is incomplete, or -1 */
};

/* Scans the first `limit` bytes. Free the index even if this fails. */
struct tcs_error *tcsi_index_build(struct frame_index *index, const struct buffer *buffer,
				   enum tcs_framing framing, uint64_t limit);
void tcsi_index_free(struct frame_index *index);

static inline bool window_has_id(const struct window *window, unsigned id)
{
	return window->ids[id / 64] >> id % 64 & 1;
}

static inline struct port_scanner window_scanner(const struct frame_index *index,
						 const uint8_t *bytes, uint64_t offset, size_t size)
{
	return (struct port_scanner){ bytes, size, 0, index->framing == TCS_FRAMING_DSTREAM,
				      offset };
}

#endif
