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
#include "analysis/stacks/matched_calls.h"
#include "util/error.h"
#include "util/hints.h"

#define GUESS_BITS 15
#define KNOWN_BITS 16

enum {
	TAG_CALL,
	TAG_LEVEL
};

/* What a matched call with some site and callee counts in. */
struct known_call {
	uint64_t key;
	uint32_t owner; /* for a thread and a level; never 0 */
	uint32_t target; /* an index into the edges; or with one of the bits below, the calls or
			    runs */
};

#define TARGET_CALL (1U << 31) /* from inlined code */
#define TARGET_RUN (1U << 30)

struct collector {
	struct tcs_call_graph *graph;
	struct call_totals totals;
	bool failed;
	/* The index of the last call with a site and callee. A wrong guess costs a look-up. */
	uint32_t *guesses;
	struct known_call *known_calls; /* by a hash */
};

static inline void charge(const struct thread_sums *sums, uint32_t index, uint32_t presence,
			  uint64_t instructions)
{
	struct edge *edge = edge_at(sums, index);

	if (edge->losses != sums->losses) {
		edge->losses = sums->losses;
		edge->certain = edge->instructions;
	}
	edge->instructions += instructions & -(uint64_t)!presence_at(sums, presence)->depth;
}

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
static void make_recursive(const struct thread_sums *sums, const struct link *link, uint32_t count)
{
	for (; count--; link++) {
		for (uint32_t i = presence_at(sums, link->presence)->edges; i;) {
			struct edge *edge = edge_at(sums, i - 1);

			edge->instructions =
				edge->losses == sums->losses ? edge->certain : edge->instructions;
			i = edge->next;
		}
	}
}

/* Counts the root that has returned, as called from `caller`, which may be NULL. */
static bool count_returned(struct collector *collector, struct thread *thread,
			   const struct routine *caller)
{
	struct thread_sums *sums = thread->data;
	struct call *call = tcsi_sums_find_call(&collector->totals, thread, caller,
						thread->grown_site, sums->returned, 0);

	if (!call)
		return false;
	make_recursive(sums, sums->links.items + call->chain.first, call->chain.count - 1);
	begin_call(sums, call, sums->root_was_called);
	end_call(sums, call, sums->returned_instructions);
	sums->returned = NULL;
	return true;
}

static bool enter_root(struct collector *collector, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	struct thread_sums *sums = thread->data;
	struct call *call;
	bool grows;

	if (!sums) {
		sums = thread->data = malloc(sizeof(*sums));
		if (!sums)
			return false;
		*sums = (struct thread_sums){ .presences = TABLE_OF(struct presence,
								    struct presence_key),
					      .edges = TABLE_OF(struct edge, struct edge_key),
					      .calls = TABLE_OF(struct call, struct call_key),
					      .runs = TABLE_OF(struct run, struct run_key) };
	}
	grows = sums->returned && frame->entry == ENTRY_GROWN;
	if (sums->returned && !grows && !count_returned(collector, thread, NULL))
		return false;
	sums->losses += !grows;
	call = tcsi_sums_find_call(&collector->totals, thread, NULL, 0, frame->routine, 0);
	if (!call)
		return false;
	frame->tags[TAG_CALL] = (uint32_t)(call - call_at(sums, 0));
	frame->tags[TAG_LEVEL] = 0;
	make_recursive(sums, sums->links.items + call->chain.first, grows);
	begin_call(sums, call, false);
	if (grows && !count_returned(collector, thread, frame->routine))
		return false;
	sums->root_was_called = frame_was_called(frame);
	return tcsi_count_start(&collector->totals.frames, frame);
}

static uint32_t table_level(const struct stack_frame *frame)
{
	return frame->tags[TAG_LEVEL] != 0;
}

/* For the frames of the handler that the top frame interrupts, if it is one. */
static NEVER_INLINE void count_interrupted(const struct thread *thread, int32_t change)
{
	const struct thread_sums *sums = thread->data;
	const struct stack_frame *frame = thread_top(thread) - 1;

	for (uint32_t level = frame->tags[TAG_LEVEL]; level && frame->tags[TAG_LEVEL] == level;
	     frame--) {
		const struct chain *chain = &call_at(sums, frame->tags[TAG_CALL])->chain;

		for (uint32_t i = chain->first; i < chain->first + chain->count; i++)
			presence_at(sums, sums->links.items[i].presence)->depth += (uint32_t)change;
	}
}

static uint32_t *guess_for(struct collector *collector, const struct stack_frame *frame)
{
	return &collector->guesses[(frame->site ^ (uintptr_t)frame->routine << 16) *
					   UINT64_C(0x9e3779b97f4a7c15) >>
				   (64 - GUESS_BITS)];
}

static NEVER_INLINE bool enter_slowly(void *data, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	bool root = kind_is_asynchronous(frame->routine->kind);
	struct call *call;

	if (thread->frames.count == 1)
		return enter_root(data, thread);
	frame->tags[TAG_LEVEL] = frame[-1].tags[TAG_LEVEL] + root;
	call = tcsi_sums_find_call(&((struct collector *)data)->totals, thread,
				   root ? NULL : frame[-1].routine, frame->site, frame->routine,
				   table_level(frame));
	if (!call)
		return false;
	if (root)
		count_interrupted(thread, -1);
	*guess_for(data, frame) = frame->tags[TAG_CALL] =
		(uint32_t)(call - call_at(thread->data, 0));
	begin_call(thread->data, call, frame_was_called(frame));
	return true;
}

/* Interrupts and signals are stored without a caller, so they never match a guess. */
static bool enter(void *data, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	const struct thread_sums *sums = thread->data;
	uint32_t index = *guess_for(data, frame);
	struct call_key key;
	struct call *call;

	frame->watched = frame->routine->has_inlines;
	if (UNLIKELY(thread->frames.count == 1 || index >= sums->calls.count))
		return enter_slowly(data, thread);
	call = call_at(sums, index);
	key = key_of_call(frame[-1].routine, frame->site, frame->routine, table_level(frame - 1));
	if (UNLIKELY(call->key.callee != key.callee || call->key.caller != key.caller ||
		     call->key.site != key.site || call->key.level != key.level))
		return enter_slowly(data, thread);
	frame->tags[TAG_CALL] = index;
	frame->tags[TAG_LEVEL] = frame[-1].tags[TAG_LEVEL];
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
		if (frame->tags[TAG_LEVEL] != frame[-1].tags[TAG_LEVEL])
			count_interrupted(thread, 1);
		return true;
	}
	sums->returned = frame->routine;
	sums->returned_instructions = instructions;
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

static uint64_t key_of_matched(const struct matched_call *call)
{
	return (uint64_t)call->callee << 32 | call->site;
}

/* These two return NO_EDGE when memory runs out. */
static NEVER_INLINE uint32_t target_of_segment(struct call_totals *totals,
					       const struct thread *thread,
					       const struct inlined_segment *segment)
{
	struct frame_run ran = { .range.mapping = segment->key.mapping,
				 .ranges = segment->key.ranges,
				 .range_count = (uint32_t)segment->key.range_count };
	const struct run *run = tcsi_sums_find_run(totals, thread, segment->routine, &ran,
						   table_level(thread_top(thread)));

	return run ? TARGET_RUN | (uint32_t)(run - run_at(thread->data, 0)) : NO_EDGE;
}

static NEVER_INLINE uint32_t target_of_call(struct call_totals *totals, const struct thread *thread,
					    const struct matched_calls *run, size_t index)
{
	const struct routine *caller = matched_caller(run, index),
			     *callee = matched_callee(run, index);
	uint32_t level = table_level(thread_top(thread));
	const struct call *call;

	if (!caller->has_inlines)
		return tcsi_sums_find_edge(totals, thread->data, caller, callee, level);
	call = tcsi_sums_find_call(totals, thread, caller, matched_site(run, index), callee, level);
	if (!call)
		return NO_EDGE;
	return call->chain.count == 1 ? call->edge
				      : TARGET_CALL | (uint32_t)(call - call_at(thread->data, 0));
}

static bool find_targets(struct collector *collector, const struct thread *thread,
			 const struct matched_calls *run, size_t count, uint32_t *targets)
{
	uint32_t owner = 2 * thread->number + table_level(thread_top(thread)) + 1;
	const struct matched_call *calls = run->calls;
	struct known_call *all_known = collector->known_calls;

	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_of_matched(&calls[i]);
		struct known_call *known =
			&all_known[(key + owner) * UINT64_C(0x9e3779b97f4a7c15) >>
				   (64 - KNOWN_BITS)];

		if (UNLIKELY(known->key != key || known->owner != owner)) {
			uint32_t target =
				matched_is_segment(&calls[i])
					? target_of_segment(&collector->totals, thread,
							    matched_segment(run, i))
					: target_of_call(&collector->totals, thread, run, i);

			if (target == NO_EDGE)
				return false;
			*known = (struct known_call){ key, owner, target };
		}
		targets[i] = known->target;
	}
	return true;
}

/* A call that lies inside another of its function ends no later than that. */
static ALWAYS_INLINE void charge_matched(const struct thread_sums *sums, uint32_t edge,
					 uint32_t presence, uint64_t from, uint64_t instructions)
{
	uint64_t left = presence_at(sums, presence)->left;

	presence_at(sums, presence)->left = MAX(left, from + instructions);
	charge(sums, edge, presence, instructions & -(uint64_t)(from >= left));
}

/* `from` is the thread's instructions before it. */
static ALWAYS_INLINE void charge_run(const struct thread_sums *sums, struct run *run, uint64_t from)
{
	run->chain.amount++;
	for (uint32_t i = 0, count = run->chain.count; i < count; i++) {
		const struct link *link = &sums->links.items[run->chain.first + i];

		charge(sums, link->edge, link->presence,
		       link->instructions &
			       -(uint64_t)(from >= presence_at(sums, link->presence)->left));
	}
}

static ALWAYS_INLINE void charge_inlined_call(const struct thread_sums *sums, struct call *call,
					      uint64_t from, uint64_t instructions)
{
	const struct link *link = &sums->links.items[call->chain.first];

	call->calls++;
	call->chain.amount += instructions;
	for (uint32_t left = call->chain.count; left--; link++)
		charge_matched(sums, link->edge, link->presence, from, instructions);
}

/* The targets are found first, since no store holds up the cache misses of that loop. */
static bool count_calls(void *data, struct thread *thread, const struct matched_calls *matched)
{
	const struct matched_calls run = *matched;
	uint64_t origin = thread->instructions - point_instructions(run.from);
	const struct thread_sums *sums = thread->data;
	uint32_t targets[MOST_MATCHED];
	size_t count = matched->count;

	if (!find_targets(data, thread, matched, count, targets))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t from = origin + point_instructions(run.calls[i].entry);
		uint32_t target = targets[i];

		if (!UNLIKELY(target >= TARGET_RUN)) {
			struct edge *edge = edge_at(sums, target);
			uint64_t instructions = matched_instructions(&run, i);

			edge->calls++;
			edge->matched_instructions += instructions;
			charge_matched(sums, target, edge->key.callee, from, instructions);
		} else if (target >= TARGET_CALL) {
			charge_inlined_call(sums, call_at(sums, target - TARGET_CALL), from,
					    matched_instructions(&run, i));
		} else {
			charge_run(sums, run_at(sums, target - TARGET_RUN), from);
		}
	}
	return true;
}

static bool count_run(void *data, struct thread *thread, const struct frame_run *run)
{
	const struct stack_frame *top = thread_top(thread);
	struct run *entry = tcsi_sums_find_run(&((struct collector *)data)->totals, thread,
					       top->routine, run, table_level(top));

	if (entry)
		charge_run(thread->data, entry, thread->instructions);
	return entry;
}

static void forget(void *data, struct thread *thread)
{
	struct thread_sums *sums = thread->data;
	struct collector *collector = data;

	if (!sums)
		return;
	/* Frames are left over only if the pass has failed, and an entry may be half made. */
	collector->failed |= thread->frames.count || collector->failed ||
			     (sums->returned && !count_returned(collector, thread, NULL)) ||
			     !tcsi_call_totals_add(&collector->totals, sums);
	tcsi_table_clear(&sums->presences);
	tcsi_table_clear(&sums->edges);
	tcsi_table_clear(&sums->calls);
	tcsi_table_clear(&sums->runs);
	free(sums->links.items);
	free(sums);
}

struct tcs_error *tcsi_call_sums_new(struct tcs_decoder *decoder, bool inlines,
				     struct tcs_call_graph **result)
{
	struct collector collector = { .graph = calloc(1, sizeof(*collector.graph)),
				       .guesses = calloc((size_t)1 << GUESS_BITS, sizeof(uint32_t)),
				       .known_calls = calloc((size_t)1 << KNOWN_BITS,
							     sizeof(struct known_call)),
				       .totals = CALL_TOTALS_EMPTY };
	struct stack_observer observer = { .data = collector.graph && collector.guesses &&
								   collector.known_calls
							   ? &collector
							   : NULL,
					   .enter = enter,
					   .leave = leave,
					   .run = count_run,
					   .calls = count_calls,
					   .matches_inlined = true,
					   .ignores_time = true,
					   .forget = forget,
					   .inlines = inlines };
	struct tcs_call_graph *with_cycles;
	struct consumer consumers[] = {
		tcsi_stacks_consumer(decoder, &observer),
		tcsi_call_graph_consumer(decoder, NULL,
					 CALL_GRAPH_SUMS_ONLY |
						 (inlines ? 0 : TCS_CALL_GRAPH_NO_INLINE),
					 &with_cycles),
	};
	struct tcs_error *error;

	consumers[0].needs.only_without_cycles = consumers[1].needs.only_with_cycles = true;
	error = tcsi_pass_run(decoder, consumers, COUNT_OF(consumers));
	if (!error && (!collector.graph || collector.failed ||
		       !tcsi_call_totals_write(&collector.totals, collector.graph)))
		error = tcsi_error_memory();
	free(collector.guesses);
	free(collector.known_calls);
	free(collector.totals.routines.items);
	tcsi_table_clear(&collector.totals.frames);
	tcsi_table_clear(&collector.totals.edges);
	*result = error ? NULL : with_cycles->frames.count ? with_cycles : collector.graph;
	if (*result)
		(*result)->decoder = decoder;
	if (*result != collector.graph)
		tcs_call_graph_free(collector.graph);
	if (*result != with_cycles)
		tcs_call_graph_free(with_cycles);
	return error;
}
