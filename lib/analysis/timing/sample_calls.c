// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/sample_calls.h"

#include <stdlib.h>

/* Below this depth, a callee counts with its caller. */
#define DEEPEST 64

struct user {
	const char *name;
	uint64_t calls, last; /* the latter numbers the call that was counted last */
};

struct sampled_thread {
	struct sample_call call;
	ARRAY(uint32_t) nodes; /* for each span: its own, or NO_CALLEE */
	size_t root; /* one more than the index of the call's span; 0 outside a call */
	uint32_t paused_in; /* the node; or NO_CALLEE */
	uint64_t waited; /* in all, at the last timestamp */
};

static uint32_t top_node(const struct sampled_thread *thread)
{
	return thread->nodes.count ? thread->nodes.items[thread->nodes.count - 1] : NO_CALLEE;
}

static void begin_call(struct sampled_thread *thread, const struct strand *strand)
{
	/* Emptying costs as much as the table has ever held. */
	if (!thread->call.callees.key_size || thread->call.callees.slot_count > 1024) {
		tcsi_table_clear(&thread->call.callees);
		thread->call.callees = TABLE_OF(struct callee, struct callee_key);
	}
	tcsi_table_empty(&thread->call.callees);
	thread->call.interrupts = strand->interrupts;
	thread->root = thread->nodes.count + 1;
	thread->paused_in = NO_CALLEE;
}

static bool on_enter(void *data, struct strand *strand, const struct call_span *span)
{
	const struct call_samples *samples = data;
	struct sampled_thread *thread = strand->data;
	struct table *callees = &thread->call.callees;
	struct callee_key key = { span->name, top_node(thread) };
	struct callee *callee;

	if (!thread->root && !span->scope && span->routine->function == samples->function &&
	    span_was_called(span))
		begin_call(thread, strand);
	else if (key.parent == NO_CALLEE || kind_is_asynchronous(span->kind) ||
		 callee_at(&thread->call, key.parent)->depth >= DEEPEST ||
		 callees->count >= MOST_CALLEES)
		return ARRAY_PUSH(&thread->nodes, NO_CALLEE);
	/* A function that calls itself is one node. */
	callee = key.parent != NO_CALLEE &&
				 callee_at(&thread->call, key.parent)->key.name == key.name
			 ? callee_at(&thread->call, key.parent)
			 : tcsi_table_get(callees, &key);
	if (!callee)
		return false;
	if (callee->key.parent != NO_CALLEE)
		callee->depth = callee_at(&thread->call, callee->key.parent)->depth + 1;
	callee->image = span_image(span);
	callee->kind = span->kind;
	callee->calls += !span->scope && span_was_called(span);
	return ARRAY_PUSH(&thread->nodes, (uint32_t)table_index(callees, callee));
}

static bool copy_call(struct sample_call *to, const struct sample_call *from)
{
	tcsi_table_clear(&to->callees);
	*to = *from;
	to->callees = TABLE_OF(struct callee, struct callee_key);
	for (size_t i = 0; i < from->callees.count; i++) {
		struct callee *callee = tcsi_table_get(&to->callees, &callee_at(from, i)->key);

		if (!callee)
			return false;
		*callee = *callee_at(from, i);
	}
	return true;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static bool take_call(struct call_samples *samples, const struct sample_call *call)
{
	bool is_chosen = false;

	if (!tcsi_histogram_add(&samples->lengths, call->instructions, 1))
		return false;
	for (size_t i = 0; i < call->callees.count; i++) {
		struct user *user = tcsi_table_get(&samples->users, &callee_at(call, i)->key.name);

		if (!user)
			return false;
		user->calls += user->last != samples->lengths.count;
		user->last = samples->lengths.count;
	}
	/* The slowest may be an inner call of a recursion, if only that spans two readings. */
	for (size_t i = 0; i < MOST_SAMPLES; i++) {
		if (samples->starts[i] < call->instance.extent.from ||
		    samples->starts[i] >= call->instance.extent.to ||
		    (samples->chosen[i].callees.count &&
		     samples->chosen[i].instance.extent.from > call->instance.extent.from))
			continue;
		is_chosen |= samples->starts[i] == call->instance.extent.from;
		if (!copy_call(&samples->chosen[i], call))
			return false;
	}
	return is_chosen ||
	       (samples->typical.callees.count &&
		distance(samples->typical.instructions, samples->median) <=
			distance(call->instructions, samples->median)) ||
	       copy_call(&samples->typical, call);
}

static bool on_leave(void *data, struct strand *strand, const struct call_span *span,
		     enum frame_exit how)
{
	struct sampled_thread *thread = strand->data;
	struct sample_call *call = &thread->call;
	uint32_t node = top_node(thread);

	thread->nodes.count--;
	if (node != NO_CALLEE && node != top_node(thread))
		callee_at(call, node)->total += span_instructions(strand, span);
	if (thread->root != thread->nodes.count + 1)
		return true;
	thread->root = 0;
	thread->paused_in = NO_CALLEE;
	call->instance = (struct instance){ span_positions(strand, span), strand->context->tid,
					    strand->thread->task };
	call->instructions = span_instructions(strand, span);
	call->interrupts = strand->interrupts - call->interrupts;
	return how == EXIT_UNSEEN || take_call(data, call);
}

static bool on_event(void *data, struct strand *strand, const struct tcs_event *event)
{
	struct sampled_thread *thread = strand->data;
	struct time_away away;

	(void)data;
	if (strand->paused && top_node(thread) != NO_CALLEE)
		thread->paused_in = top_node(thread);
	if (event->type != TCS_EVENT_TIMESTAMP || !event->timestamp.ticks ||
	    !tcsi_context_blocked(event->context, event->timestamp.ticks, &away))
		return true;
	away.blocked -= away.preempted;
	if (thread->root && thread->paused_in != NO_CALLEE && away.blocked > thread->waited)
		callee_at(&thread->call, thread->paused_in)->waiting +=
			away.blocked - thread->waited;
	thread->waited = away.blocked;
	return true;
}

static void on_forget(void *data, struct strand *strand)
{
	struct sampled_thread *thread = strand->data;

	(void)data;
	tcsi_table_clear(&thread->call.callees);
	free(thread->nodes.items);
}

struct tcs_error *tcsi_sample_calls(struct tcs_decoder *decoder, struct call_samples *samples)
{
	samples->users = TABLE_OF(struct user, const char *);
	return tcsi_spans_follow(
		decoder, &(struct span_observer){ .data = samples,
						  .data_size = sizeof(struct sampled_thread),
						  .inlines = samples->inlines,
						  .enter = on_enter,
						  .leave = on_leave,
						  .event = on_event,
						  .forget = on_forget });
}

void tcsi_call_samples_clear(struct call_samples *samples)
{
	for (size_t i = 0; i < MOST_SAMPLES; i++)
		tcsi_table_clear(&samples->chosen[i].callees);
	tcsi_table_clear(&samples->typical.callees);
	tcsi_table_clear(&samples->users);
	free(samples->lengths.buckets.items);
	samples->lengths = (struct histogram){ 0 };
}

uint64_t tcsi_calls_that_led_to(const struct call_samples *samples, const char *name)
{
	const struct user *user = tcsi_table_find(&samples->users, &name);

	return user ? user->calls : 0;
}
