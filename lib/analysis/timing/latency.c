// SPDX-License-Identifier: BSD-3-Clause
/* Measures each call, and waits with it until the clocks have been read again. */
#include "analysis/timing/latency.h"

#include <stdlib.h>

#include "analysis/objects.h"
#include "analysis/timing/brief_calls.h"
#include "analysis/timing/periods.h"
#include "image/syscalls/syscalls.h"
#include "pass/pass.h"
#include "util/hints.h"

#define REPEAT_BITS 15

struct call {
	struct latency_row *row; /* NULL if it has none */
	struct mark entry[CLOCK_COUNT];
	uint64_t holes, interrupts; /* the thread's, at the entry */
	size_t unnamed; /* one more than the index of the system call that a callee may name; or 0
			 */
};

/* A call that has ended since the last reading, and began before it. */
struct waiting {
	struct latency_row *row;
	struct mark entry, exit;
	struct instance instance;
};

struct dial {
	struct stopwatch watch;
	ARRAY(struct waiting) waiting;
	struct brief_calls briefs;
	size_t settled; /* how many of the open calls, outermost first, have settled entries */
	uint64_t pauses; /* the thread's, at the last reading */
};

struct timed_thread {
	ARRAY(struct call) calls;
	struct dial dials[CLOCK_COUNT];
	struct awaiting_calls logged;
};

struct known_routine {
	struct latency_row *row;
	size_t row_number; /* saves a cache miss */
	struct latency_row *serves; /* the system call of a kernel's function */
};

/* Calls of one routine and length. The first is added to its row at once, the rest in one go. */
struct repeats {
	uint64_t key; /* the routine's number, above the instructions; 0 for none */
	uint64_t calls;
};

struct pass {
	struct tcs_latency *latency;
	ARRAY(struct known_routine) routines; /* by number */
	struct repeats *repeats; /* by a hash */
	row_counters counters;
	struct periods periods;
	const char *function;
	struct object_filter objects;
	bool inlined; /* the function that was asked for, somewhere */
	bool out_of_memory;
};

/* The measures that a clock gives. */
struct timing {
	size_t count;
	enum tcs_measure measures[5];
	struct bounds bounds[5];
};

static ALWAYS_INLINE void add_measure(struct timing *timing, enum tcs_measure measure,
				      struct bounds bounds)
{
	timing->measures[timing->count] = measure;
	timing->bounds[timing->count++] = bounds;
}

static ALWAYS_INLINE void time_between(const struct stopwatch *watch, unsigned clock,
				       const struct mark *entry, const struct mark *exit,
				       struct timing *timing)
{
	struct elapsed elapsed = stopwatch_between(entry, exit);

	timing->count = 0;
	if (!stopwatch_tells(watch, entry, &elapsed))
		return;
	add_measure(timing, measure_of_clock(watch, clock), elapsed.all);
	if (watch->knows_blocked) {
		add_measure(timing, TCS_MEASURE_RUNNING, elapsed.running);
		add_measure(timing, TCS_MEASURE_BLOCKED, elapsed.blocked);
	}
	if (watch->knows_preempted) {
		add_measure(timing, TCS_MEASURE_WAITING, elapsed.waiting);
		add_measure(timing, TCS_MEASURE_PREEMPTED, elapsed.preempted);
	}
}

static bool add_elapsed(const struct pass *pass, const struct dial *dial, unsigned clock,
			const struct waiting *call)
{
	struct timing timing;
	bool ok = true;

	time_between(&dial->watch, clock, &call->entry, &call->exit, &timing);
	for (size_t i = 0; ok && i < timing.count; i++)
		ok = tcsi_latency_add(pass->latency, call->row, timing.measures[i],
				      timing.bounds[i], 1, &call->instance);
	return ok;
}

static bool settle_briefs(struct pass *pass, struct dial *dial, unsigned clock,
			  struct clock_reading previous)
{
	struct mark between = { previous, dial->watch.last, 0, true };
	bool ok = tcsi_briefs_sum(&dial->briefs, pass->latency, &pass->counters);
	struct timing timing;

	time_between(&dial->watch, clock, &between, &between, &timing);
	for (size_t i = 0; ok && i < timing.count; i++)
		ok = tcsi_briefs_add(&dial->briefs, pass->latency, timing.measures[i],
				     timing.bounds[i].most);
	tcsi_briefs_empty(&dial->briefs);
	return ok;
}

/* After a reading; `previous` is the one before it. */
static bool settle(struct pass *pass, struct timed_thread *thread, unsigned clock,
		   struct clock_reading previous)
{
	struct dial *dial = &thread->dials[clock];
	bool ok = !thread->logged.list.count ||
		  tcsi_call_log_settle(&pass->latency->log, &thread->logged, clock, &dial->watch);

	for (; dial->settled < thread->calls.count; dial->settled++)
		stopwatch_settle(&dial->watch, &thread->calls.items[dial->settled].entry[clock]);
	for (size_t i = 0; ok && i < dial->waiting.count; i++) {
		stopwatch_settle(&dial->watch, &dial->waiting.items[i].exit);
		ok = add_elapsed(pass, dial, clock, &dial->waiting.items[i]);
	}
	dial->waiting.count = 0;
	return ok && (!dial->briefs.list.count || settle_briefs(pass, dial, clock, previous));
}

static void count_step(struct resolution *resolution, struct dial *dial,
		       const struct strand *strand, struct clock_reading previous)
{
	uint64_t step = dial->watch.last.value - previous.value;

	resolution->readings++;
	if (step && dial->pauses == strand->pauses) {
		resolution->steps++;
		resolution->sum += (double)step;
		resolution->longest = MAX(resolution->longest, step);
	}
	dial->pauses = strand->pauses;
}

/* `is_own` is false if another thread has counted the reading. */
static bool read_clocks(struct pass *pass, bool is_own, struct strand *strand,
			const struct tcs_event *event)
{
	struct timed_thread *thread = strand->data;

	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++) {
		struct dial *dial = &thread->dials[clock];
		struct clock_reading previous = dial->watch.last;

		if (clock == CLOCK_CYCLES ? !tcsi_stopwatch_read_cycles(&dial->watch, strand, event)
					  : !tcsi_stopwatch_read_time(&dial->watch, strand, event))
			continue;
		if (is_own)
			count_step(
				&pass->latency->resolutions[measure_of_clock(&dial->watch, clock)],
				dial, strand, previous);
		if (!settle(pass, thread, clock, previous))
			return false;
	}
	return true;
}

static bool on_event(void *data, struct strand *strand, const struct tcs_event *event)
{
	struct pass *pass = data;

	return read_clocks(pass, true, strand, event) &&
	       tcsi_periods_take(&pass->periods, strand, event);
}

static bool on_reading(void *data, struct strand *strand, const struct tcs_event *event)
{
	return read_clocks(data, false, strand, event);
}

static const struct known_routine *know(struct pass *pass, const struct routine *routine)
{
	struct known_routine *known;
	const char *serves;

	while (pass->routines.count <= routine->number)
		if (!ARRAY_PUSH(&pass->routines, (struct known_routine){ 0 }))
			return NULL;
	known = &pass->routines.items[routine->number];
	if (known->row)
		return known;
	known->row = tcsi_latency_row_of(pass->latency, routine);
	known->row_number = known->row ? known->row->number : 0;
	serves = routine->function ? tcsi_system_call_of_function(routine->name) : NULL;
	if (serves)
		known->serves = tcsi_latency_system_call(pass->latency, serves);
	return known->row && (!serves || known->serves) ? known : NULL;
}

static bool has_row(const struct call_span *span)
{
	return span->kind != TCS_FRAME_INLINED && span->kind != TCS_FRAME_UNTRACED &&
	       span->entry != ENTRY_SIDEWAYS;
}

/* The system call that the innermost call is in, if a callee may still name it; or NULL. */
static struct call *unnamed_system_call(const struct timed_thread *thread)
{
	size_t unnamed = thread->calls.items[thread->calls.count - 1].unnamed;

	return unnamed && thread->calls.items[unnamed - 1].unnamed
		       ? &thread->calls.items[unnamed - 1]
		       : NULL;
}

static void name_system_call(const struct timed_thread *thread, struct latency_row *row)
{
	struct call *call = unnamed_system_call(thread);

	if (!call)
		return;
	call->row = row;
	call->unnamed = 0;
}

static bool on_enter(void *data, struct strand *strand, const struct call_span *span)
{
	struct timed_thread *thread = strand->data;
	struct pass *pass = data;
	const struct known_routine *known = know(pass, span->routine);
	size_t count = thread->calls.count;
	struct call *calls, *call;

	if (!known || !ARRAY_RESERVE(&thread->calls, 1))
		return false;
	calls = thread->calls.items;
	call = &calls[thread->calls.count++];
	pass->inlined |= span->scope && strand->depth == 1;
	call->row = has_row(span) ? known->row : NULL;
	call->holes = strand->holes;
	call->interrupts = strand->interrupts;
	if (span->kind == TCS_FRAME_SYSTEM_CALL)
		call->unnamed = count + 1;
	else
		call->unnamed = count && span->routine->function ? calls[count - 1].unnamed : 0;
	if (known->serves)
		name_system_call(thread, known->serves);
	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++)
		stopwatch_mark(&thread->dials[clock].watch, strand, strand->late,
			       &call->entry[clock]);
	return span->kind != TCS_FRAME_INTERRUPT || !span_was_called(span) ||
	       tcsi_periods_enter(&pass->periods, strand, known->row);
}

/* For a clock that has been read. */
static bool time_call(struct pass *pass, struct dial *dial, unsigned clock,
		      const struct strand *strand, const struct call *call,
		      const struct instance *instance)
{
	struct waiting *ended;

	if (!call->entry[clock].settled)
		return briefs_reserve(&dial->briefs, pass->latency, &pass->counters, 1) &&
		       ARRAY_PUSH(&dial->briefs.list, (struct brief){ call->row->number, 1 });
	if (!ARRAY_RESERVE(&dial->waiting, 1))
		return false;
	/* It is written in place, since copying what has just been written member by member is
	 * slow. */
	ended = &dial->waiting.items[dial->waiting.count];
	ended->row = call->row;
	ended->entry = call->entry[clock];
	ended->instance = *instance;
	stopwatch_mark(&dial->watch, strand, strand->late, &ended->exit);
	if (ended->exit.settled)
		return add_elapsed(pass, dial, clock, ended);
	dial->waiting.count++;
	return true;
}

static bool log_call(struct pass *pass, struct strand *strand, const struct call *call,
		     const struct timed_call *timed)
{
	struct timed_thread *thread = strand->data;
	const struct stopwatch *watches[] = { &thread->dials[0].watch, &thread->dials[1].watch };

	return !tcsi_filter_takes(&pass->objects, call->row->public.image, 1) ||
	       tcsi_call_log_add(&pass->latency->log, &thread->logged, watches, strand, timed,
				 call->entry);
}

static bool on_leave(void *data, struct strand *strand, const struct call_span *span,
		     enum frame_exit how)
{
	struct timed_thread *thread = strand->data;
	const struct call *call = &thread->calls.items[--thread->calls.count];
	struct instance instance = { span_positions(strand, span), strand->context->tid,
				     strand->thread->task };
	uint64_t instructions = span_instructions(strand, span);
	struct latency_row *row = call->row;
	struct pass *pass = data;

	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++)
		thread->dials[clock].settled =
			MIN(thread->dials[clock].settled, thread->calls.count);
	if (!row)
		return true;
	row->is_subject |= span->wanted || !pass->function;
	if (!span_was_called(span) || how == EXIT_UNSEEN) {
		row->public.left_out++;
		return true;
	}
	row->public.calls++;
	row->public.interrupted += call->interrupts != strand->interrupts;
	row->public.incomplete += call->holes != strand->holes;
	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++) {
		struct dial *dial = &thread->dials[clock];

		if (dial->watch.last.breaks &&
		    !time_call(pass, dial, clock, strand, call, &instance))
			return false;
	}
	if (log_is_kept(&pass->latency->log) && row->is_subject &&
	    !log_call(pass, strand, call,
		      &(struct timed_call){ row, instance, .instructions = instructions }))
		return false;
	return tcsi_latency_add(pass->latency, row, TCS_MEASURE_INSTRUCTIONS,
				(struct bounds){ instructions, instructions }, 1, &instance);
}

static bool add_repeats(const struct pass *pass, const struct repeats *repeats)
{
	uint64_t instructions = (uint32_t)repeats->key;
	struct latency_row *row;

	if (!repeats->calls)
		return true;
	row = pass->routines.items[repeats->key >> 32].row;
	row->public.calls += repeats->calls;
	return tcsi_latency_add(pass->latency, row, TCS_MEASURE_INSTRUCTIONS,
				(struct bounds){ instructions, instructions }, repeats->calls,
				NULL);
}

static NEVER_INLINE bool add_matched(struct pass *pass, const struct strand *strand,
				     const struct matched_calls *run, size_t index)
{
	const struct known_routine *known = know(pass, matched_callee(run, index));
	struct instance instance = { matched_positions(strand, run, index), strand->context->tid,
				     strand->thread->task };
	uint64_t instructions = matched_instructions(run, index);

	if (!known)
		return false;
	known->row->is_subject = true;
	known->row->public.calls++;
	return tcsi_latency_add(pass->latency, known->row, TCS_MEASURE_INSTRUCTIONS,
				(struct bounds){ instructions, instructions }, 1, &instance);
}

static bool list_briefs(struct pass *pass, struct brief_calls *briefs,
			const struct matched_calls *run)
{
	const struct known_routine *routines = pass->routines.items;
	const struct matched_call *calls = run->calls;
	size_t count = run->count;

	if (!briefs_reserve(briefs, pass->latency, &pass->counters, count))
		return false;
	for (size_t i = 0, first = briefs->list.count; i < count; i++)
		briefs->list.items[first + i] =
			(struct brief){ routines[calls[i].callee].row_number, 1 };
	briefs->list.count += count;
	return true;
}

/* No clock is read among them, and the caller has run since the last reading. */
static bool on_calls(void *data, struct strand *strand, const struct matched_calls *matched)
{
	struct timed_thread *thread = strand->data;
	const struct matched_calls run = *matched;
	struct pass *pass = data;
	struct repeats *all = pass->repeats;
	bool ok = true;

	for (size_t i = 0; i < run.count; i++) {
		uint64_t key = (uint64_t)run.calls[i].callee << 32 | matched_instructions(&run, i);
		struct repeats *repeats =
			&all[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - REPEAT_BITS)];

		if (!UNLIKELY(repeats->key != key))
			repeats->calls++;
		else if (add_repeats(pass, repeats) && add_matched(pass, strand, matched, i))
			*repeats = (struct repeats){ key, 0 };
		else
			return false;
	}
	for (size_t i = 0; i < run.count && unnamed_system_call(thread); i++)
		if (pass->routines.items[run.calls[i].callee].serves)
			name_system_call(thread, pass->routines.items[run.calls[i].callee].serves);
	for (unsigned clock = 0; ok && clock < CLOCK_COUNT; clock++)
		ok = !thread->dials[clock].watch.last.breaks ||
		     list_briefs(pass, &thread->dials[clock].briefs, matched);
	return ok;
}

static void on_forget(void *data, struct strand *strand)
{
	struct timed_thread *thread = strand->data;
	struct pass *pass = data;

	pass->latency->instructions += strand->instructions;
	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++) {
		struct dial *dial = &thread->dials[clock];
		struct clock_reading previous = dial->watch.last;

		pass->latency->knows_blocked |= dial->watch.knows_blocked;
		pass->latency->knows_preempted |= dial->watch.knows_preempted;
		tcsi_stopwatch_stop(&dial->watch);
		pass->out_of_memory |= !settle(pass, thread, clock, previous);
		free(dial->waiting.items);
		free(dial->briefs.list.items);
	}
	free(thread->calls.items);
	free(thread->logged.list.items);
}

struct tcs_error *tcsi_latency_new(struct tcs_decoder *decoder,
				   const struct latency_settings *settings,
				   struct tcs_latency **result)
{
	struct pass pass = { .latency = tcsi_latency_empty(),
			     .function = settings->function,
			     .objects.names = settings->objects,
			     .periods.lacks_threads =
				     selects_by_thread(tcsi_pass_trace(decoder)->selection) };
	struct span_observer observer = {
		.data = &pass,
		.data_size = sizeof(struct timed_thread),
		.function = settings->function,
		.max_depth = settings->max_depth,
		.inlines = settings->inlines && settings->function,
		.enter = on_enter,
		.leave = on_leave,
		.calls = log_is_kept(&settings->log) ? NULL : on_calls,
		.event = on_event,
		.reading = on_reading,
		.forget = on_forget,
	};
	struct tcs_error *error;

	*result = NULL;
	if (!pass.latency)
		return tcsi_error_memory();
	pass.repeats = calloc((size_t)1 << REPEAT_BITS, sizeof(*pass.repeats));
	pass.latency->log = settings->log;
	pass.periods.latency = pass.latency;
	error = pass.repeats ? tcsi_spans_follow(decoder, &observer) : tcsi_error_memory();
	for (size_t i = 0; pass.repeats && !error && i < (size_t)1 << REPEAT_BITS; i++)
		pass.out_of_memory |= !add_repeats(&pass, &pass.repeats[i]);
	free(pass.repeats);
	free(pass.counters.items);
	pass.out_of_memory |= pass.objects.failed;
	tcsi_table_clear(&pass.objects.images);
	free(pass.routines.items);
	tcsi_periods_clear(&pass.periods);
	if (!error && (pass.out_of_memory || !tcsi_latency_finish(pass.latency)))
		error = tcsi_error_memory();
	if (error) {
		tcs_latency_free(pass.latency);
		return error;
	}
	if (pass.inlined)
		tcsi_note(tcsi_pass_notes(decoder),
			  "where the function was inlined it has no calls to "
			  "measure; those made from there are counted");
	*result = pass.latency;
	return NULL;
}

struct tcs_error *tcs_latency_new(struct tcs_decoder *decoder, const char *function,
				  struct tcs_latency **result)
{
	return tcsi_latency_new(decoder, &(struct latency_settings){ function, .inlines = true },
				result);
}
