// SPDX-License-Identifier: BSD-3-Clause
/* Decodes a source on trial, and scores how well its code and its registers fit the trace. */
#include "settle/trial.h"

#include "code/walk.h"
#include "flow/scratch.h"
#include "image/instructions/isa.h"

#define BATCH 1024
#define NOWHERE 0

static void mix(uint64_t *digest, uint64_t value)
{
	*digest = (*digest ^ value) * UINT64_C(0x100000001b3) + 1;
}

static void arrive(struct trial *trial, uint64_t address)
{
	trial->troubles += trial->next != NOWHERE && address != trial->next;
	if (trial->returning) {
		trial->returns_found += address == trial->return_site;
		trial->returns_lost += address != trial->return_site;
		trial->return_site = NOWHERE;
	}
	trial->erets += trial->after_eret;
	trial->returning = trial->after_eret = false;
}

static void take_range(struct trial *trial, const struct tcs_event *event)
{
	const struct tcs_range *range = &event->range;

	arrive(trial, range->start);
	mix(&trial->digest, range->start);
	mix(&trial->digest, range->end);
	mix(&trial->digest, (uint64_t)event->context->context_id);
	mix(&trial->digest, (uint64_t)event->context->vmid);
	trial->troubles += !!(range->flags & TCS_RANGE_SUSPECT);
	trial->contradictions += branch_can_leave(range->branch) &&
				 !(range->flags & (TCS_RANGE_TAKEN | TCS_RANGE_CONDITIONAL));
	trial->ranges++;
	trial->next = tcsi_range_leads_to(context_of(event->context)->space, range);
	trial->may_be_unfinished = range->isa == TCS_ISA_T32 && range->last_size == 4 &&
				   range->branch == TCS_BRANCH_NONE;
	if (!(range->flags & TCS_RANGE_TAKEN))
		return;
	if (branch_is_call(range->branch))
		trial->return_site = range->end;
	trial->returning = range->branch == TCS_BRANCH_RETURN && trial->return_site != NOWHERE;
	trial->after_eret = range->branch == TCS_BRANCH_EXCEPTION_RETURN &&
			    range->isa == TCS_ISA_A64 && !(range->flags & TCS_RANGE_SUSPECT);
}

static void digest_event(uint64_t *digest, const struct tcs_event *event)
{
	mix(digest, event->type);
	if (event->type == TCS_EVENT_CYCLES)
		mix(digest, event->cycles);
	else if (event->type == TCS_EVENT_TIMESTAMP)
		mix(digest, event->timestamp.ticks);
	else if (event->type == TCS_EVENT_EXCEPTION)
		for (const char *name = event->exception.name; *name; name++)
			mix(digest, (uint8_t)*name);
}

static bool may_interrupt_at(const struct trial *trial, uint64_t address)
{
	return trial->next == NOWHERE || trial->next == address ||
	       (trial->may_be_unfinished && trial->next == address + 2);
}

void tcsi_trial_take(struct trial *trial, const struct tcs_event *event)
{
	digest_event(&trial->event_digest, event);
	if (event->type == TCS_EVENT_RANGE) {
		take_range(trial, event);
	} else if (event->type == TCS_EVENT_EXCEPTION_RETURN) {
		trial->eret_packets++;
	} else if (event->type == TCS_EVENT_EXCEPTION || event->type == TCS_EVENT_GAP ||
		   event->type == TCS_EVENT_TRANSACTION) {
		if (event->type == TCS_EVENT_GAP && event->gap.reason == TCS_GAP_CORRUPT) {
			trial->troubles++;
			trial->returns_lost += trial->returning;
		}
		if (event->type == TCS_EVENT_EXCEPTION && event->exception.has_return_address)
			trial->troubles +=
				!may_interrupt_at(trial, event->exception.return_address);
		trial->next = trial->return_site = NOWHERE;
		trial->returning = false;
	}
}

struct tcs_error *tcsi_trial_run(struct trace *trace, const struct source *source,
				 struct path_cache *paths, struct trial *trial)
{
	struct path_cache own_paths = PATH_CACHE_EMPTY;
	struct contexts contexts;
	struct scratch scratch;
	struct tcs_error *error;

	*trial = (struct trial){ 0 };
	tcsi_contexts_init(&contexts, &trace->code, trace->selection);
	tcsi_scratch_open(&scratch, source, false, &contexts, paths ? paths : &own_paths);
	while (tcsi_scratch_next(&scratch, BATCH))
		for (size_t i = 0; i < scratch.count; i++)
			tcsi_trial_take(trial, &scratch.events[i]);
	trial->may_have_waited = scratch.counters.paths->passed_wait;
	error = tcsi_scratch_close(&scratch);
	tcsi_contexts_clear(&contexts);
	tcsi_path_cache_clear(&own_paths);
	return error;
}
