/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SEAM_H
#define TCS_PASS_SEAM_H

/*
 * How a source is cut. A track starts cold at some window, and its results begin at a later cut
 * point, its seam. The track before it goes on to that place, and only if both are in the same
 * state there does one take over from the other. So a cut can cost time, but never exactness.
 */

#include "flow/source_decoder.h"

/* At the first cut point a cold track has not yet seen a timestamp, or what came before a gap. */
#define SEAM_CUT 3

/* Where a track is in its source. */
struct trace_place {
	const struct fragment *fragment; /* NULL before the first */
	uint64_t offset;
};

static inline struct trace_place track_place(const struct source_decoder *track)
{
	return (struct trace_place){ track->run.stream->fragment, track->run.offset };
}

static inline struct trace_place window_place(const struct source *source, size_t window)
{
	const struct window *windows = source->index->windows.items;

	return (struct trace_place){ windows[window].fragment, windows[window].offset };
}

static inline bool place_is_before(struct trace_place a, struct trace_place b)
{
	return a.fragment == b.fragment ? a.offset < b.offset
					: !a.fragment || (b.fragment && a.fragment < b.fragment);
}

/* A copy of a track at a cut point, in which nothing that is pointed to may be followed. */
struct seam {
	struct trace_place place;
	uint64_t next; /* the offset of the next byte */
	uint64_t pc; /* of the block engine */
	struct emitter emitter;
	struct run run;
};

/* How the work of a pass was divided. */
struct division {
	size_t joined; /* times that one track took over from another */
	size_t redone; /* times that it could not, so that the earlier went on */
	bool eager; /* for tests: cut wherever possible, even if that gains nothing */
};

bool tcsi_source_can_be_cut(const struct source *source);

/*
 * Takes a new track from a window to its seam, and forgets what it found on the way. False if it
 * gets to the window `end` first, or fails.
 */
bool tcsi_seam_reach(struct source_decoder *track, size_t window, size_t end, struct seam *seam);

/* Whether the track stands at the seam, and will do the same from there on as the seam's own. */
bool tcsi_seam_fits(const struct seam *seam, const struct source_decoder *track);

#endif
