/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_LINK_H
#define TCS_RECORD_OUTPUT_LINK_H

#include <poll.h>
#include <stdint.h>

#include "util/array.h"
#include "util/files.h"

/*
 * What passes through ssh. The board first sends lines that begin with LINK_MARK, among whatever
 * a login prints. After LINK_GREETING both ends send frames: a u32 type, a u32 size, and that many
 * bytes. Numbers are little-endian. A change that an older peer would misread needs another
 * version. Version 1.0 of csrecord neither sends nor reads the mode in FRAME_OFFER.
 */
#define LINK_MARK "csrecord-remote: "
#define LINK_SERVING "serving "
#define LINK_VERSION "1"
#define LINK_GREETING "\n" LINK_MARK LINK_SERVING LINK_VERSION "\n"

#define FRAME_HEADER 8
#define FRAME_CHUNK ((size_t)1 << 16) /* the most bytes of a file or stream in one frame */
#define FRAME_LARGEST ((size_t)1 << 23) /* more than a command line can be */

enum frame_type {
	/* To the board. */
	FRAME_ARGUMENTS = 1, /* u32 highest N of the files OUTPUT.N, then each with its NUL */
	FRAME_SIGNAL = 2, /* u8 place in tcsi_link_signals, u8 whether to the group */
	FRAME_INPUT = 3, /* empty at its end; the next waits for FRAME_INPUT_TAKEN */
	FRAME_OUTPUT_CLOSED = 4,
	FRAME_WANTED = 5, /* u8, the answer to FRAME_OFFER */
	/* To the workstation. */
	FRAME_OUTPUT = 16,
	FRAME_ERRORS = 17,
	FRAME_INPUT_TAKEN = 18,
	FRAME_WRITE = 19, /* u64 offset, a path with its NUL, bytes */
	FRAME_REMOVE = 20, /* a path with its NUL */
	FRAME_OFFER = 21, /* u8 size, a build ID of that size, a path with its NUL, u16 mode */
	FRAME_BINARY = 22, /* the next bytes of a wanted binary */
	FRAME_BINARY_END = 23, /* empty, or why it could not be read, with a NUL */
	FRAME_EXIT = 24, /* u8 exit code, u8 the signal that killed it or 0 */
	/* From the recorder to its relay, and no further. */
	FRAME_DRAIN = 32, /* answered with a byte once nothing waits to be sent */
};

/* Signal numbers differ between architectures. */
extern const int tcsi_link_signals[6];

struct link_frame {
	uint32_t type;
	const uint8_t *bytes; /* valid until the link next moves */
	size_t size;
};

struct byte_queue {
	ARRAY(uint8_t) bytes;
	size_t start;
};

/* Never blocks, so that a signal gets through while the other direction is stalled. */
struct link {
	int in, out;
	struct byte_queue inbox, outbox;
	bool ended; /* nothing more will arrive */
	bool deaf; /* nothing more can be sent */
	bool out_of_memory;
};

static inline size_t queued(const struct byte_queue *queue)
{
	return queue->bytes.count - queue->start;
}

void tcsi_link_init(struct link *link, int in, int out);
void tcsi_link_clear(struct link *link);

void tcsi_link_put(struct link *link, const void *bytes, size_t size);
void tcsi_link_put_frame(struct link *link, enum frame_type type, const void *bytes, size_t size);

/* Fills two entries for poll(). Afterwards, tcsi_link_move() sends and receives what it can. */
void tcsi_link_watch(const struct link *link, struct pollfd fds[2]);
void tcsi_link_move(struct link *link, const struct pollfd fds[2]);

/* The next whole line, without its newline, or NULL. */
const char *tcsi_link_take_line(struct link *link);

/* False until a whole frame is there. One of an impossible size comes with type 0. */
bool tcsi_link_take_frame(struct link *link, struct link_frame *frame);

/* Takes a string from the front of a frame. NULL if it has no end. */
const char *tcsi_frame_take_string(struct link_frame *frame);

#endif
