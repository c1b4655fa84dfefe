/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_CAPTURE_H
#define TCS_INPUT_CAPTURE_H

#include <tracecs/capture.h>

#include "image/space.h"
#include "image/supplied.h"
#include "input/archive.h"
#include "input/blob.h"
#include "input/config.h"
#include "input/recording/recording.h"
#include "input/saved.h"
#include "util/array.h"
#include "util/notes.h"
#include "util/strings.h"
#include "util/table.h"

/* What one run of the hardware wrote. Decoding starts afresh in each. */
struct fragment {
	uint64_t offset; /* in the blob */
	uint64_t size;
	bool after_loss;
	bool continues; /* in a stream: it is more of the one before */

	/* These are for recordings. */
	uint64_t order; /* among the fragments of all its buffers, each of which keeps it */
	uint64_t from, to; /* the times between which it was traced */
	int64_t tid; /* in a recording of one thread; otherwise -1 */
};

struct fragment_list {
	struct fragment *items;
	size_t count, capacity;
};

/* A trace unit that the input says wrote to a buffer. */
struct unit {
	struct trace_config config;
	int cpu;
	const char *core; /* what the input or the user calls the CPU, or NULL */
	struct placements memory;
	int reset_id; /* the trace ID that it may have had in place of the described one, or 0 */
	bool was_used; /* the recording shows a traced task on its CPU */
};

struct buffer {
	char *name;
	size_t input; /* the same for all buffers of one file or directory */
	const struct blob *blob;
	enum tcs_framing framing;
	struct fragment_list fragments;
	struct fragment_list arrivals; /* of a stream: those that came after it was `indexed` */
	bool growing, indexed;
	bool raw; /* nothing describes its units: they are found by scanning */
	const char *text_form; /* in words, if the file was text */
	ARRAY(struct unit) units;
	bool has_other_sources; /* STM or ITM, whose trace IDs may not be known */
	uint64_t clock_hz; /* of its timestamps; 0 if the input does not say */
	const struct recording *recording; /* NULL unless it comes from a perf.data file */
};

/* Code that the user named. */
struct given_file {
	char *path;
	struct tcs_image *image; /* NULL for a module or a debug file */
	bool is_memory;
	bool has_address;
	uint64_t address;
	uint64_t bias;
};

/* What the user said of how trace lies in raw dumps. */
struct dump_settings {
	bool has_write_pointer, has_frame_offset;
	uint64_t write_pointer;
	unsigned frame_offset;
	uint64_t trace_size; /* 0 if not given */
	size_t window_size; /* for tests: from 64 to WINDOW_SIZE, or 0 */
};

/* The hex digits with which pinned patches begin. */
#define PIN_DIGITS 8

/* Above this, converting ticks would overflow. */
#define FASTEST_CLOCK UINT64_C(10000000000)

/* Blobs after this many keep no descriptor, so that any number of inputs can be read. */
#define MOST_OPEN_BLOBS 32

/* A file or directory that was given as an input. One that has been rewritten is another. */
struct input_identity {
	uint64_t device, inode, size, seconds, nanoseconds;
};

struct tcs_stream;

struct code_change {
	uint64_t point;
	struct tcs_image *image;
	uint64_t bias;
};

struct tcs_capture {
	struct tcs_stream *stream; /* may be NULL */
	void (*free_stream)(struct tcs_stream *stream);
	bool is_live; /* the stream is being decoded as it comes, or is to be */
	ARRAY(struct blob *) blobs;
	struct blob *store; /* holds the bytes of those that have neither descriptor nor path */
	struct table inputs; /* of struct input_identity */
	ARRAY(struct buffer *) buffers;
	ARRAY(struct saved) saved;
	struct strings descriptions; /* the paths of other files that were read */
	struct notes notes;

	/* These outlast the trace: decoders keep blocks that point into the images. */
	ARRAY(struct tcs_image *) images;
	ARRAY(struct recording *) recordings; /* the finder remembers their paths */
	ARRAY(struct extracted) extracted; /* archives with a kcore, which the finder reads later */
	struct string_set saved_texts; /* and those in saved counts */
	struct string_set labels; /* names of cores, and of stack frames that are no functions */
	struct finder *finder;
	bool ignore_build_id;
	ARRAY(struct given_file) given;
	ARRAY(struct code_change) changes; /* in order */
	enum tcs_point change_kind;
	struct code_supplier *supplier; /* may be NULL */
	struct strings pins; /* from tcs_capture_add_patches() */
	uint64_t clock_hz;
	enum tcs_framing framing;
	struct dump_settings dump;
	struct unit raw_unit; /* stands for every trace unit of a raw dump */
	bool core_given;
	struct registers overrides;
};

/* Drops all but the first few of each. */
void tcsi_capture_truncate(struct tcs_capture *capture, size_t buffers, size_t blobs);

/* Remembers a file that is neither a blob nor an image, for tcs_capture_reads(). */
struct tcs_error *tcsi_capture_remember(struct tcs_capture *capture, const char *path);

/* A buffer without fragments, in a blob that the capture owns. */
struct tcs_error *tcsi_capture_new_buffer(struct tcs_capture *capture, const char *name,
					  const struct blob *blob, struct buffer **result);

/* These take over what they are given, even when they fail. */
struct tcs_error *tcsi_capture_own_blob(struct tcs_capture *capture, struct blob *blob);
struct tcs_error *tcsi_capture_own_image(struct tcs_capture *capture, struct tcs_image *image);

/* Adds a buffer that is the whole of a blob. */
struct tcs_error *tcsi_capture_add_buffer(struct tcs_capture *capture, const char *name,
					  struct blob *blob, struct buffer **buffer);

static inline bool capture_supplies_code(const struct tcs_capture *capture)
{
	return capture->supplier && capture->supplier->supply;
}

#endif
