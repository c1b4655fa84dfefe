// SPDX-License-Identifier: BSD-3-Clause
/* One pass from its beginning to its end: settle the trace, merge the sources, tell what went
 * wrong. */
#include "code/uses.h"
#include "flow/clock.h"
#include "flow/count_table.h"
#include "pass/decoder.h"
#include "pass/diagnosis.h"
#include "pass/missing.h"
#include "pass/stages.h"

static struct tcs_error *find_sources(struct tcs_decoder *decoder, bool needs_order)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error)
		error = tcsi_refuse_saved(decoder, needs_order);
	if (error)
		return error;
	decoder->state = PASS_SPENT;
	return tcsi_trace_find_sources(&decoder->trace,
				       needs_order || selects_part(&decoder->selection));
}

struct tcs_error *tcsi_pass_find_sources(struct tcs_decoder *decoder)
{
	return find_sources(decoder, true);
}

/* What is skipped is taken to be spread evenly. */
static uint64_t bytes_to_decode(const struct source_list *list)
{
	uint64_t total = 0;

	for (size_t i = 0; i < list->sources.count; i++) {
		const struct source *source = list->sources.items[i];

		total += source->public.bytes -
			 source->public.bytes / source->index->windows.count * source->first_window;
	}
	return total;
}

static void begin_merge(struct tcs_decoder *decoder, bool counting)
{
	bool whole = !selects_part(&decoder->selection);
	struct merge *merge = &decoder->merge;

	/* Only events can be compared or numbered. */
	tcsi_merge_init(merge, &decoder->trace.source_list,
			&(struct decode_setup){ .mode = counting && whole && !decoder->verify
								? EMIT_COUNTS
								: EMIT_EVENTS,
						.policy = decoder->trace.policy,
						.contexts = &decoder->trace.contexts,
						.counters = &decoder->counters,
						.diagnostics = &decoder->diagnostics,
						.progress = &decoder->progress,
						.keeps_positions = decoder->seekable });
	merge->verify = decoder->verify;
	merge->needs_time = decoder->part.timed || decoder->needs.times;
	/* A joined range can be neither cut at a bound nor counted. */
	merge->joiner = whole && !decoder->needs.counts ? decoder->needs.joiner : NULL;
	merge->division = &decoder->division;
	/* Threads would read on past the end of a part, and what they met there would show. */
	merge->threads = decoder->selection.bounds[TCS_BOUND_TO].given || decoder->seekable
				 ? 1
				 : decoder->threads;
}

struct tcs_error *tcsi_pass_begin(struct tcs_decoder *decoder, bool counting)
{
	const struct source_list *list = &decoder->trace.source_list;
	struct tcs_error *error = find_sources(decoder, !counting);

	if (!error)
		error = tcsi_trace_settle(&decoder->trace);
	if (error)
		return error;
	progress_begin(&decoder->progress, bytes_to_decode(list));
	error = tcsi_part_locate(&decoder->part, decoder);
	if (error) {
		progress_end(&decoder->progress);
		return error;
	}
	progress_begin(&decoder->progress, bytes_to_decode(list));
	decoder->needs.counts |= decoder->keeps_counts && !counting;
	begin_merge(decoder, counting);
	decoder->diagnostics.health.complete = true;
	decoder->state = PASS_READING;
	return NULL;
}

static struct tcs_error *end_pass(struct tcs_decoder *decoder, struct tcs_error *error,
				  enum pass_state state)
{
	struct trace *trace = &decoder->trace;

	error = tcsi_first_error(error, tcsi_merge_stop(&decoder->merge));
	progress_end(&decoder->progress);
	tcsi_inferred_note(&trace->source_list.inferred, &trace->notes);
	tcsi_uses_note(&trace->code.uses, trace->capture, &trace->notes);
	if (!error && selects_part(&decoder->selection) &&
	    (decoder->diagnostics.ran_selected || decoder->part.ended || decoder->part.skips))
		error = tcsi_part_conclude(&decoder->part, decoder);
	else if (!error && !trace->capture->saved.count)
		error = tcsi_note_stages(decoder);
	tcsi_rank_missing_files(&decoder->diagnostics);
	if (!error && !decoder->diagnostics.ran_selected)
		error = tcsi_explain_nothing_decoded(decoder);
	else if (!error)
		tcsi_note_diagnostics(decoder);
	tcsi_restore_health(decoder);
	diagnostics_conclude(&decoder->diagnostics);
	if (!error && trace->notes.out_of_memory)
		error = tcsi_error_memory();
	decoder->state = error ? PASS_SPENT : state;
	decoder->diagnostics.health.complete &= !error;
	return error;
}

/* One batch of the merge's can give two: what leads up to the part, and what lies in it. */
static struct tcs_error *next_in_part(struct tcs_decoder *decoder, struct batch *batch)
{
	struct part *part = &decoder->part;

	while (!part->lead_up.count && !part->kept.count && !part->ended) {
		struct tcs_error *error =
			tcsi_merge_next(&decoder->merge, &batch->events, &batch->count);

		if (!error && batch->count)
			error = tcsi_part_sift(part, decoder, batch->events, batch->count);
		if (error || !batch->count)
			return error;
	}
	batch->before_part = part->lead_up.count;
	batch->events = batch->before_part ? part->lead_up.items : part->kept.items;
	batch->count = batch->before_part ? part->lead_up.count : part->kept.count;
	batch->skipped = part->skipped;
	*(batch->before_part ? &part->lead_up.count : &part->kept.count) = 0;
	return NULL;
}

static struct tcs_error *next_batch(struct tcs_decoder *decoder, struct batch *batch)
{
	struct merge *merge = &decoder->merge;
	struct tcs_error *error;

	*batch = (struct batch){ 0 };
	if (selects_part(&decoder->selection) || selects_by_thread(&decoder->selection))
		error = next_in_part(decoder, batch);
	else
		error = tcsi_merge_next(merge, &batch->events, &batch->count);
	batch->count = error ? 0 : batch->count;
	batch->in_time_order = merge->by_time;
	batch->has_time =
		decoder->needs.times && batch->count && merge->ticks &&
		tcsi_clock_nanoseconds((const struct source *)batch->events->context->source,
				       merge->ticks, &batch->nanoseconds);
	return error;
}

static struct tcs_error *count_batch(struct tcs_decoder *decoder, const struct batch *batch)
{
	for (const struct tcs_event *event = batch->events; event < batch->events + batch->count;
	     event++)
		if (event->type == TCS_EVENT_RANGE &&
		    !tcsi_count_table_add(&decoder->count_table, event->context, &event->range, 1))
			return tcsi_error_memory();
	return NULL;
}

struct tcs_error *tcsi_pass_next(struct tcs_decoder *decoder, struct batch *batch)
{
	struct tcs_error *error = NULL;

	batch->count = 0;
	if (decoder->state == PASS_READ)
		return NULL;
	if (decoder->state != PASS_READING && decoder->state != PASS_REREADING)
		error = tcsi_pass_begin(decoder, false);
	if (error)
		return error;
	error = next_batch(decoder, batch);
	if (batch->count && decoder->needs.counts && decoder->state == PASS_READING &&
	    !batch->before_part)
		error = count_batch(decoder, batch);
	batch->count = error ? 0 : batch->count;
	return batch->count || decoder->state == PASS_REREADING
		       ? error
		       : end_pass(decoder, error, PASS_READ);
}

void tcsi_pass_give_up(struct tcs_decoder *decoder)
{
	tcs_error_free(tcsi_merge_stop(&decoder->merge));
	if (decoder->state != PASS_READING)
		return;
	decoder->state = PASS_SPENT;
	decoder->diagnostics.health.complete = false;
}

struct tcs_error *tcsi_pass_count(struct tcs_decoder *decoder)
{
	struct tcs_error *error = NULL;
	struct batch batch;

	/* Where the emitters count, there are no events, and the first step runs to the end. */
	while (!error && !(error = next_batch(decoder, &batch)) && batch.count)
		error = count_batch(decoder, &batch);
	return error || tcsi_counters_collect(&decoder->counters) ? error : tcsi_error_memory();
}

struct tcs_error *tcs_decoder_count(struct tcs_decoder *decoder)
{
	struct tcs_error *error;

	if (pass_has_counts(decoder))
		return NULL;
	error = tcsi_pass_begin(decoder, true);
	if (error)
		return error;
	error = tcsi_pass_count(decoder);
	/* Other threads must have stopped before the saved counts' code is sought. */
	error = tcsi_first_error(error, tcsi_merge_stop(&decoder->merge));
	if (!error)
		error = tcsi_restore_counts(decoder);
	tcsi_count_table_total(&decoder->count_table, &decoder->diagnostics);
	return end_pass(decoder, error, PASS_COUNTED);
}
