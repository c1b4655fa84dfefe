// SPDX-License-Identifier: BSD-3-Clause
#include "pass/decoder.h"

#include <stdlib.h>
#include <string.h>

#include <tracecs.h>

#include "pass/diagnosis.h"
#include "settle/order.h"
#include "infer/registers.h"
#include "patches/patches.h"
#include "pass/missing.h"
#include "pass/stages.h"
#include "flow/count_table.h"
#include "code/uses.h"

/* The size of the first release's event: no caller can have a smaller one. */
#define SMALLEST_EVENT (offsetof(struct tcs_event, reserved_payload) + 5 * sizeof(uint64_t))

#define BATCH_SIZE 256

const char *tcs_version(void)
{
	return PACKAGE_VERSION;
}

struct tcs_error *tcs_decoder_new(struct tcs_capture *capture, struct tcs_decoder **result)
{
	struct tcs_decoder *decoder = calloc(1, sizeof(*decoder));

	*result = NULL;
	if (!decoder)
		return tcsi_error_memory();
	decoder->capture = capture;
	decoder->threads = 1;
	decoder->block_cache = BLOCK_CACHE_EMPTY;
	decoder->count_table = COUNT_TABLE_EMPTY;
	decoder->diagnostics = DIAGNOSTICS_EMPTY;
	decoder->diagnostics.health.complete = false;
	tcsi_part_clear(&decoder->part);
	tcsi_restored_clear(&decoder->restored);
	tcsi_code_init(&decoder->code, capture, &decoder->notes);
	tcsi_contexts_init(&decoder->contexts, &decoder->code, &decoder->selection);
	tcsi_counters_init(&decoder->counters, &decoder->block_cache, &decoder->count_table);
	*result = decoder;
	return NULL;
}

static void forget_survey(struct tcs_decoder *decoder)
{
	tcsi_contexts_clear(&decoder->contexts);
	/* Blocks point into the patched copies of a kernel's code. */
	if (decoder->code.patchings.count)
		tcsi_block_cache_clear(&decoder->block_cache);
	tcsi_code_clear(&decoder->code);
	tcsi_source_list_clear(&decoder->source_list);
	tcsi_notes_clear(&decoder->notes);
}

void tcs_decoder_reset(struct tcs_decoder *decoder)
{
	tcsi_recount_free(decoder->recount);
	decoder->recount = NULL;
	tcsi_merge_clear(&decoder->merge);
	tcsi_part_clear(&decoder->part);
	tcsi_restored_clear(&decoder->restored);
	tcsi_counters_clear(&decoder->counters);
	forget_survey(decoder);
	tcsi_table_clear(&decoder->count_table);
	diagnostics_clear(&decoder->diagnostics);
	tcs_error_free(decoder->deferred);
	decoder->deferred = NULL;
	decoder->unread_count = 0;
	decoder->joiner = NULL;
	decoder->numbered = false;
	decoder->diagnostics.health.complete = false;
	decoder->division.joined = decoder->division.redone = 0;
	decoder->state = PASS_NOT_BEGUN;
}

void tcs_decoder_free(struct tcs_decoder *decoder)
{
	if (!decoder)
		return;
	tcs_decoder_reset(decoder);
	tcsi_block_cache_clear(&decoder->block_cache);
	tcsi_selection_free(&decoder->selection);
	free(decoder);
}

/* Only events can be compared or numbered. */
static bool sinks_can_count(const struct tcs_decoder *decoder)
{
	return !decoder->verify && !selects_part(&decoder->selection);
}

static struct tcs_error *take_survey(struct tcs_decoder *decoder, const struct table *seams)
{
	tcsi_notes_copy(&decoder->notes, &decoder->capture->notes);
	return tcsi_sources_find(&decoder->source_list, decoder->capture, seams, &decoder->selection,
				&decoder->notes);
}

static struct tcs_error *begin_pass(struct tcs_decoder *decoder, bool needs_order)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error)
		error = tcsi_refuse_saved(decoder, needs_order);
	if (error)
		return error;
	decoder->state = PASS_SPENT;
	decoder->needs_order = needs_order || selects_part(&decoder->selection);
	return take_survey(decoder, &NO_SEAMS);
}

struct tcs_error *tcsi_decoder_begin(struct tcs_decoder *decoder)
{
	return begin_pass(decoder, true);
}

/* What is skipped is taken to be spread evenly. */
static uint64_t bytes_of_sources(const struct source_list *source_list)
{
	uint64_t total = 0;

	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];

		total += source->public.bytes -
			 source->public.bytes / source->index->windows.count * source->first_window;
	}
	return total;
}

static struct tcs_error *infer_from_code(struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->capture;
	struct tcs_error *error = tcsi_loads_infer(
		&decoder->code.loads,
		(struct load_request){ capture->given.items, capture->given.count, NULL },
		&decoder->source_list, &decoder->notes);

	for (size_t i = 0; !error && i < decoder->source_list.indexes.count; i++)
		error = tcsi_code_prepare(&decoder->code, &decoder->source_list,
					  decoder->source_list.indexes.items[i]->buffer->recording);
	if (!error)
		error = tcsi_patches_infer(&decoder->code, &decoder->source_list);
	return error ? error : tcsi_registers_from_code(decoder);
}

/* A seam shows only with the code, and changes all that was inferred before it was known. */
static struct tcs_error *infer_all(struct tcs_decoder *decoder)
{
	struct table seams = NO_SEAMS;
	struct tcs_error *error = infer_from_code(decoder);

	if (!error)
		error = tcsi_order_infer(decoder, &seams);
	if (!error && seams.count) {
		forget_survey(decoder);
		error = take_survey(decoder, &seams);
		if (!error)
			error = infer_from_code(decoder);
	}
	tcsi_table_clear(&seams);
	return error;
}

static struct tcs_error *begin_decoding(struct tcs_decoder *decoder, bool counting)
{
	struct decode_setup setup = {
		.mode = counting && sinks_can_count(decoder) ? EMIT_COUNTS : EMIT_EVENTS,
		.policy = decoder->policy,
		.contexts = &decoder->contexts,
		.counters = &decoder->counters,
		.diagnostics = &decoder->diagnostics,
		.progress = &decoder->progress,
	};
	struct tcs_error *error = begin_pass(decoder, !counting);

	if (!error)
		error = infer_all(decoder);
	if (error)
		return error;
	progress_begin(&decoder->progress, bytes_of_sources(&decoder->source_list));
	error = tcsi_part_locate(&decoder->part, decoder);
	if (error) {
		progress_end(&decoder->progress);
		return error;
	}
	progress_begin(&decoder->progress, bytes_of_sources(&decoder->source_list));
	tcsi_merge_init(&decoder->merge, &decoder->source_list, &setup, decoder->verify);
	decoder->merge.needs_time = decoder->part.timed;
	decoder->merge.joiner = decoder->joiner;
	decoder->merge.division = &decoder->division;
	/* Threads would read on past the end of a part, and what they met there would show. */
	decoder->merge.threads =
		decoder->selection.bounds[TCS_BOUND_TO].given ? 1 : decoder->threads;
	decoder->diagnostics.health.complete = true;
	decoder->state = PASS_READING;
	return NULL;
}

static struct tcs_error *end_decoding(struct tcs_decoder *decoder, struct tcs_error *error,
				      enum pass_state state)
{
	error = tcsi_first_error(error, tcsi_merge_stop(&decoder->merge));
	progress_end(&decoder->progress);
	tcsi_inferred_note(&decoder->source_list.inferred, &decoder->notes);
	tcsi_uses_note(&decoder->code.uses, decoder->capture, &decoder->notes);
	if (!error && selects_part(&decoder->selection) &&
	    (decoder->diagnostics.ran_selected || decoder->part.ended || decoder->part.skips))
		error = tcsi_part_conclude(&decoder->part, decoder);
	else if (!error && !decoder->capture->saved.count)
		error = tcsi_note_stages(decoder);
	tcsi_rank_missing_files(&decoder->diagnostics);
	if (!error && !decoder->diagnostics.ran_selected)
		error = tcsi_explain_nothing_decoded(decoder);
	else if (!error)
		tcsi_note_diagnostics(decoder);
	tcsi_restore_health(decoder);
	diagnostics_conclude(&decoder->diagnostics);
	if (!error && decoder->notes.out_of_memory)
		error = tcsi_error_memory();
	decoder->state = error ? PASS_SPENT : state;
	decoder->diagnostics.health.complete &= !error;
	return error;
}

static struct tcs_error *next_events(struct tcs_decoder *decoder, const struct tcs_event **events,
				     size_t *count)
{
	struct part *part = &decoder->part;
	struct tcs_error *error = NULL;

	if (!selects_part(&decoder->selection) && !selects_by_thread(&decoder->selection))
		return tcsi_merge_next(&decoder->merge, events, count);
	for (*count = 0; !error && !*count && !part->ended; *count = part->kept.count) {
		error = tcsi_merge_next(&decoder->merge, events, count);
		if (error || !*count)
			return error;
		error = tcsi_part_sift(part, decoder, *events, *count);
		*events = part->kept.items;
	}
	return error;
}

struct tcs_error *tcsi_decoder_next(struct tcs_decoder *decoder, const struct tcs_event **events,
				    size_t *count)
{
	struct tcs_error *error = NULL;

	*count = 0;
	if (decoder->state == PASS_READ)
		return NULL;
	if (decoder->state != PASS_READING)
		error = begin_decoding(decoder, false);
	if (error)
		return error;
	error = next_events(decoder, events, count);
	if (!error && *count)
		return NULL;
	*count = 0;
	return end_decoding(decoder, error, PASS_READ);
}

void tcsi_decoder_give_up(struct tcs_decoder *decoder)
{
	tcs_error_free(tcsi_merge_stop(&decoder->merge));
	/* Those events were the tracks'. */
	decoder->unread_count = 0;
	if (decoder->state != PASS_READING)
		return;
	decoder->state = PASS_SPENT;
	decoder->diagnostics.health.complete = false;
}

static void copy_events(struct tcs_decoder *decoder, uint8_t *to, size_t event_size, size_t count)
{
	const struct tcs_event *events = decoder->unread;
	uint64_t instructions = 0;

	_Static_assert(sizeof(*events) == SMALLEST_EVENT, "copy what later callers have room for");
	if (event_size == sizeof(*events)) {
		memcpy(to, events, count * event_size);
	} else {
		memset(to, 0, count * event_size);
		for (size_t i = 0; i < count; i++)
			memcpy(to + i * event_size, &events[i], SMALLEST_EVENT);
	}
	for (size_t i = 0; i < count; i++)
		instructions += events[i].type == TCS_EVENT_RANGE ? events[i].range.count : 0;
	tcsi_decoder_took(decoder, instructions);
	decoder->unread += count;
	decoder->unread_count -= count;
}

struct tcs_error *tcs_decoder_read(struct tcs_decoder *decoder, struct tcs_event *events,
				   size_t event_size, size_t capacity, size_t *count)
{
	struct tcs_error *error = decoder->deferred;

	*count = 0;
	decoder->deferred = NULL;
	if (error || decoder->state == PASS_READ)
		return error;
	if (event_size < SMALLEST_EVENT || !capacity)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "there is no room for an event; pass sizeof(struct tcs_event) "
				  "and the length of the array");
	while (*count < capacity) {
		size_t size;

		if (!decoder->unread_count)
			error = tcsi_decoder_next(decoder, &decoder->unread,
						  &decoder->unread_count);
		size = MIN(decoder->unread_count, capacity - *count);
		if (!size)
			break;
		copy_events(decoder, (uint8_t *)events + *count * event_size, event_size, size);
		*count += size;
	}
	if (!*count)
		return error;
	decoder->deferred = error;
	return NULL;
}

struct tcs_error *tcsi_decoder_visit(struct tcs_decoder *decoder,
				     bool (*visit)(void *data, const struct tcs_event *event),
				     void *data)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);
	struct tcs_event events[BATCH_SIZE];
	size_t count = BATCH_SIZE;

	while (!error && count) {
		error = tcs_decoder_read(decoder, events, sizeof(events[0]), BATCH_SIZE, &count);
		for (size_t i = 0; i < count; i++) {
			if (!visit(data, &events[i])) {
				tcsi_decoder_give_up(decoder);
				return NULL;
			}
		}
	}
	return error;
}

static struct tcs_error *count_events(struct tcs_decoder *decoder)
{
	const struct tcs_event *events;
	struct tcs_error *error;
	size_t count;

	/* Where the sinks count, there are no events, and the first step runs to the end. */
	while (!(error = next_events(decoder, &events, &count)) && count)
		for (size_t i = 0; i < count; i++)
			if (events[i].type == TCS_EVENT_RANGE &&
			    !tcsi_count_table_add(&decoder->count_table, events[i].context, &events[i].range,
					    1))
				return tcsi_error_memory();
	return error || tcsi_counters_drain(&decoder->counters) ? error : tcsi_error_memory();
}

struct tcs_error *tcs_decoder_count(struct tcs_decoder *decoder)
{
	struct tcs_error *error;

	if (decoder->state == PASS_COUNTED)
		return NULL;
	error = begin_decoding(decoder, true);
	if (error)
		return error;
	error = decoder->threads > 1 && sinks_can_count(decoder) ? tcsi_workers_count(decoder)
								 : count_events(decoder);
	if (!error)
		error = tcsi_restore_counts(decoder);
	tcsi_count_table_total(&decoder->count_table, &decoder->diagnostics);
	return end_decoding(decoder, error, PASS_COUNTED);
}

const struct tcs_count *tcs_decoder_count_at(const struct tcs_decoder *decoder, size_t index)
{
	return decoder->state == PASS_COUNTED && index < decoder->count_table.count
		       ? table_entry(&decoder->count_table, index)
		       : NULL;
}

const struct tcs_source *tcs_decoder_source_at(const struct tcs_decoder *decoder, size_t index)
{
	if (index < decoder->source_list.sources.count)
		return &decoder->source_list.sources.items[index]->public;
	index -= decoder->source_list.sources.count;
	return index < decoder->restored.source_count ? &decoder->restored.sources[index].public
						      : NULL;
}

const struct tcs_health *tcs_decoder_health(const struct tcs_decoder *decoder)
{
	return &decoder->diagnostics.health;
}

const struct tcs_missing *tcs_decoder_missing_at(const struct tcs_decoder *decoder, size_t index)
{
	const struct table *files = &decoder->diagnostics.missing_files;

	if (decoder->state == PASS_READING || index >= files->count)
		return NULL;
	return &((const struct missing_file *)table_entry(files, index))->public;
}

const struct tcs_note *tcs_decoder_note_at(const struct tcs_decoder *decoder, size_t index)
{
	return index < decoder->notes.list.count ? decoder->notes.list.items[index] : NULL;
}
