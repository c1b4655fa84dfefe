/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_FORMATTER_H
#define SIM_FORMATTER_H

#include "support.h"

#define FRAME_SIZE 16
#define PADDING_ID 0

struct tagged_byte {
	uint8_t id;
	uint8_t value;
};

/* An ID in the frame at `offset`, which names the source of input byte `first` and later ones. */
struct id_change {
	size_t offset;
	size_t first;
};

struct frames {
	byte_list bytes;
	LIST(struct id_change) id_changes;
	bool padded; /* at its end */
};

struct formatter {
	const struct tagged_byte *input;
	size_t count;
	size_t next; /* the first of the input that is in no frame yet */
	uint8_t id;
	struct frames frames;
};

/* Adds one frame, which is padded if the input has fewer than FRAME_SIZE bytes left. */
void format_frame(struct formatter *formatter);

/* Packs bytes into CoreSight formatter frames, and pads the last. Free both lists. */
struct frames format_frames(const struct tagged_byte *input, size_t count);

/* A sink that is stopped pads even when its last frame is full. */
void format_flush(struct frames *frames);

/* Both of those for the bytes of one source, added to `out`. */
void format_source(byte_list *out, uint8_t id, const uint8_t *bytes, size_t count);

/* What Linux writes over the oldest frame of a buffer that has wrapped. */
void format_barrier(uint8_t frame[FRAME_SIZE]);

#endif
