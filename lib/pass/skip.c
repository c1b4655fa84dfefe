// SPDX-License-Identifier: BSD-3-Clause
#include "pass/skip.h"

#include "pass/decoder.h"
#include "flow/scratch.h"
#include "pass/landing.h"
#include "flow/count_table.h"

/* In windows. */
#define SHORTEST_TAIL 2
#define LONGEST_LOOK 128
/* The clock is read at this many places, to see that it only goes forward. */
#define CLOCK_SAMPLES 16

enum reach {
	TO_LANDING,
	TO_FIRST_TIME,
	TO_END,
};

struct sight {
	bool landed, ran, timed;
	bool blind; /* it has landed, and no code has run since */
	bool converts; /* ticks into nanoseconds */
	bool backward; /* a timestamp was before the one before it */
	struct interval times; /* the first and the latest */
	struct interval ticks; /* the first and the last */
	uint64_t offset; /* of the first */
};

static void see_events(struct sight *sight, const struct tcs_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct tcs_timestamp *timestamp = &events[i].timestamp;

		sight->blind &= events[i].type != TCS_EVENT_RANGE;
		if (sight->blind || !tells_time(&events[i]))
			continue;
		if (!sight->timed) {
			sight->times.from = timestamp->nanoseconds;
			sight->ticks.from = timestamp->ticks;
			sight->offset = events[i].offset;
		}
		sight->converts &= timestamp->has_nanoseconds;
		sight->backward |= timestamp->ticks < sight->ticks.to;
		sight->times.to = MAX(sight->times.to, timestamp->nanoseconds);
		sight->ticks.to = timestamp->ticks;
		sight->timed = true;
	}
}

static bool has_seen_enough(const struct sight *sight, const struct source_decoder *track, size_t window,
			    enum reach reach)
{
	if (!sight->landed || reach != TO_FIRST_TIME)
		return !sight->landed || reach == TO_LANDING;
	return sight->timed || (window && track->run.stream->window > window + LONGEST_LOOK);
}

static struct tcs_error *look(struct tcs_decoder *decoder, const struct source *source,
			      size_t window, enum reach reach, struct sight *sight)
{
	const struct tcs_event *events;
	struct source_decoder *track = NULL;
	struct tcs_error *error;
	struct scratch scratch;
	size_t count = 1;

	tcsi_scratch_open(&scratch, EMIT_EVENTS, decoder->policy, &decoder->contexts,
			  &decoder->block_cache);
	scratch.setup.progress = reach == TO_END && !window ? &decoder->progress : NULL;
	error = tcsi_source_decoder_new(source, &scratch.setup, &track);
	*sight = (struct sight){ .landed = !error && (!window || tcsi_land(track, window)),
				 .blind = window != 0,
				 .converts = true };
	while (!error && count && !has_seen_enough(sight, track, window, reach)) {
		error = tcsi_source_decoder_peek(track, 1, &events, &count);
		see_events(sight, events, count);
		source_decoder_take(track, count);
	}
	sight->ran = scratch.diagnostics.ran;
	tcsi_source_decoder_free(track);
	tcsi_scratch_close(&scratch);
	return error;
}

/* The window from which the source has that many of its own; 0 if that saves less than half. */
static size_t tail_window(const struct source *source, uint64_t tail)
{
	const struct frame_index *index = source->index;
	size_t window = index->windows.count;

	while (window && tail)
		tail -= window_has_id(&index->windows.items[--window], source->stream_id);
	return window >= index->windows.count / 2 && tcsi_source_can_be_cut(source) ? window : 0;
}

/* Goes back from the end for at least `tail` windows, until a track lands and sees enough. */
static struct tcs_error *look_at_tail(struct tcs_decoder *decoder, const struct source *source,
				      uint64_t tail, enum reach reach, size_t *window,
				      struct sight *sight)
{
	for (;; tail *= 2) {
		struct tcs_error *error;

		*window = tail_window(source, tail);
		error = look(decoder, source, *window, reach, sight);
		if (error || !*window || (reach == TO_LANDING ? sight->landed : sight->timed))
			return error;
	}
}

static bool follows(const struct sight *sight, const struct sight *before)
{
	return !sight->backward &&
	       (!sight->timed || !before->timed || sight->offset == before->offset ||
		sight->ticks.from > before->ticks.from);
}

/*
 * It goes back where dumps were put end to end, or the board was reset. `end` gets what was seen of
 * the source's tail.
 */
static struct tcs_error *check_clock(struct tcs_decoder *decoder, const struct source *source,
				     bool *forward, struct sight *end)
{
	struct sight before = { 0 };
	size_t tail;
	struct tcs_error *error = look_at_tail(decoder, source, SHORTEST_TAIL, TO_END, &tail, end);

	*forward = !end->backward;
	for (size_t window = 0; !error && *forward && window < tail;
	     window += tail / CLOCK_SAMPLES + 1) {
		struct sight sight;

		error = look(decoder, source, window, TO_FIRST_TIME, &sight);
		*forward = follows(&sight, &before);
		if (sight.timed)
			before = sight;
	}
	*forward &= follows(end, &before);
	return error;
}

struct tcs_error *tcsi_skip_see_times(struct tcs_decoder *decoder, struct source *source,
				      bool with_last, struct interval *seen)
{
	struct sight sight;
	struct tcs_error *error = look(decoder, source, 0, TO_FIRST_TIME, &sight);
	bool forward = true;

	if (!error && !sight.converts)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: it does not say how fast its timestamps count, so a time "
				  "cannot choose a part of it; give --clock-hz, or count "
				  "instructions instead, as in 12000i",
				  source->index->buffer->blob->name);
	if (error || !sight.timed)
		return error || !sight.ran ? error : tcsi_error_untimed(source);
	seen->from = MIN(seen->from, sight.times.from);
	if (with_last)
		error = check_clock(decoder, source, &forward, &sight);
	if (!error && !forward)
		error = look(decoder, source, 0, TO_END, &sight);
	seen->to = MAX(seen->to, sight.times.to);
	return error;
}

struct tcs_error *tcsi_skip_to_time(struct tcs_decoder *decoder, struct source *source,
				    uint64_t nanoseconds)
{
	size_t early = 0, late = source->index->windows.count;
	struct interval between = { 0, UINT64_MAX };
	bool forward = tcsi_source_can_be_cut(source);
	struct sight sight;
	struct tcs_error *error = forward ? check_clock(decoder, source, &forward, &sight) : NULL;

	while (!error && forward && early + 1 < late) {
		size_t middle = early + (late - early) / 2;
		uint64_t time;

		error = look(decoder, source, middle, TO_FIRST_TIME, &sight);
		time = sight.times.from;
		forward = !sight.timed || (time >= between.from && time <= between.to);
		if (sight.timed && time < nanoseconds) {
			early = middle;
			between.from = time;
		} else {
			late = middle;
			between.to = sight.timed ? time : between.to;
		}
	}
	source->first_window = forward ? early : 0;
	return error;
}

/* Of the selected instructions from the sources' first windows on. */
struct tail_count {
	uint64_t total;
	uint64_t certain; /* those at the end, among which nothing that was skipped belongs */
	size_t awaited; /* sources that skip, and whose place in the order is not yet known */
	struct table placed;
	bool by_time;
};

static bool count_batch(struct tail_count *tail, const struct tcs_event *events, size_t count,
			bool by_time)
{
	const struct source *source = (const struct source *)events->context->source;
	uint64_t instructions = 0;
	bool ran = false;

	tail->by_time |= by_time;
	for (size_t i = 0; i < count; i++) {
		ran |= events[i].type == TCS_EVENT_RANGE;
		if (events[i].type == TCS_EVENT_RANGE && context_of(events[i].context)->selected)
			instructions += events[i].range.count;
	}
	tail->total += instructions;
	if (tail->placed.count == tail->awaited)
		tail->certain += instructions;
	return !source->first_window || !ran || (by_time && !tells_time(&events[count - 1])) ||
	       tcsi_table_get(&tail->placed, &source);
}

/* Where nothing is skipped the order does not matter, and counting is faster. */
static struct tcs_error *count_tails(struct tcs_decoder *decoder, struct tail_count *tail)
{
	const struct tcs_event *events;
	struct tcs_error *error;
	struct scratch scratch;
	struct merge merge;
	size_t count;

	tcsi_scratch_open(&scratch, tail->awaited ? EMIT_EVENTS : EMIT_COUNTS, decoder->policy,
			  &decoder->contexts, &decoder->block_cache);
	scratch.setup.progress = tail->awaited ? NULL : &decoder->progress;
	tcsi_merge_init(&merge, &decoder->source_list, &scratch.setup, false);
	while (!(error = tcsi_merge_next(&merge, &events, &count)) && count)
		if (!count_batch(tail, events, count, merge.by_time)) {
			error = tcsi_error_memory();
			break;
		}
	tcsi_merge_clear(&merge);
	if (!error && !tcsi_counters_drain(&scratch.counters))
		error = tcsi_error_memory();
	tcsi_count_table_total(&scratch.count_table, &scratch.diagnostics);
	tail->total += scratch.diagnostics.instructions;
	tcsi_table_clear(&tail->placed);
	tcsi_scratch_close(&scratch);
	return error;
}

static struct tcs_error *try_tails(struct tcs_decoder *decoder, uint64_t windows,
				   struct tail_count *tail)
{
	const struct source_list *source_list = &decoder->source_list;
	struct tcs_error *error = NULL;

	*tail = (struct tail_count){ .placed = TABLE_OF(const void *, const void *) };
	for (size_t i = 0; !error && i < source_list->sources.count; i++) {
		struct source *source = source_list->sources.items[i];
		struct sight sight;

		error = look_at_tail(decoder, source, windows, TO_LANDING, &source->first_window,
				     &sight);
		tail->awaited += source->first_window != 0;
	}
	return error ? error : count_tails(decoder, tail);
}

struct tcs_error *tcsi_skip_to_last(struct tcs_decoder *decoder, uint64_t instructions,
				    uint64_t *total)
{
	const struct source_list *source_list = &decoder->source_list;
	uint64_t windows = instructions == UINT64_MAX ? UINT64_MAX : SHORTEST_TAIL;
	struct tail_count tail;
	struct tcs_error *error;
	bool forward = true;

	while (!(error = try_tails(decoder, windows, &tail)) && tail.awaited &&
	       tail.certain <= instructions)
		windows *= 4;
	/* Otherwise the order of the ends depends on what comes before. */
	for (size_t i = 0; !error && tail.by_time && forward && i < source_list->sources.count; i++)
		error = check_clock(decoder, source_list->sources.items[i], &forward,
				    &(struct sight){ 0 });
	if (!error && !forward)
		error = try_tails(decoder, UINT64_MAX, &tail);
	*total = tail.total;
	return error;
}
