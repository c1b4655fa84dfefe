/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_CHECKPOINT_H
#define TCS_FLOW_CHECKPOINT_H

/*
 * A checkpoint is all that a source's decoder carries from one packet to the next, as plain data.
 * Two decoders with equal checkpoints give the same results from there on. That lets a thread start
 * in the middle of a trace, and a cursor go back to a place.
 *
 * There is one at each cut point (protocol/cut_point.h), or in trace without those at each start.
 * The engines need no part in it, since at such a place their state follows from the rest.
 */

#include "flow/run.h"

struct source_decoder;

/* A place in a source. The fragment is NULL before the first. */
struct trace_place {
	const struct fragment *fragment;
	uint64_t offset;
};

/* It is compared byte by byte, so neither it nor its members may have padding. */
struct checkpoint {
	struct trace_place place; /* of the next byte */
	struct emitter_state emitter;
	struct run_state run;
};

static inline bool checkpoints_equal(const struct checkpoint *a, const struct checkpoint *b)
{
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false difference is harmless */
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool place_is_before(struct trace_place a, struct trace_place b)
{
	return a.fragment == b.fragment ? a.offset < b.offset
					: !a.fragment || (b.fragment && a.fragment < b.fragment);
}

static inline struct trace_place window_place(const struct source *source, size_t window)
{
	const struct window *windows = source->index->windows.items;

	return (struct trace_place){ windows[window].fragment, windows[window].offset };
}

/* Whether it has enough checkpoints to be worth a search. */
bool tcsi_source_has_checkpoints(const struct source *source);

/* False unless the decoder's last step has brought it to one. */
bool tcsi_checkpoint_take(const struct source_decoder *decoder, struct checkpoint *checkpoint);

/* For a new decoder of the same source. */
struct tcs_error *tcsi_checkpoint_restore(struct source_decoder *decoder,
					  const struct checkpoint *checkpoint);

/*
 * Takes a new decoder from a window to a checkpoint where it should know as much as one that began
 * at the start, and drops what it found on the way. A gap may be open there, which it does not
 * report. False if there is none nearby, or if it fails: a decoder from earlier will meet the
 * error.
 */
bool tcsi_checkpoint_find(struct source_decoder *decoder, size_t window,
			  struct checkpoint *checkpoint);

#endif
