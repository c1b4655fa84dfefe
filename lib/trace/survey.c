// SPDX-License-Identifier: BSD-3-Clause
#include "trace/survey.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "trace/tally.h"
#include "util/threads.h"

#define RUNS_IN_A_ROUND 256
/* Less is scanned before a thread has started. */
#define FEWEST_WINDOWS 128

struct survey {
	const struct frame_index *index;
	size_t fragment; /* where the next round begins */
	uint64_t window; /* within that */
	uint64_t all_known[TRACE_ID_COUNT];
	size_t count, given;
	atomic_size_t taken; /* by a thread */
	struct surveyed_run runs[RUNS_IN_A_ROUND];
};

struct survey *tcsi_survey_new(const struct frame_index *index)
{
	struct survey *survey;

	if (index->threads < 2 || index->framing != TCS_FRAMING_FRAMES || index->layout.may_slip ||
	    MIN(index->buffer->blob->size, index->layout.size) <
		    FEWEST_WINDOWS * run_window_size(index))
		return NULL;
	survey = calloc(1, sizeof(*survey));
	if (!survey)
		return NULL;
	survey->index = index;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		survey->all_known[id] = 1;
	return survey;
}

/* A window that cannot be read is left to the scan, which reports it. */
static void tally_run(const struct survey *survey, struct surveyed_run *run)
{
	const struct frame_index *index = survey->index;
	struct tally tally = { .bytes = run->bytes,
			       .known = survey->all_known,
			       .id = TRACE_ID_BEFORE };
	size_t size = run_window_size(index);
	uint8_t bytes[WINDOW_SIZE];

	for (unsigned i = 0; i < run->window_count; i++) {
		struct tcs_error *error = tcsi_layout_read(&index->layout, index->buffer->blob,
							   run->offset + i * size, bytes, size);

		memset(tally.ids, 0, sizeof(tally.ids));
		if (error || tcsi_tally_frames(&tally, bytes, 0, size) != size)
			run->window_count = 0;
		tcs_error_free(error);
		memcpy(run->windows[i].ids, tally.ids, sizeof(tally.ids));
		run->windows[i].last_id = tally.id;
	}
	memcpy(run->named, tally.named, sizeof(tally.named));
}

static void *work(void *data)
{
	struct survey *survey = data;

	for (size_t i; (i = atomic_fetch_add(&survey->taken, 1)) < survey->count;)
		tally_run(survey, &survey->runs[i]);
	return NULL;
}

/* The scan has no trace ID yet at the start of a fragment, so the first window is left to it. */
static void plan_round(struct survey *survey)
{
	const struct fragment_list *fragments = &survey->index->buffer->fragments;
	const struct trace_layout *layout = &survey->index->layout;
	size_t size = run_window_size(survey->index);

	survey->count = survey->given = 0;
	while (survey->count < RUNS_IN_A_ROUND && survey->fragment < fragments->count) {
		const struct fragment *fragment = &fragments->items[survey->fragment];
		uint64_t end =
			MIN(fragment->offset + fragment->size, MIN(layout->size, layout->fill));
		uint64_t offset =
			fragment->offset + layout->frame_offset + (survey->window + 1) * size;
		unsigned windows = (unsigned)MIN((end - MIN(offset, end)) / size, RUN_WINDOWS);

		if (windows)
			survey->runs[survey->count++] =
				(struct surveyed_run){ .fragment = survey->fragment,
						       .offset = offset,
						       .window_count = windows };
		survey->window = windows ? survey->window + windows : 0;
		survey->fragment += !windows;
	}
}

const struct surveyed_run *tcsi_survey_next(struct survey *survey, size_t fragment)
{
	if (survey->given == survey->count) {
		struct threads threads;

		plan_round(survey);
		if (!survey->count)
			return NULL;
		atomic_store(&survey->taken, 0);
		tcsi_threads_start(&threads, MIN(survey->index->threads, survey->count) - 1, work,
				   survey);
		work(survey);
		tcsi_threads_join(&threads);
	}
	return survey->runs[survey->given].fragment == fragment ? &survey->runs[survey->given++]
								: NULL;
}
