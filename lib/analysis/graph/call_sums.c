// SPDX-License-Identifier: BSD-3-Clause
/*
 * Each thread counts how often each frame is on its stack. Instructions go to the edge by which a
 * frame was entered first, so recursion counts once. An interrupt or a signal begins a new *level*,
 * which has counts of its own, since it is not charged to what it interrupted. All levels but the
 * first share their tables, so a handler's frames are taken out of the counts while it is
 * interrupted.
 */
#include "analysis/graph/call_sums.h"

#include <stdlib.h>

#include "analysis/graph/call_chains.h"
#include "analysis/graph/charges.h"
#include "analysis/graph/matched_sums.h"
#include "pass/pass.h"
#include "util/hints.h"

#define GUESS_BITS 15

static inline void begin_call(const struct thread_sums *sums, struct call *call, bool counts)
{
	call->calls += counts;
	presence_at(sums, call->presence)->depth++;
	for (uint32_t i = call->chain.count - 1; i--;)
		presence_at(sums, sums->links.items[call->chain.first + i].presence)->depth++;
}

static ALWAYS_INLINE void end_call(const struct thread_sums *sums, struct call *call,
				   uint64_t instructions)
{
	uint32_t inlined = call->chain.count - 1;

	call->chain.amount += instructions;
	presence_at(sums, call->presence)->depth--;
	charge(sums, call->edge, call->presence, instructions);
	for (uint32_t i = inlined; i--;) {
		const struct link *link = &sums->links.items[call->chain.first + i];

		presence_at(sums, link->presence)->depth--;
		charge(sums, link->edge, link->presence, instructions);
	}
}

/* The frames of a call have turned out to lie under all that ran since the stack was last lost. */
static void make_recursive(struct call_sums *collector, const struct thread_sums *sums,
			   const struct link *link, uint32_t count)
{
	collector->first_pass->keeps_sums_apart |= count && sums->lacks_earlier_edges;
	for (; count--; link++) {
		for (uint32_t i = presence_at(sums, link->presence)->edges; i;) {
			struct edge *edge = edge_at(sums, i - 1);

			edge->instructions =
				edge->losses == sums->losses ? edge->certain : edge->instructions;
			i = edge->next;
		}
	}
}

/* That of a root. */
static uint32_t outermost_level(const struct call_sums *collector)
{
	return collector->totals.wanted.text ? OUTSIDE : 0;
}

static void tag_frame(const struct call_sums *collector, struct stack_frame *frame,
		      const struct call *call, uint32_t index, uint32_t handlers)
{
	frame->tags[TAG_CALL] = index;
	frame->tags[TAG_LEVEL] = 2 * handlers + call->chain.ends_outside;
	frame->watched =
		frame->routine->has_inlines | (collector->keeps_ranges & !call->chain.ends_outside);
}

/* Counts the root that has returned, as called from `caller`. Either may be NULL, the result for
 * lack of memory. */
static const struct call *count_returned(struct call_sums *collector, struct thread *thread,
					 const struct stack_frame *caller)
{
	struct thread_sums *sums = thread->data;
	struct call *call = tcsi_sums_find_call(
		&collector->totals, thread, caller ? caller->routine : NULL, thread->grown_site,
		sums->roots.returned, caller ? table_level(caller) : outermost_level(collector));

	if (!call)
		return NULL;
	make_recursive(collector, sums, sums->links.items + call->chain.first,
		       call->chain.count - 1);
	begin_call(sums, call, sums->roots.was_called);
	end_call(sums, call, sums->roots.returned_instructions);
	sums->roots.returned = NULL;
	return call;
}

/* The old root has returned to the top frame. If that is within a wanted function, so was all
 * before. */
static bool grow(struct call_sums *collector, struct thread *thread)
{
	const struct stack_frame *top = thread_top(thread);
	const struct call *call = count_returned(collector, thread, top);
	const struct thread_sums *sums = thread->data;
	struct late_root *late;

	if (!call || !outermost_level(collector) ||
	    (table_level(top) & OUTSIDE && call->chain.count == 1))
		return call;
	late = tcsi_table_get(&collector->first_pass->late_roots,
			      &(struct late_root_key){ thread->number, sums->losses });
	if (late)
		late->root = MAX(late->root, sums->roots.count);
	return late;
}

static void lose_stack(const struct call_sums *collector, const struct thread *thread)
{
	struct thread_sums *sums = thread->data;
	const struct late_root *late =
		tcsi_table_find(&collector->first_pass->late_roots,
				&(struct late_root_key){ thread->number, ++sums->losses });

	sums->lacks_earlier_edges = false;
	sums->roots.wanted = late ? late->root : 0;
}

static bool enter_root(struct call_sums *collector, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	struct thread_sums *sums = thread->data;
	struct call *call;
	bool grows;

	if (!sums && !(sums = thread->data = tcsi_sums_for_thread(&collector->spare, thread)))
		return false;
	grows = sums->roots.returned && frame->entry == ENTRY_GROWN;
	if (sums->roots.returned && !grows && !count_returned(collector, thread, NULL))
		return false;
	if (!grows)
		lose_stack(collector, thread);
	call = tcsi_sums_find_call(
		&collector->totals, thread, NULL, 0, frame->routine,
		++sums->roots.count < sums->roots.wanted ? 0 : outermost_level(collector));
	if (!call)
		return false;
	tag_frame(collector, frame, call, (uint32_t)(call - call_at(sums, 0)), 0);
	make_recursive(collector, sums, sums->links.items + call->chain.first, grows);
	begin_call(sums, call, false);
	if (grows && !grow(collector, thread))
		return false;
	sums->roots.was_called = frame_was_called(frame);
	return tcsi_count_start(&collector->totals.frames, frame);
}

/* For the frames of the handler that the top frame interrupts, if it is one. */
static NEVER_INLINE void count_interrupted(const struct thread *thread, int32_t change)
{
	const struct thread_sums *sums = thread->data;
	const struct stack_frame *frame = thread_top(thread) - 1;

	for (uint32_t handlers = handlers_of(frame); handlers && handlers_of(frame) == handlers;
	     frame--) {
		const struct chain *chain = &call_at(sums, frame->tags[TAG_CALL])->chain;

		for (uint32_t i = chain->first; i < chain->first + chain->count; i++)
			presence_at(sums, sums->links.items[i].presence)->depth += (uint32_t)change;
	}
}

static uint32_t *guess_for(struct call_sums *collector, const struct stack_frame *frame)
{
	return &collector->guesses[(frame->site ^ (uintptr_t)frame->routine << 16) *
					   UINT64_C(0x9e3779b97f4a7c15) >>
				   (64 - GUESS_BITS)];
}

static NEVER_INLINE bool enter_slowly(struct call_sums *collector, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	bool root = kind_is_asynchronous(frame->routine->kind);
	struct call *call;

	if (thread->frames.count == 1)
		return enter_root(collector, thread);
	call = tcsi_sums_find_call(&collector->totals, thread, root ? NULL : frame[-1].routine,
				   frame->site, frame->routine,
				   root ? IN_HANDLER | outermost_level(collector)
					: table_level(frame - 1));
	if (!call)
		return false;
	if (root)
		count_interrupted(thread, -1);
	tag_frame(collector, frame, call, (uint32_t)(call - call_at(thread->data, 0)),
		  handlers_of(frame - 1) + root);
	*guess_for(collector, frame) = frame->tags[TAG_CALL];
	begin_call(thread->data, call, frame_was_called(frame));
	return true;
}

/* Interrupts and signals are stored without a caller, so they never match a guess. */
static bool enter(void *data, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	const struct thread_sums *sums = thread->data;
	struct call_sums *collector = data;
	uint32_t index = *guess_for(collector, frame);
	struct call_key key;
	struct call *call;

	if (UNLIKELY(thread->frames.count == 1 || index >= sums->calls.count))
		return enter_slowly(data, thread);
	call = call_at(sums, index);
	key = key_of_call(&collector->totals, frame[-1].routine, frame->site, frame->routine,
			  table_level(frame - 1));
	if (UNLIKELY(call->key.callee != key.callee || call->key.caller != key.caller ||
		     call->key.site != key.site || call->key.level != key.level))
		return enter_slowly(data, thread);
	tag_frame(collector, frame, call, index, handlers_of(frame - 1));
	begin_call(sums, call, frame_was_called(frame));
	return true;
}

static NEVER_INLINE bool leave_slowly(void *data, struct thread *thread, enum frame_exit how)
{
	const struct stack_frame *frame = thread_top(thread);
	uint64_t instructions = thread_work(thread) - frame->work;
	struct thread_sums *sums = thread->data;

	end_call(sums, call_at(sums, frame->tags[TAG_CALL]),
		 thread->frames.count > 1 ? instructions : 0);
	if (thread->frames.count > 1) {
		if (handlers_of(frame) != handlers_of(frame - 1))
			count_interrupted(thread, 1);
		return true;
	}
	sums->roots.returned = frame->routine;
	sums->roots.returned_instructions = instructions;
	return how == EXIT_RETURNED || count_returned(data, thread, NULL);
}

static bool leave(void *data, struct thread *thread, enum frame_exit how)
{
	const struct stack_frame *frame = thread_top(thread);
	const struct thread_sums *sums = thread->data;
	struct call *call = call_at(sums, frame->tags[TAG_CALL]);

	if (UNLIKELY(call->key.caller == NO_ROUTINE || call->chain.count != 1))
		return leave_slowly(data, thread, how);
	end_call(sums, call, thread_work(thread) - frame->work);
	return true;
}

static bool count_calls(void *data, struct thread *thread, const struct matched_calls *matched)
{
	struct call_sums *collector = data;

	return tcsi_sums_add_matched(&collector->totals, collector->known_calls, thread, matched);
}

static bool count_run(void *data, struct thread *thread, const struct frame_run *run)
{
	const struct stack_frame *top = thread_top(thread);
	struct call_sums *collector = data;

	if (top->routine->has_inlines) {
		struct inlined_run *entry = tcsi_sums_find_run(&collector->totals, thread,
							       top->routine, run, table_level(top));

		if (!entry)
			return false;
		charge_run(thread->data, entry, sums_position(thread));
		if (!entry->chain.count && table_level(top) & OUTSIDE)
			return true;
	}
	return !collector->keeps_ranges ||
	       tcsi_frame_ranges_count(&collector->ranges, &collector->totals, thread, run,
				       table_level(top) & OUTSIDE);
}

static void forget(void *data, struct thread *thread)
{
	struct thread_sums *sums = thread->data;
	struct call_sums *collector = data;

	if (!sums)
		return;
	/* Frames are left over only if the pass has failed, and an entry may be half made. */
	collector->failed |=
		thread->frames.count || collector->failed ||
		(sums->roots.returned && !count_returned(collector, thread, NULL)) ||
		!tcsi_call_totals_add(&collector->totals, sums) ||
		!tcsi_frame_ranges_end_thread(&collector->ranges, &collector->totals, thread);
	tcsi_sums_free_thread(sums);
}

struct consumer tcsi_call_sums_consumer(struct call_sums *collector, struct tcs_decoder *decoder,
					const char *function, unsigned flags,
					struct first_pass *first_pass)
{
	bool has_ranges = flags & CALL_GRAPH_RANGES;

	*collector =
		(struct call_sums){ .keeps_ranges = has_ranges,
				    .first_pass = first_pass,
				    .guesses = calloc((size_t)1 << GUESS_BITS, sizeof(uint32_t)),
				    .known_calls = tcsi_known_calls_new() };
	/* With a function, late roots are keyed by each thread's own count of losses. A stream
	 * allows no second pass. */
	if (!function && !first_pass->keeps_sums_apart && !tcsi_pass_capture(decoder)->is_live)
		collector->spare.reuse = flags & CALL_SUMS_REUSED ? REUSE_OF_ANY : REUSE_OF_EXITED;
	tcsi_call_totals_init(&collector->totals, wanted_of(function, tcsi_pass_notes(decoder)),
			      flags & CALL_SUMS_PLACES);
	tcsi_frame_ranges_init(&collector->ranges, !(flags & CALL_SUMS_PLACES));
	return tcsi_stacks_consumer(
		decoder,
		&(struct stack_observer){
			.data = collector->guesses && collector->known_calls ? collector : NULL,
			.enter = enter,
			.leave = leave,
			.run = count_run,
			.calls = function || has_ranges ? NULL : count_calls,
			.matches_inlined = true,
			.ignores_time = true,
			.forget = forget,
			.inlines = !(flags & TCS_CALL_GRAPH_NO_INLINE) });
}

void tcsi_call_sums_clear(struct call_sums *collector)
{
	free(collector->guesses);
	free(collector->spare.threads.items);
	free(collector->known_calls);
	tcsi_call_totals_clear(&collector->totals);
	tcsi_frame_ranges_clear(&collector->ranges);
}
