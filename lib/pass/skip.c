// SPDX-License-Identifier: BSD-3-Clause
#include "pass/skip.h"

#include "flow/count_table.h"
#include "flow/scratch.h"
#include "pass/decoder.h"

/* In windows. */
#define SHORTEST_TAIL 2
#define LONGEST_PROBE 128
/* The clock is read at this many places, to see that it only goes forward. */
#define CLOCK_SAMPLES 16

enum reach {
	TO_CHECKPOINT,
	TO_FIRST_TIME,
	TO_END,
};

struct probe {
	bool started, ran, timed;
	bool before_code; /* it has started, and no code has run since */
	bool converts; /* ticks into nanoseconds */
	bool backward; /* a timestamp was before the one before it */
	struct interval times; /* the first and the latest */
	struct interval ticks; /* the first and the last */
	uint64_t offset; /* of the first */
};

static void note_times(struct probe *probe, const struct tcs_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct tcs_timestamp *timestamp = &events[i].timestamp;

		probe->before_code &= events[i].type != TCS_EVENT_RANGE;
		if (probe->before_code || !tells_time(&events[i]))
			continue;
		if (!probe->timed) {
			probe->times.from = timestamp->nanoseconds;
			probe->ticks.from = timestamp->ticks;
			probe->offset = events[i].offset;
		}
		probe->converts &= timestamp->has_nanoseconds;
		probe->backward |= timestamp->ticks < probe->ticks.to;
		probe->times.to = MAX(probe->times.to, timestamp->nanoseconds);
		probe->ticks.to = timestamp->ticks;
		probe->timed = true;
	}
}

static bool has_seen_enough(const struct probe *probe, const struct source_decoder *reader,
			    size_t window, enum reach reach)
{
	if (!probe->started || reach != TO_FIRST_TIME)
		return !probe->started || reach == TO_CHECKPOINT;
	return probe->timed || (window && reader->run.stream->window > window + LONGEST_PROBE);
}

static struct tcs_error *run_probe(struct tcs_decoder *decoder, const struct source *source,
				   size_t window, enum reach reach, struct probe *probe)
{
	struct checkpoint found;
	struct scratch scratch;

	tcsi_scratch_open(&scratch, source, decoder->trace.opencsd_only, &decoder->trace.contexts,
			  &decoder->trace.paths);
	*probe = (struct probe){ .before_code = window != 0, .converts = true };
	if (scratch.error)
		return tcsi_scratch_close(&scratch);
	scratch.decoder->progress = reach == TO_END && !window ? &decoder->progress : NULL;
	probe->started = !window || tcsi_checkpoint_find(scratch.decoder, window, &found);
	while (!has_seen_enough(probe, scratch.decoder, window, reach) &&
	       tcsi_scratch_next(&scratch, 1))
		note_times(probe, scratch.events, scratch.count);
	probe->ran = scratch.diagnostics.ran;
	return tcsi_scratch_close(&scratch);
}

/* The window from which the source has that many of its own; 0 if that saves less than half. */
static size_t tail_window(const struct source *source, uint64_t tail)
{
	const struct frame_index *index = source->index;
	size_t window = index->windows.count;

	while (window && tail)
		tail -= window_has_id(&index->windows.items[--window], source->stream_id);
	return window >= index->windows.count / 2 && tcsi_source_has_checkpoints(source) ? window
											 : 0;
}

/* Goes back from the end for at least `tail` windows, until a decoder finds a checkpoint and sees
 * enough. */
static struct tcs_error *probe_tail(struct tcs_decoder *decoder, const struct source *source,
				    uint64_t tail, enum reach reach, size_t *window,
				    struct probe *probe)
{
	for (;; tail *= 2) {
		struct tcs_error *error;

		*window = tail_window(source, tail);
		error = run_probe(decoder, source, *window, reach, probe);
		if (error || !*window || (reach == TO_CHECKPOINT ? probe->started : probe->timed))
			return error;
	}
}

static bool follows(const struct probe *probe, const struct probe *before)
{
	return !probe->backward &&
	       (!probe->timed || !before->timed || probe->offset == before->offset ||
		probe->ticks.from > before->ticks.from);
}

/*
 * It goes back where dumps were put end to end, or the board was reset. `end` gets what was seen of
 * the source's tail.
 */
static struct tcs_error *check_clock(struct tcs_decoder *decoder, const struct source *source,
				     bool *forward, struct probe *end)
{
	struct probe before = { 0 };
	size_t tail;
	struct tcs_error *error = probe_tail(decoder, source, SHORTEST_TAIL, TO_END, &tail, end);

	*forward = !end->backward;
	for (size_t window = 0; !error && *forward && window < tail;
	     window += tail / CLOCK_SAMPLES + 1) {
		struct probe probe;

		error = run_probe(decoder, source, window, TO_FIRST_TIME, &probe);
		*forward = follows(&probe, &before);
		if (probe.timed)
			before = probe;
	}
	*forward &= follows(end, &before);
	return error;
}

struct tcs_error *tcsi_skip_see_times(struct tcs_decoder *decoder, struct source *source,
				      bool with_last, struct interval *seen)
{
	struct probe probe;
	struct tcs_error *error = run_probe(decoder, source, 0, TO_FIRST_TIME, &probe);
	bool forward = true;

	if (!error && !probe.converts)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: it does not say how fast its timestamps count, so a time "
				  "cannot choose a part of it; give --clock-hz, or count "
				  "instructions instead, as in 12000i",
				  source_file_name(source));
	if (error || !probe.timed)
		return error || !probe.ran ? error : tcsi_error_untimed(source);
	seen->from = MIN(seen->from, probe.times.from);
	if (with_last)
		error = check_clock(decoder, source, &forward, &probe);
	if (!error && !forward)
		error = run_probe(decoder, source, 0, TO_END, &probe);
	seen->to = MAX(seen->to, probe.times.to);
	return error;
}

struct tcs_error *tcsi_skip_to_time(struct tcs_decoder *decoder, struct source *source,
				    uint64_t nanoseconds)
{
	size_t early = 0, late = source->index->windows.count;
	struct interval between = { 0, UINT64_MAX };
	bool forward = tcsi_source_has_checkpoints(source);
	struct probe probe;
	struct tcs_error *error = forward ? check_clock(decoder, source, &forward, &probe) : NULL;

	while (!error && forward && early + 1 < late) {
		size_t middle = early + (late - early) / 2;
		uint64_t time;

		error = run_probe(decoder, source, middle, TO_FIRST_TIME, &probe);
		time = probe.times.from;
		forward = !probe.timed || (time >= between.from && time <= between.to);
		if (probe.timed && time < nanoseconds) {
			early = middle;
			between.from = time;
		} else {
			late = middle;
			between.to = probe.timed ? time : between.to;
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
	struct scratch scratch;
	struct merge merge;
	size_t count;

	tcsi_scratch_open(&scratch, NULL, decoder->trace.opencsd_only, &decoder->trace.contexts,
			  &decoder->trace.paths);
	scratch.setup.mode = tail->awaited ? EMIT_EVENTS : EMIT_COUNTS;
	scratch.setup.progress = tail->awaited ? NULL : &decoder->progress;
	tcsi_merge_init(&merge, &decoder->trace.source_list, &scratch.setup);
	while (!scratch.error && !(scratch.error = tcsi_merge_next(&merge, &events, &count)) &&
	       count)
		if (!count_batch(tail, events, count, merge.by_time))
			scratch.error = tcsi_error_memory();
	tcsi_merge_clear(&merge);
	if (!scratch.error && !tcsi_counters_drain(&scratch.counters))
		scratch.error = tcsi_error_memory();
	tcsi_count_table_total(&scratch.count_table, &scratch.diagnostics);
	tail->total += scratch.diagnostics.instructions;
	tcsi_table_clear(&tail->placed);
	return tcsi_scratch_close(&scratch);
}

static struct tcs_error *try_tails(struct tcs_decoder *decoder, uint64_t windows,
				   struct tail_count *tail)
{
	const struct source_list *source_list = &decoder->trace.source_list;
	struct tcs_error *error = NULL;

	*tail = (struct tail_count){ .placed = TABLE_OF(const void *, const void *) };
	for (size_t i = 0; !error && i < source_list->sources.count; i++) {
		struct source *source = source_list->sources.items[i];
		struct probe probe;

		error = probe_tail(decoder, source, windows, TO_CHECKPOINT, &source->first_window,
				   &probe);
		tail->awaited += source->first_window != 0;
	}
	return error ? error : count_tails(decoder, tail);
}

struct tcs_error *tcsi_skip_to_last(struct tcs_decoder *decoder, uint64_t instructions,
				    uint64_t *total)
{
	const struct source_list *source_list = &decoder->trace.source_list;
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
				    &(struct probe){ 0 });
	if (!error && !forward)
		error = try_tails(decoder, UINT64_MAX, &tail);
	*total = tail.total;
	return error;
}
