// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/spans.h"

#include <stdlib.h>

#include "analysis/stacks/scope_pieces.h"
#include "analysis/stacks/seats.h"
#include "flow/clock.h"
#include "pass/pass.h"
#include "util/error.h"
#include "util/hints.h"
#include "util/table.h"

struct follower {
	struct span_observer observer;
	struct wanted wanted;
	uint64_t position;
	struct table seats;
	const struct tcs_context *context; /* of the last event that showed a thread running */
	struct seat *seat; /* where that was */
	const struct strand *running;
	bool stopped;
	struct scope_pieces scopes;
};

bool tcsi_context_blocked(const struct tcs_context *context, uint64_t ticks, struct time_away *away)
{
	const struct source *source = (const struct source *)context->source;
	uint64_t time;

	return tcsi_clock_recorded(source, ticks, &time) &&
	       tcsi_recording_blocked(source->index->buffer->recording, context->tid, time, away);
}

/* NULL when memory runs out. */
static NEVER_INLINE struct strand *strand_of(const struct follower *follower, struct thread *thread)
{
	struct strand *strand = thread->data;

	if (!strand) {
		strand = thread->data = calloc(1, sizeof(*strand) + follower->observer.data_size);
		if (!strand)
			return NULL;
		strand->thread = thread;
		strand->context = thread->context;
		strand->data = strand + 1;
	}
	strand->position = follower->position;
	return strand;
}

static NEVER_INLINE bool take_seat(struct follower *follower, struct strand *strand,
				   const struct tcs_context *context)
{
	if (context == follower->context && strand == follower->running)
		return true;
	follower->seat = tcsi_table_get(&follower->seats, &context->source);
	follower->context = follower->seat ? context : NULL;
	follower->running = strand;
	return follower->seat &&
	       tcsi_seat_take(follower->seat, strand, context, &follower->observer);
}

static void count_hole(struct strand *strand)
{
	strand->holes += strand->in_hole;
	strand->in_hole = false;
}

static bool end_pause(const struct follower *follower, struct strand *strand)
{
	const struct span_observer *observer = &follower->observer;

	if (!strand->paused)
		return true;
	count_hole(strand);
	strand->paused = strand->late = false;
	return !observer->resume || observer->resume(observer->data, strand);
}

static struct call_span *top_span(const struct strand *strand)
{
	return &strand->spans.items[strand->spans.count - 1];
}

/* It is written in place, since copying what has just been written member by member is slow. */
static ALWAYS_INLINE bool open_span(struct follower *follower, struct strand *strand,
				    const struct routine *routine, const struct inline_scope *scope,
				    enum frame_entry entry)
{
	const struct span_observer *observer = &follower->observer;
	struct call_span *span;

	if (!ARRAY_RESERVE(&strand->spans, 1))
		return false;
	span = &strand->spans.items[strand->spans.count++];
	span->name = scope ? scope->name : routine->name;
	span->kind = scope ? TCS_FRAME_INLINED : routine->kind;
	span->routine = routine;
	span->scope = scope;
	span->entry = entry;
	span->from = strand->position;
	span->work = strand->instructions - strand->interrupted;
	span->wanted = observer->function &&
		       (scope ? tcsi_is_wanted(&follower->wanted, scope->name, NULL, NULL)
			      : routine_is_wanted(routine, &follower->wanted));
	if (strand->spans.count > 1 && span[-1].level && !kind_is_asynchronous(span->kind))
		span->level = span[-1].level + 1;
	else
		span->level = span->wanted || !observer->function;
	span->kept = span->level && (!observer->max_depth || span->level <= observer->max_depth);
	if (entry == ENTRY_GROWN && strand->left.kept) {
		span->from = strand->left.from;
		span->work = strand->left.work;
	} else if (entry == ENTRY_GROWN) {
		span->entry = ENTRY_UNSEEN;
	}
	if (!span->kept)
		return true;
	strand->depth++;
	return observer->enter(observer->data, strand, span);
}

static ALWAYS_INLINE bool close_span(const struct follower *follower, struct strand *strand,
				     enum frame_exit how)
{
	const struct span_observer *observer = &follower->observer;
	const struct call_span *span = &strand->spans.items[--strand->spans.count];
	bool ok;

	if (!strand->spans.count)
		strand->left = *span;
	ok = !span->kept || observer->leave(observer->data, strand, span, how);
	strand->depth -= span->kept;
	if (kind_is_asynchronous(span->kind))
		strand->interrupted += span_instructions(strand, span);
	return ok;
}

/* Entries and exits may be the first that is heard of a thread on another CPU. */
static inline struct strand *running_strand(struct follower *follower, struct thread *thread)
{
	struct strand *strand = thread->data;

	if (strand && strand == follower->running && thread->context == follower->context) {
		strand->position = follower->position;
		return strand;
	}
	strand = strand_of(follower, thread);
	return strand && take_seat(follower, strand, thread->context) ? strand : NULL;
}

static bool on_enter(void *data, struct thread *thread)
{
	struct strand *strand = running_strand(data, thread);
	struct stack_frame *frame = thread_top(thread);
	enum tcs_frame_kind kind = frame->routine->kind;

	if (!strand)
		return false;
	frame->watched = true;
	strand->interrupts += kind_is_asynchronous(kind);
	if (kind == TCS_FRAME_SYSTEM_CALL || kind == TCS_FRAME_FAULT ||
	    kind == TCS_FRAME_INTERRUPT) {
		if (!end_pause(data, strand))
			return false;
		strand->waypoints++;
		strand->returned = false;
	} else if (kind == TCS_FRAME_UNTRACED) {
		strand->holes++;
	} else if (strand->paused) {
		strand->late = true;
		count_hole(strand);
	}
	return open_span(data, strand, frame->routine, NULL, frame->entry);
}

static bool on_leave(void *data, struct thread *thread, enum frame_exit how)
{
	struct strand *strand =
		how == EXIT_UNSEEN ? strand_of(data, thread) : running_strand(data, thread);

	if (!strand)
		return false;
	if (strand->paused && how != EXIT_UNSEEN &&
	    (!strand->returned || thread_top(thread)->routine->kind == TCS_FRAME_UNTRACED)) {
		strand->late = true;
		count_hole(strand);
	}
	if (thread_top(thread)->marks & MARK_AMBIGUOUS)
		how = EXIT_UNSEEN;
	while (top_span(strand)->scope)
		if (!close_span(data, strand, how))
			return false;
	return close_span(data, strand, how);
}

static bool lies_in(const struct inline_scope *scope, const struct inline_scope *outer)
{
	while (scope && scope != outer)
		scope = scope->outer;
	return scope == outer;
}

static bool move_to_scope(struct follower *follower, struct strand *strand,
			  const struct inline_scope *scope)
{
	const struct call_span *top;

	while (!lies_in(scope, top_span(strand)->scope))
		if (!close_span(follower, strand, EXIT_RETURNED))
			return false;
	while ((top = top_span(strand))->scope != scope) {
		const struct inline_scope *next = scope;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): lies_in() held */
		while (next->outer != top->scope)
			next = next->outer;
		if (!open_span(follower, strand, top->routine, next, ENTRY_CALL))
			return false;
	}
	return true;
}

static void advance(struct strand *strand, uint32_t instructions)
{
	strand->instructions += instructions;
	strand->end = strand->position += instructions;
}

static NEVER_INLINE bool run_inlined(struct follower *follower, struct strand *strand,
				     const struct frame_run *run)
{
	const struct cut_run *cut = scope_pieces_of(&follower->scopes, strand->context, run);

	for (uint32_t i = 0; cut && i < cut->count; i++) {
		const struct scope_piece *piece = &follower->scopes.pieces.items[cut->first + i];

		if (piece->scope != top_span(strand)->scope &&
		    !move_to_scope(follower, strand, piece->scope))
			return false;
		advance(strand, piece->instructions);
	}
	return cut;
}

static bool range_returns(const struct tcs_range *range)
{
	return range->flags & TCS_RANGE_TAKEN &&
	       (range->branch == TCS_BRANCH_RETURN || range->branch == TCS_BRANCH_EXCEPTION_RETURN);
}

static bool on_run(void *data, struct thread *thread, const struct frame_run *run)
{
	struct follower *follower = data;
	struct strand *strand = running_strand(follower, thread);
	const struct tcs_range *range = &run->range;
	bool inlines = thread_top(thread)->routine->has_inlines;

	if (!strand || !end_pause(follower, strand))
		return false;
	if (!inlines)
		advance(strand, range->count);
	else if (!run_inlined(follower, strand, run))
		return false;
	strand->waypoints += run->range_count;
	strand->returned = range_returns(range);
	return true;
}

static bool on_calls(void *data, struct thread *thread, const struct matched_calls *run)
{
	struct follower *follower = data;
	const struct span_observer *observer = &follower->observer;
	struct strand *strand = running_strand(follower, thread);

	if (!strand || !observer->calls(observer->data, strand, run))
		return false;
	advance(strand, point_instructions(run->to - run->from));
	strand->waypoints += point_ranges(run->to - run->from);
	strand->returned = range_returns(run->last);
	return true;
}

/* NULL if it has left: a source's events keep their last context until the next, which may come
 * much later. */
static struct seat *seat_of(const struct follower *follower, const struct strand *strand,
			    const struct tcs_context *context)
{
	struct seat *seat = context == follower->context
				    ? follower->seat
				    : tcsi_table_find(&follower->seats, &context->source);

	return seat && seat->strand == strand && strand->context->source == context->source ? seat
											    : NULL;
}

static bool on_event(void *data, struct thread *thread, const struct tcs_event *event)
{
	struct follower *follower = data;
	const struct span_observer *observer = &follower->observer;
	struct strand *strand = strand_of(follower, thread);
	bool gap = event->type == TCS_EVENT_GAP;
	bool missing = gap && event->gap.reason == TCS_GAP_MISSING_CODE;
	bool runs =
		missing || event->type == TCS_EVENT_CONTEXT || event->type == TCS_EVENT_EXCEPTION;
	struct seat *seat;

	if (!strand || (runs && !take_seat(follower, strand, event->context)))
		return false;
	seat = seat_of(follower, strand, event->context);
	if (!seat) {
		if (!gap || event->gap.reason == TCS_GAP_FILTERED)
			return true;
	} else if (gap || event->type == TCS_EVENT_TRIGGER) {
		/* A timestamp after a trigger is the trigger's. */
		pause_strand(strand);
		strand->in_hole |= missing;
	}
	return observer->event(observer->data, strand, event) &&
	       (!seat || tcsi_seat_read_clocks(seat, event, observer));
}

static bool on_stop(void *data)
{
	struct follower *follower = data;
	const struct span_observer *observer = &follower->observer;

	follower->stopped = observer->stop && observer->stop(observer->data);
	return follower->stopped;
}

static void on_forget(void *data, struct thread *thread)
{
	const struct span_observer *observer = &((struct follower *)data)->observer;
	struct strand *strand = thread->data;

	if (!strand)
		return;
	if (observer->forget)
		observer->forget(observer->data, strand);
	free(strand->spans.items);
	free(strand);
}

static struct tcs_error *on_finish(void *data, struct tcs_error *error)
{
	struct follower *follower = data;
	const struct span_observer *observer = &follower->observer;

	if (!error && !follower->stopped)
		error = tcsi_wanted_check(&follower->wanted);
	if (observer->finish)
		error = observer->finish(observer->data, error);
	for (size_t i = 0; i < follower->seats.count; i++)
		tcsi_seat_clear(table_entry(&follower->seats, i));
	tcsi_table_clear(&follower->seats);
	tcsi_wanted_clear(&follower->wanted);
	free(follower->scopes.pieces.items);
	free(follower);
	return error;
}

struct consumer tcsi_spans_consumer(struct tcs_decoder *decoder,
				    const struct span_observer *observer)
{
	struct follower *follower = observer->data ? calloc(1, sizeof(*follower)) : NULL;

	if (!follower) {
		if (observer->data && observer->finish)
			tcs_error_free(observer->finish(observer->data, tcsi_error_memory()));
		return (struct consumer){ 0 };
	}
	follower->observer = *observer;
	follower->wanted = wanted_of(observer->function, tcsi_pass_notes(decoder));
	follower->seats = TABLE_OF(struct seat, void *);
	return tcsi_stacks_consumer(
		decoder,
		&(struct stack_observer){
			.data = follower,
			.enter = on_enter,
			.leave = on_leave,
			.run = on_run,
			.calls = observer->calls && !observer->function && !observer->max_depth
					 ? on_calls
					 : NULL,
			.event = on_event,
			.stop = on_stop,
			.forget = on_forget,
			.finish = on_finish,
			.inlines = observer->inlines,
			.position = &follower->position,
		});
}

struct tcs_error *tcsi_spans_follow(struct tcs_decoder *decoder,
				    const struct span_observer *observer)
{
	return pass_run_one(decoder, tcsi_spans_consumer(decoder, observer));
}
