// SPDX-License-Identifier: BSD-3-Clause
#include "settle/overlays.h"

#include <string.h>

#include "code/overlays.h"
#include "flow/scratch.h"
#include "image/instructions/isa.h"
#include "settle/trial.h"

#define BATCH 1024
/* One fault refutes a file. More are counted only to find the best of several that are refuted. */
#define MOST_FAULTS 1024

/* How a source decodes with one overlay above the others. */
struct outcome {
	uint64_t ranges; /* of its code, where another has other code */
	uint64_t faults; /* that those ranges may have caused */
};

struct hearing {
	const struct tcs_image *image;
	const struct emitter_state *state;
	struct outcome outcome;
	struct trial trial;
	bool leads; /* its code has led here, and the trace has given no address since */
	bool after_indirect;
};

static void count_faults(struct hearing *hearing, const struct tcs_event *event)
{
	struct trial *trial = &hearing->trial;

	trial->troubles = trial->returns_lost = 0;
	tcsi_trial_take(trial, event);
	/* A wrong entry on the return stack may come to light much later. */
	if (hearing->leads)
		hearing->outcome.faults += trial->troubles || trial->returns_lost;
	else if (hearing->state->return_stack && hearing->outcome.ranges)
		hearing->outcome.faults += trial->troubles != 0;
}

static void hear_range(struct hearing *hearing, struct tcs_event event)
{
	const struct space *space = context_of(event.context)->space;
	struct tcs_range *range = &event.range;
	struct dispute dispute = tcsi_overlays_dispute(space, range->start, range->end);
	bool own = dispute.shown == hearing->image;

	/* It may be suspect only because the trace ends before it is committed. */
	if ((range->flags & TCS_RANGE_SUSPECT) && !tcsi_range_contradicts(space, *range))
		range->flags &= (uint8_t)~TCS_RANGE_SUSPECT;
	hearing->outcome.ranges += own;
	hearing->outcome.faults += own && dispute.memory == MEMORY_DIFFERS;
	hearing->leads |= own;
	count_faults(hearing, &event);
	hearing->leads &= own || !hearing->after_indirect;
	hearing->after_indirect =
		(range->flags & TCS_RANGE_TAKEN) && branch_is_indirect(range->branch);
}

static void hear(struct hearing *hearing, const struct tcs_event *event)
{
	if (event->type == TCS_EVENT_RANGE) {
		hear_range(hearing, *event);
		return;
	}
	count_faults(hearing, event);
	if (event->type != TCS_EVENT_GAP)
		return;
	hearing->leads = false;
	/* The trace has entered a blank piece of this file, where another has code. */
	if (event->gap.reason == TCS_GAP_MISSING_CODE)
		hearing->outcome.faults +=
			tcsi_overlays_dispute(context_of(event->context)->space, event->gap.address,
					      event->gap.address + 4)
				.shown == hearing->image;
}

static struct tcs_error *try_overlay(struct trace *trace, struct source source, size_t number,
				     struct outcome *outcome)
{
	struct hearing hearing = { .image = trace->code.overlays.list.items[number].image };
	struct path_cache paths = PATH_CACHE_EMPTY;
	struct contexts contexts;
	struct scratch scratch;
	struct tcs_error *error;

	source.overlays =
		(struct overlay_choice){ .raised = overlay_bit(number), .on_trial = true };
	tcsi_contexts_init(&contexts, &trace->code, trace->selection);
	tcsi_scratch_open(&scratch, &source, false, &contexts, &paths);
	while (hearing.outcome.faults < MOST_FAULTS && tcsi_scratch_next(&scratch, BATCH)) {
		hearing.state = &scratch.decoder->emitter.state;
		for (size_t i = 0; i < scratch.count && hearing.outcome.faults < MOST_FAULTS; i++)
			hear(&hearing, &scratch.events[i]);
	}
	error = tcsi_scratch_close(&scratch);
	tcsi_contexts_clear(&contexts);
	tcsi_path_cache_clear(&paths);
	*outcome = hearing.outcome;
	return error;
}

/* Among those without a fault, the order in which they were given stays. */
static bool is_better(struct outcome a, struct outcome b)
{
	return b.faults && (a.faults < b.faults || (a.faults == b.faults && a.ranges > b.ranges));
}

static size_t tried_count(const struct placements *overlays)
{
	return MIN(overlays->list.count, MOST_CHOSEN_OVERLAYS);
}

/* One that never ran where it clashes cannot have done better than another. */
static bool beats(const struct placements *overlays, const struct outcome *outcomes, size_t a,
		  size_t b)
{
	return outcomes[a].ranges && is_better(outcomes[a], outcomes[b]) &&
	       tcsi_files_clash(&overlays->list.items[a], &overlays->list.items[b]);
}

static struct tcs_error *try_source(struct trace *trace, struct source *source)
{
	const struct placements *overlays = &trace->code.overlays;
	struct overlay_choice choice = { .on_trial = true };
	struct outcome outcomes[MOST_CHOSEN_OVERLAYS];
	size_t count = tried_count(overlays);

	for (size_t i = 0; i < count; i++) {
		struct tcs_error *error = try_overlay(trace, *source, i, &outcomes[i]);

		if (error)
			return error;
	}
	for (size_t i = 0; i < count; i++) {
		bool best = outcomes[i].ranges != 0;

		for (size_t j = 0; best && j < count; j++)
			best = !beats(overlays, outcomes, j, i);
		choice.raised |= best ? overlay_bit(i) : 0;
		/* The start of a stream does not tell what will be loaded later. */
		if (outcomes[i].faults && !trace->capture->is_live)
			choice.refuted |= overlay_bit(i);
	}
	source->overlays = choice;
	source->overlays_tried_with = source->config.registers;
	return NULL;
}

struct tcs_error *tcsi_overlays_try(struct trace *trace)
{
	const struct source_list *list = &trace->source_list;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && trace->code.overlays.list.count && i < list->sources.count;
	     i++) {
		struct source *source = list->sources.items[i];

		if (!source_is_itm(source) &&
		    (!source->overlays.on_trial ||
		     memcmp(source->overlays_tried_with.value, source->config.registers.value,
			    sizeof(source->config.registers.value)) != 0))
			error = try_source(trace, source);
	}
	return error;
}

static void note_choice(struct trace *trace, const struct source *source, size_t chosen)
{
	const struct placements *overlays = &trace->code.overlays;
	const struct placement *files = overlays->list.items;

	for (size_t i = 0; i < tried_count(overlays); i++)
		if ((source->overlays.refuted & overlay_bit(i)) &&
		    tcsi_files_clash(&files[chosen], &files[i]))
			tcsi_note(&trace->notes,
				  "%s: the trace agrees with %s, so that is used where %s has "
				  "other code at the same addresses",
				  source->public.buffer, tcs_image_path(files[chosen].image),
				  tcs_image_path(files[i].image));
}

void tcsi_overlays_conclude(struct trace *trace)
{
	for (size_t i = 0; i < trace->source_list.sources.count; i++) {
		struct source *source = trace->source_list.sources.items[i];

		source->overlays.on_trial = false;
		for (size_t j = 0; j < tried_count(&trace->code.overlays); j++)
			if (source->overlays.raised & ~source->overlays.refuted & overlay_bit(j))
				note_choice(trace, source, j);
	}
}
