/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_SEAM_H
#define TCS_DECODE_SEAM_H

#include "decode/track.h"

/* Where a track is in its source. */
struct place {
	const struct fragment *fragment; /* NULL before the first */
	uint64_t offset;
};

static inline struct place track_place(const struct track *track)
{
	return (struct place){ track->run.stream->fragment, track->run.offset };
}

static inline bool place_is_before(struct place a, struct place b)
{
	return a.fragment == b.fragment ? a.offset < b.offset
					: !a.fragment || (b.fragment && a.fragment < b.fragment);
}

/* A copy of a track at a cut point, in which nothing that is pointed to may be followed. */
struct seam {
	struct place place;
	uint64_t pc; /* of the block engine */
	struct sink sink;
	struct run run;
};

void tcsi_seam_take(struct seam *seam, const struct track *track);

/* Whether two tracks of one source will do the same from their seams on. */
bool tcsi_seams_match(const struct seam *a, const struct seam *b);

#endif
