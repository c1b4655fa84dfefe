/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_TIMELINE_H
#define TCS_ANALYSIS_TIMING_TIMELINE_H

#include <tracecs/calls.h>

#include "pass/consumer.h"
#include "util/array.h"

/* A thread's calls, or the threads that a CPU ran. */
struct timeline_track {
	bool is_cpu;
	const struct tcs_context *context; /* a thread's last; for a CPU, only `source` counts */
	const char *task; /* NULL unless it is one */
	uint32_t depth; /* one more than that of its deepest slice */
	size_t first, count; /* its slices; there may be none */
};

struct slice {
	const char *name; /* of the frame; NULL on a CPU's track */
	const struct tcs_image *image; /* NULL unless it is a function or inlined */
	enum tcs_frame_kind kind;
	uint32_t track;
	uint32_t thread; /* the track of the thread that ran */
	uint32_t depth; /* 0 for the outermost; an interrupt lies on top of what it interrupted */
	uint64_t start, end; /* on the axis, which begins at 0 */
	uint64_t from, to; /* for csdecode's --from and --to, in instructions */
	uint64_t instructions; /* inclusive, as in the call graph */
	uint64_t elapsed; /* the same with interrupts, which a minimum in instructions applies to */
	bool whole; /* both its entry and its exit were seen */
	bool measured; /* timestamps mark both ends; else a time axis has them interpolated */
	uint64_t opened, closed; /* order its two ends among all of the track's */
};

struct timeline {
	enum tcs_unit unit; /* of the axis: time if the trace tells it */
	bool has_ticks; /* there are timestamps, even if they tell no time */
	uint64_t origin; /* the trace's nanoseconds, or the position, at 0 */
	uint64_t length;
	struct tcs_amount min_duration; /* as given or chosen */
	uint64_t left_out; /* slices that were shorter */
	ARRAY(struct timeline_track) tracks; /* threads as they were met, then CPUs */
	ARRAY(struct slice) slices; /* by track, then by start, callers first; they nest */
};

struct timeline_settings {
	const char *function; /* NULL for everything */
	unsigned max_depth; /* 0 for all */
	bool no_inline;
	const struct tcs_amount *min_duration; /* NULL for none */
	size_t most_slices; /* the shortest go until no more are left; 0 for no limit */
};

/* Fills the timeline. Clear that even on failure, and before the decoder is reset. */
struct consumer tcsi_timeline_consumer(struct tcs_decoder *decoder,
				       const struct timeline_settings *settings,
				       struct timeline *timeline);
void tcsi_timeline_clear(struct timeline *timeline);

#endif
