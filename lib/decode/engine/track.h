/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_ENGINE_TRACK_H
#define TCS_DECODE_ENGINE_TRACK_H

#include "decode/engine/run.h"
#include "decode/progress.h"

/* What a worker's tracks share. */
struct track_setup {
	enum sink_mode mode;
	enum engine_policy policy;
	struct contexts *contexts;
	struct counters *counters;
	struct findings *findings;
	struct progress *progress; /* may be NULL */
	bool joins;
};

/* All of one source: its runs, and the gaps between them. */
struct track {
	struct sink sink;
	struct run run;
	size_t taken; /* events at the front of the sink's queue that were handed out */
	uint64_t accounted; /* bytes of the stream */
	struct progress *progress;
	bool running;
	bool had_bytes;
	bool ended;
};

struct tcs_error *tcsi_track_new(const struct source *source, const struct track_setup *setup,
				 struct track **result);
void tcsi_track_free(struct track *track);

/* Back to the start of its source, whose index may have been built anew. It keeps its memory. */
struct tcs_error *tcsi_track_rewind(struct track *track, const struct track_setup *setup);

/* The next events: at least `wanted`, except at the end. Without SINK_EVENTS it runs to the end. */
struct tcs_error *tcsi_track_peek(struct track *track, size_t wanted,
				  const struct tcs_event **events, size_t *count);

/* Does a small amount of work, on a track that has not ended. */
struct tcs_error *tcsi_track_step(struct track *track);

/*
 * Takes a new track from a window to the first cut point where it `is_ready`, and forgets what it
 * found on the way. False if it gets past the window `end` first, or fails: a track that began
 * earlier will meet the error.
 */
bool tcsi_track_warm_up(struct track *track, size_t window, size_t end,
			bool (*is_ready)(const struct track *track));

/* Adds the bytes passed since the last gap to the findings, for a track that stops here. */
void tcsi_track_account(struct track *track);

static inline void track_take(struct track *track, size_t count)
{
	track->taken += count;
}

#endif
