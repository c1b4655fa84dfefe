/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_INDEX_H
#define TCS_TRACE_INDEX_H

#include "input/capture.h"
#include "trace/frame.h"

#define WINDOW_SIZE 32768
/* Sinks have been seen to follow a flush with up to three frames of zeros. */
#define LONGEST_PADDING (4 * FRAME_SIZE)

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

/* What a probe or a logic analyser may have done to a port's bytes. */
enum saved_as {
	SAVED_AS_SENT,
	SAVED_BACKWARDS,
	SAVED_HALF_A_BYTE_LATE, /* from four pins, which carry the low half of each byte first */
};

/* How trace lies in a buffer. Offsets count from `rotation`, so they grow with time. */
struct trace_layout {
	enum tcs_framing framing;
	enum saved_as saved_as;
	bool has_short_syncs; /* finding the framing has shown it to be ETMv3, PTM or ITM */
	unsigned frame_offset;
	uint64_t rotation; /* where the oldest byte of a circular buffer is */
	uint64_t size; /* nothing from here on is read */
	uint64_t fill; /* no frame begins from here on */
	uint64_t last_sync; /* unless 0: after it, a trace ID not seen before ends the trace */
	bool may_slip; /* its frames come in bursts, and need not all have one alignment */
	bool has_slipped; /* its first frames have another alignment than the rest */
	bool checks_ids; /* a frame with a reserved ID is a loss */
	size_t window_size; /* 0 for WINDOW_SIZE */
};

#define LAYOUT_WHOLE ((struct trace_layout){ .size = UINT64_MAX, .fill = UINT64_MAX })

static inline size_t layout_window_size(const struct trace_layout *layout)
{
	return layout->window_size ? layout->window_size : WINDOW_SIZE;
}

struct tcs_error *tcsi_layout_read(const struct trace_layout *layout, const struct blob *blob,
				   uint64_t offset, uint8_t *bytes, size_t size);

/* Of a raw dump, which may be a circular buffer that was saved as it lay. */
enum order {
	ORDER_KNOWN,
	ORDER_UNKNOWN,
	ORDER_BROKEN, /* and the trace does not follow on somewhere, as at a seam */
};

/* What one scan of a buffer found. An unformatted buffer has only TRACE_ID_NONE. */
struct frame_index {
	const struct buffer *buffer;
	unsigned threads; /* for building it, which leaves this as it was set */
	enum tcs_framing framing;
	ARRAY(struct window) windows;
	struct trace_layout layout;
	uint64_t bytes[TRACE_ID_COUNT];
	bool named[TRACE_ID_COUNT]; /* a frame changes to this ID, whether or not bytes follow */
	uint64_t scanned; /* all bytes but the stale ones after the trace */
	uint64_t end; /* where those begin */
	uint64_t before_frames, lost; /* bytes of no known trace ID, at a start or after a loss */
	uint64_t damaged; /* frames with a reserved ID, and runs of zeros within trace */
	uint64_t slips; /* of the frames' alignment */
	enum order order;
	bool starts_with_zeros;
	bool unflushed; /* a sink pads its last frame when it stops, and this one's is not */
	uint8_t first_id, last_id;
	bool ends_in_loss; /* of trace that would have followed */
	int cut_id; /* the trace ID whose last frame is incomplete, or -1 */

	unsigned sources_per_window; /* on average; 0 unless the buffer has plain frames */
	struct shared_windows *shared; /* if that is many; only for the caller's thread */

	/* These are for a stream. */
	struct scan *scan; /* from the first time that it grows */
	bool growing;
	bool trimmed; /* its first windows are gone */
	uint64_t arrived; /* bytes in other fragments than the buffer's own */
	bool met[TRACE_ID_COUNT]; /* the ID has become a source, or has been passed over */
};

/* The index is all zeros, or an earlier one whose memory is used again. Free it even on failure. */
struct tcs_error *tcsi_index_build(struct frame_index *index, const struct buffer *buffer,
				   const struct trace_layout *layout);
void tcsi_index_free(struct frame_index *index);

/* Takes in what has come to a stream's buffer. The first call scans it anew, so no reader may be
 * open. */
struct tcs_error *tcsi_index_grow(struct frame_index *index);

/* Spares a fragment from the next tcsi_index_drop(). */
void tcsi_index_keep_fragment(struct frame_index *index, const struct fragment *fragment);

/* Drops the first windows, and fragments that no others have. Returns the first offset still
 * needed. */
uint64_t tcsi_index_drop(struct frame_index *index, size_t windows);

/* A port goes on with padding after a flush, so its capture may end anywhere in that. */
static inline bool ends_unflushed(const struct frame_index *index)
{
	return index->last_id != TRACE_ID_NONE || index->cut_id > 0 ||
	       (index->framing == TCS_FRAMING_FRAMES && index->cut_id == 0);
}

/* Whether trace before the first sync may be what is left of older trace, and so no loss. */
static inline bool index_may_have_wrapped(const struct frame_index *index)
{
	const struct recording *recording = index->buffer->recording;

	return !index->starts_with_zeros && (!recording || tcsi_recording_begins_late(recording));
}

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
