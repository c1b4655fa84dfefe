// SPDX-License-Identifier: BSD-3-Clause
/*
 * Makes a slice of each call and of each run on a CPU. A slice waits for its thread's next
 * timestamp; if the trace has none, all wait to the end, and the axis is instructions.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/timing/slices.h"
#include "analysis/timing/waiting_slices.h"
#include "pass/pass.h"
#include "util/hints.h"

/* So many may wait whatever the limit, since timestamps are often this far apart. */
#define FEWEST_WAITING 100000

struct beginning {
	struct place place;
	uint64_t position, serial;
};

struct thread_slices {
	const struct tcs_context *context; /* as in its track; NULL before it has one */
	struct pace pace;
	ARRAY(struct beginning) open;
	size_t placed; /* how many of those, outermost first, have their time */
	struct beginning left; /* of the last root that ended */
	waiting_list waiting;

	/* The run on a CPU, and the last pause in it. */
	struct beginning run, resumed;
	const struct tcs_source *source; /* NULL before the first run */
	struct place stopped;
	uint64_t stopped_end, pauses, switches, blocked;
	bool paused_in_run; /* since the last timestamp */
	bool was_blocked; /* in the pause that has not ended */
};

/* A matched call that is long enough for a slice, and has not ended yet. */
struct long_call {
	size_t index;
	uint64_t serial;
};

struct collector {
	struct timeline *timeline;
	struct timeline_settings settings;
	struct notes *notes;
	uint64_t asked; /* the fewest instructions of a slice that the user wants */
	ARRAY(struct thread_slices *) threads; /* by number; NULL once forgotten */
	ARRAY(const struct tcs_context *) cpus;
	ARRAY(struct long_call) long_calls;
	uint64_t serial;
	struct waiting_slices waiting;
	size_t most_waiting;
	uint64_t fewest_instructions; /* of a slice that may wait */
	uint64_t first, last; /* on the axis */
	size_t untimed_threads;
	bool has_ticks, out_of_memory;
};

static bool add(struct collector *collector, const struct slice *slice)
{
	collector->first = MIN(collector->first, slice->start);
	collector->last = MAX(collector->last, slice->end);
	return tcsi_timeline_add(collector->timeline, slice, collector->settings.most_slices);
}

/* Where far fewer slices will be shown, half go at once, so that this is seldom needed. */
static bool raise_minimum(struct collector *collector)
{
	size_t shown = collector->settings.most_slices, most = collector->most_waiting, count = 0;
	uint64_t *durations = calloc(waiting_count(&collector->waiting), sizeof(*durations));

	if (!durations)
		return false;
	for (size_t i = 0; i < collector->threads.count; i++) {
		const struct thread_slices *thread = collector->threads.items[i];

		for (size_t j = 0; thread && j < thread->waiting.count; j++)
			durations[count++] = thread->waiting.items[j].elapsed;
	}
	collector->fewest_instructions =
		tcsi_least_duration(durations, count, shown ? MAX(shown, most / 2) : most);
	free(durations);
	return true;
}

static bool thin_out_waiting(struct collector *collector)
{
	if (!raise_minimum(collector))
		return false;
	for (size_t i = 0; i < collector->threads.count; i++) {
		struct thread_slices *thread = collector->threads.items[i];

		if (thread)
			collector->timeline->left_out +=
				tcsi_waiting_thin_out(&collector->waiting, &thread->waiting,
						      collector->fewest_instructions);
	}
	return true;
}

static bool limit_waiting(struct collector *collector)
{
	return waiting_count(&collector->waiting) <= collector->most_waiting ||
	       thin_out_waiting(collector);
}

static bool end_slice(struct collector *collector, struct thread_slices *thread, struct slice slice,
		      const struct beginning *start, struct place end)
{
	struct waiting *waiting;

	slice.elapsed = end.instructions - start->place.instructions;
	if (slice.elapsed < collector->fewest_instructions) {
		collector->timeline->left_out++;
		return true;
	}
	slice.start = start->position;
	slice.end = MAX(slice.end, slice.start);
	slice.opened = start->serial;
	slice.closed = collector->serial++;
	waiting = tcsi_waiting_add(&collector->waiting, &thread->waiting, slice.elapsed);
	if (!waiting)
		return false;
	*waiting = (struct waiting){ slice, start->place, end };
	return limit_waiting(collector);
}

static NEVER_INLINE struct thread_slices *update_thread(struct collector *collector,
							const struct strand *strand)
{
	struct thread_slices *thread = strand->data;
	uint32_t number = strand->thread->number;

	while (collector->threads.count <= number)
		if (!ARRAY_RESERVE(&collector->threads, 1) ||
		    !ARRAY_PUSH(&collector->timeline->tracks,
				(struct timeline_track){ .context = strand->context }) ||
		    !ARRAY_PUSH(&collector->threads, NULL))
			return NULL;
	collector->threads.items[number] = thread;
	collector->timeline->tracks.items[number].context = thread->context = strand->context;
	if (thread->pauses != strand->pauses) {
		thread->stopped = place_of(strand);
		thread->stopped.pauses = thread->pauses;
		thread->stopped_end = strand->end;
		thread->pauses = strand->pauses;
	}
	return thread;
}

/* Also notes where the thread was when tracing paused. NULL when memory runs out. */
static struct thread_slices *thread_of(struct collector *collector, const struct strand *strand)
{
	struct thread_slices *thread = strand->data;

	return thread->context == strand->context && thread->pauses == strand->pauses
		       ? thread
		       : update_thread(collector, strand);
}

/* Of the entry or exit that is being told. */
static bool lies_at_pause(const struct strand *strand)
{
	return strand->paused && !strand->late;
}

static bool on_enter(void *data, struct strand *strand, const struct call_span *span)
{
	struct collector *collector = data;
	struct thread_slices *thread = thread_of(collector, strand);
	struct beginning *start;

	if (!thread || !ARRAY_RESERVE(&thread->open, 1))
		return false;
	start = &thread->open.items[thread->open.count++];
	if (span->entry == ENTRY_GROWN && span->from == thread->left.position &&
	    thread->left.serial) {
		*start = thread->left;
		return true;
	}
	if (lies_at_pause(strand))
		start->place = thread->stopped;
	else
		set_place(&start->place, strand, 0);
	start->position = span->from;
	start->serial = collector->serial++;
	return true;
}

static struct slice slice_of(const struct strand *strand, const struct call_span *span,
			     enum frame_exit how)
{
	struct positions extent = span_positions(strand, span);

	return (struct slice){ .name = span->name,
			       .image = span_image(span),
			       .kind = span->kind,
			       .track = strand->thread->number,
			       .thread = strand->thread->number,
			       .end = strand->end,
			       .from = extent.from,
			       .to = extent.to,
			       .instructions = span_instructions(strand, span),
			       .whole = span->entry <= ENTRY_SIDEWAYS && how != EXIT_UNSEEN };
}

static bool on_leave(void *data, struct strand *strand, const struct call_span *span,
		     enum frame_exit how)
{
	struct collector *collector = data;
	struct thread_slices *thread = thread_of(collector, strand);
	const struct beginning *start;

	if (!thread)
		return false;
	start = &thread->open.items[--thread->open.count];
	if (!thread->open.count)
		thread->left = *start;
	thread->placed = MIN(thread->placed, thread->open.count);
	/* In a long trace nearly every slice is too short, so none is made to find that out. */
	if (strand->instructions - start->place.instructions < collector->fewest_instructions) {
		collector->timeline->left_out++;
		return true;
	}
	return end_slice(collector, thread, slice_of(strand, span, how), start,
			 lies_at_pause(strand) ? thread->stopped : place_of(strand));
}

/* As end_slice(), but in place. */
static bool end_long_call(struct collector *collector, const struct strand *strand,
			  const struct matched_calls *run, struct long_call call)
{
	struct positions extent = matched_positions(strand, run, call.index);
	const struct routine *routine = matched_callee(run, call.index);
	struct thread_slices *thread = strand->data;
	struct waiting *waiting;

	if (extent.to - extent.from < collector->fewest_instructions) {
		collector->timeline->left_out++;
		return true;
	}
	waiting = tcsi_waiting_add(&collector->waiting, &thread->waiting, extent.to - extent.from);
	if (!waiting)
		return false;
	waiting->slice = (struct slice){ .name = routine->name,
					 .image = routine_image(routine),
					 .kind = routine->kind,
					 .track = strand->thread->number,
					 .thread = strand->thread->number,
					 .start = extent.from,
					 .end = extent.to,
					 .from = extent.from,
					 .to = extent.to,
					 .instructions = extent.to - extent.from,
					 .elapsed = extent.to - extent.from,
					 .whole = true,
					 .opened = call.serial,
					 .closed = collector->serial++ };
	set_place(&waiting->start, strand, run->calls[call.index].entry - run->from);
	set_place(&waiting->end, strand, run->exits[call.index] - run->from);
	return limit_waiting(collector);
}

/* Makes the slices of those that have ended at a point. */
static bool end_long_calls(struct collector *collector, const struct strand *strand,
			   const struct matched_calls *run, uint64_t point)
{
	for (; collector->long_calls.count; collector->long_calls.count--) {
		struct long_call call =
			collector->long_calls.items[collector->long_calls.count - 1];

		if (point_instructions(run->exits[call.index]) > point_instructions(point))
			break;
		if (!end_long_call(collector, strand, run, call))
			return false;
	}
	return true;
}

static bool on_calls(void *data, struct strand *strand, const struct matched_calls *run)
{
	struct collector *collector = data;
	size_t left_out = run->count;

	if (!thread_of(collector, strand))
		return false;
	for (size_t i = 0; i < run->count; i++) {
		if (matched_instructions(run, i) < collector->fewest_instructions)
			continue;
		left_out--;
		if (!end_long_calls(collector, strand, run, run->calls[i].entry) ||
		    !ARRAY_PUSH(&collector->long_calls,
				(struct long_call){ i, collector->serial++ }))
			return false;
	}
	collector->timeline->left_out += left_out;
	return end_long_calls(collector, strand, run, run->to);
}

static bool is_same_cpu(const struct tcs_source *a, const struct tcs_source *b)
{
	return a == b || (a->cpu >= 0 && a->cpu == b->cpu);
}

/* Ends the run where it last paused, and begins the next where that pause ended. */
static bool end_run(struct collector *collector, const struct strand *strand)
{
	struct thread_slices *thread = strand->data;
	struct beginning run = thread->run;
	struct slice slice = { .thread = strand->thread->number,
			       .end = thread->stopped_end,
			       .from = run.position,
			       .to = thread->stopped_end,
			       .instructions =
				       thread->stopped.instructions - run.place.instructions,
			       .whole = true };

	thread->run = thread->resumed;
	thread->paused_in_run = thread->was_blocked = false;
	if (!thread->source || !slice.instructions)
		return true;
	while (!is_same_cpu(collector->cpus.items[slice.track]->source, thread->source))
		slice.track++;
	return end_slice(collector, thread, slice, &run, thread->stopped);
}

static bool on_resume(void *data, struct strand *strand)
{
	struct collector *collector = data;
	struct thread_slices *thread = thread_of(collector, strand);

	if (!thread)
		return false;
	thread->resumed = (struct beginning){ place_of(strand), strand->position, 0 };
	thread->paused_in_run = true;
	if (thread->switches == strand->switches && !thread->was_blocked)
		return true;
	if (!end_run(collector, strand))
		return false;
	thread->switches = strand->switches;
	thread->source = strand->context->source;
	for (size_t i = 0; i < collector->cpus.count; i++)
		if (is_same_cpu(collector->cpus.items[i]->source, thread->source))
			return true;
	return ARRAY_PUSH(&collector->cpus, strand->context);
}

static bool place_all(struct collector *collector, struct thread_slices *thread)
{
	struct place *own[] = { &thread->left.place, &thread->run.place, &thread->resumed.place,
				&thread->stopped };
	bool ok = true;

	for (size_t i = 0; i < COUNT_OF(own); i++)
		tcsi_pace_place(&thread->pace, own[i]);
	for (; thread->placed < thread->open.count; thread->placed++)
		tcsi_pace_place(&thread->pace, &thread->open.items[thread->placed].place);
	for (size_t i = 0; ok && i < thread->waiting.count; i++) {
		struct waiting *waiting = waiting_at(&collector->waiting, &thread->waiting, i);

		tcsi_pace_place(&thread->pace, &waiting->start);
		tcsi_pace_place(&thread->pace, &waiting->end);
		waiting->slice.start = waiting->start.time;
		waiting->slice.end = MAX(waiting->end.time, waiting->start.time);
		waiting->slice.measured = waiting->start.measured && waiting->end.measured;
		ok = add(collector, &waiting->slice);
	}
	tcsi_waiting_empty(&collector->waiting, &thread->waiting);
	return ok;
}

static bool on_event(void *data, struct strand *strand, const struct tcs_event *event)
{
	struct collector *collector = data;
	struct thread_slices *thread = thread_of(collector, strand);
	struct time_away away;

	if (!thread || event->type != TCS_EVENT_TIMESTAMP || !event->timestamp.ticks)
		return thread != NULL;
	collector->has_ticks = true;
	if (!event->timestamp.has_nanoseconds)
		return true;
	collector->timeline->unit = TCS_UNIT_NANOSECONDS;
	/* The CPU may have been idle, or have run a thread that was not traced. */
	if (tcsi_context_blocked(event->context, event->timestamp.ticks, &away) &&
	    away.blocked != thread->blocked) {
		thread->blocked = away.blocked;
		thread->was_blocked = strand->paused;
		if (!strand->paused && thread->paused_in_run && !end_run(collector, strand))
			return false;
	}
	thread->paused_in_run = false;
	tcsi_pace_stamp(&thread->pace, strand, event->timestamp.nanoseconds);
	return place_all(collector, thread);
}

static bool finish_thread(struct collector *collector, struct strand *strand)
{
	struct timeline *timeline = collector->timeline;
	struct thread_slices *thread = thread_of(collector, strand);
	bool ok = true;

	if (!thread)
		return false;
	timeline->tracks.items[strand->thread->number].task = strand->thread->task;
	if (!strand->paused) {
		thread->stopped = place_of(strand);
		thread->stopped_end = strand->end;
	}
	if (!end_run(collector, strand))
		return false;
	if (thread->pace.to.placed) {
		tcsi_pace_end(&thread->pace, strand);
		return place_all(collector, thread);
	}
	if (timeline->unit == TCS_UNIT_NANOSECONDS) {
		collector->untimed_threads += strand->instructions != 0;
		return true;
	}
	if (timeline->min_duration.unit == TCS_UNIT_INSTRUCTIONS)
		timeline->min_duration.value =
			MAX(timeline->min_duration.value, collector->fewest_instructions);
	for (size_t i = 0; ok && i < thread->waiting.count; i++)
		ok = add(collector, &waiting_at(&collector->waiting, &thread->waiting, i)->slice);
	return ok;
}

static void on_forget(void *data, struct strand *strand)
{
	struct collector *collector = data;
	struct thread_slices *thread = strand->data;

	/* The last runs must not raise the minimum, now that slices have passed it. */
	collector->most_waiting = SIZE_MAX;
	collector->out_of_memory |= !finish_thread(collector, strand);
	if (strand->thread->number < collector->threads.count)
		collector->threads.items[strand->thread->number] = NULL;
	free(thread->open.items);
	free(thread->waiting.items);
}

static void explain(const struct collector *collector, uint64_t asked, struct notes *notes)
{
	if (collector->timeline->unit == TCS_UNIT_INSTRUCTIONS)
		return;
	if (collector->untimed_threads)
		tcsi_warn(notes,
			  "the timeline leaves out %zu thread%s whose trace has no time; select "
			  "them alone with --tid or --id",
			  collector->untimed_threads, plural(collector->untimed_threads));
	if (collector->fewest_instructions > asked)
		tcsi_warn(
			notes,
			"timestamps are so far apart that the timeline leaves out slices of fewer "
			"than %" PRIu64 " instructions, however long they took",
			collector->fewest_instructions);
}

static bool add_cpu_tracks(const struct collector *collector)
{
	struct timeline *timeline = collector->timeline;
	const struct tcs_context *const *cpus = collector->cpus.items;
	size_t first = timeline->tracks.count, count = collector->cpus.count;
	uint32_t *tracks = calloc(count + 1, sizeof(*tracks));
	bool ok = tracks && ARRAY_RESERVE(&timeline->tracks, count);

	for (size_t i = 0; ok && i < count; i++) {
		tracks[i] = (uint32_t)first;
		for (size_t j = 0; j < count; j++)
			tracks[i] += cpus[j]->source->cpu < cpus[i]->source->cpu ||
				     (cpus[j]->source->cpu == cpus[i]->source->cpu && j < i);
		timeline->tracks.items[tracks[i]] =
			(struct timeline_track){ .is_cpu = true, .context = cpus[i] };
		timeline->tracks.count++;
	}
	for (size_t i = 0; ok && i < timeline->slices.count; i++)
		if (!timeline->slices.items[i].name)
			timeline->slices.items[i].track = tracks[timeline->slices.items[i].track];
	free(tracks);
	return ok;
}

static struct tcs_error *finish(struct collector *collector)
{
	struct timeline *timeline = collector->timeline;

	if (timeline->unit == TCS_UNIT_INSTRUCTIONS &&
	    timeline->min_duration.unit == TCS_UNIT_NANOSECONDS)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"--min-duration is a time, but %s; give it in instructions, such "
			"as 500i",
			collector->has_ticks
				? "the rate of the timestamps is unknown without --clock-hz"
				: "the trace has no timestamps");
	collector->out_of_memory |=
		!tcsi_timeline_thin_out(timeline, collector->settings.most_slices);
	if (!timeline->min_duration.value)
		timeline->min_duration.unit = timeline->unit;
	timeline->origin = MIN(collector->first, collector->last);
	timeline->length = collector->last - timeline->origin;
	timeline->has_ticks = collector->has_ticks;
	if (collector->out_of_memory || !add_cpu_tracks(collector) ||
	    !tcsi_timeline_finish(timeline))
		return tcsi_error_memory();
	return NULL;
}

static struct tcs_error *on_finish(void *data, struct tcs_error *error)
{
	struct collector *collector = data;

	tcsi_waiting_clear(&collector->waiting);
	if (!error)
		error = finish(collector);
	if (!error)
		explain(collector, collector->asked, collector->notes);
	free(collector->threads.items);
	free(collector->cpus.items);
	free(collector->long_calls.items);
	free(collector);
	return error;
}

struct consumer tcsi_timeline_consumer(struct tcs_decoder *decoder,
				       const struct timeline_settings *settings,
				       struct timeline *timeline)
{
	struct tcs_amount least =
		settings->min_duration ? *settings->min_duration : (struct tcs_amount){ 0 };
	bool in_instructions = least.unit == TCS_UNIT_INSTRUCTIONS;
	struct collector *collector = malloc(sizeof(*collector));
	struct span_observer observer = {
		.data = collector,
		.data_size = sizeof(struct thread_slices),
		.function = settings->function,
		.max_depth = settings->max_depth,
		.inlines = !settings->no_inline,
		.enter = on_enter,
		.leave = on_leave,
		.calls = on_calls,
		.event = on_event,
		.reading = on_event,
		.resume = on_resume,
		.forget = on_forget,
		.finish = on_finish,
	};

	*timeline = (struct timeline){ .min_duration = least };
	if (collector)
		*collector = (struct collector){
			.timeline = timeline,
			.settings = *settings,
			.notes = tcsi_pass_notes(decoder),
			.asked = in_instructions ? least.value : 0,
			.serial = 1,
			.most_waiting = !settings->most_slices && in_instructions
						? SIZE_MAX
						: MAX(settings->most_slices, FEWEST_WAITING),
			.fewest_instructions = in_instructions ? least.value : 0,
			.first = UINT64_MAX,
		};
	return tcsi_spans_consumer(decoder, &observer);
}
