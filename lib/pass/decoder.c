// SPDX-License-Identifier: BSD-3-Clause
/* A decoder's life, and the ways to its results. */
#include "pass/decoder.h"

#include <stdlib.h>
#include <string.h>

#include <tracecs.h>

#include "flow/count_table.h"
#include "input/add/live.h"

/* The size of the first release's event: no caller can have a smaller one. */
#define SMALLEST_EVENT (offsetof(struct tcs_event, reserved_payload) + 5 * sizeof(uint64_t))

const char *tcs_version(void)
{
	return PACKAGE_VERSION;
}

struct tcs_error *tcs_decoder_new(struct tcs_capture *capture, struct tcs_decoder **result)
{
	struct tcs_decoder *decoder = calloc(1, sizeof(*decoder));

	*result = decoder;
	if (!decoder)
		return tcsi_error_memory();
	decoder->count_table = COUNT_TABLE_EMPTY;
	tcsi_trace_init(&decoder->trace, capture, &decoder->selection);
	tcsi_counters_init(&decoder->counters, &decoder->trace.paths, &decoder->count_table);
	tcs_decoder_reset(decoder);
	return NULL;
}

void tcsi_pass_rewind(struct tcs_decoder *decoder)
{
	tcsi_merge_clear(&decoder->merge);
	free(decoder->recount);
	decoder->recount = NULL;
	tcsi_part_clear(&decoder->part);
	tcsi_restored_clear(&decoder->restored);
	tcsi_counters_clear(&decoder->counters);
	tcsi_trace_forget(&decoder->trace);
	tcsi_table_clear(&decoder->count_table);
	tcsi_event_counts_clear(&decoder->event_counts);
	tcsi_cycle_shares_clear(&decoder->cycle_shares);
	decoder->cycle_shares = CYCLE_SHARES_FOR(struct tcs_count, cycles);
	diagnostics_clear(&decoder->diagnostics);
	decoder->diagnostics.health.complete = false;
	tcs_error_free(decoder->deferred);
	decoder->deferred = NULL;
	decoder->unread.count = 0;
	decoder->needs = (struct pass_needs){ 0 };
	decoder->skips_itm = false;
	decoder->seekable = decoder->counting = false;
	decoder->live = (struct live){ 0 };
	decoder->division = (struct division){ .eager = decoder->division.eager };
	decoder->state = PASS_NOT_BEGUN;
}

void tcs_decoder_reset(struct tcs_decoder *decoder)
{
	tcsi_pass_rewind(decoder);
	decoder->progress.cancelled = false;
}

void tcs_decoder_free(struct tcs_decoder *decoder)
{
	if (!decoder)
		return;
	tcs_decoder_reset(decoder);
	tcsi_trace_free(&decoder->trace);
	tcsi_selection_free(&decoder->selection);
	free(decoder);
}

void tcs_decoder_cancel(struct tcs_decoder *decoder)
{
	decoder->progress.cancelled = true;
}

struct tcs_error *tcsi_check_event_array(size_t event_size, size_t capacity)
{
	if (event_size >= SMALLEST_EVENT && capacity)
		return NULL;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "there is no room for an event; pass sizeof(struct tcs_event) "
			  "and the length of the array");
}

void tcsi_copy_events(void *to, size_t event_size, const struct tcs_event *events, size_t count)
{
	_Static_assert(sizeof(*events) == SMALLEST_EVENT, "copy what later callers have room for");
	if (event_size == sizeof(*events)) {
		memcpy(to, events, count * event_size);
		return;
	}
	memset(to, 0, count * event_size);
	for (size_t i = 0; i < count; i++)
		memcpy((uint8_t *)to + i * event_size, &events[i], SMALLEST_EVENT);
}

struct tcs_error *tcs_decoder_read(struct tcs_decoder *decoder, struct tcs_event *events,
				   size_t event_size, size_t capacity, size_t *count)
{
	struct tcs_error *error = decoder->deferred;
	struct batch *unread = &decoder->unread;

	*count = 0;
	decoder->deferred = NULL;
	if (error || decoder->state == PASS_READ)
		return error;
	error = decoder->seekable || decoder->counting
			? tcsi_refuse_if_begun(decoder)
			: tcsi_check_event_array(event_size, capacity);
	while (!error && *count < capacity) {
		size_t size;

		/* A reader may wait long for more, and the caller should have these meanwhile. */
		if (!unread->count && *count && decoder->trace.capture->is_live &&
		    decoder->trace.capture->stream->reader)
			break;
		if (!unread->count)
			error = tcsi_pass_next(decoder, unread);
		size = MIN(unread->count, capacity - *count);
		if (!size)
			break;
		tcsi_copy_events((uint8_t *)events + *count * event_size, event_size,
				 unread->events, size);
		unread->events += size;
		unread->count -= size;
		*count += size;
	}
	if (!*count)
		return error;
	decoder->deferred = error;
	return NULL;
}

const struct tcs_count *tcs_decoder_count_at(const struct tcs_decoder *decoder, size_t index)
{
	return (pass_has_counts(decoder) || pass_has_counts_so_far(decoder)) &&
			       index < decoder->count_table.count
		       ? table_entry(&decoder->count_table, index)
		       : NULL;
}

const struct tcs_source *tcs_decoder_source_at(const struct tcs_decoder *decoder, size_t index)
{
	if (index < decoder->trace.source_list.sources.count)
		return &decoder->trace.source_list.sources.items[index]->public;
	index -= decoder->trace.source_list.sources.count;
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
	const struct notes *notes = &decoder->trace.notes;

	if (index >= notes->list.count) {
		index -= notes->list.count;
		notes = tcsi_finder_debug_notes(decoder->trace.capture->finder);
	}
	return index < notes->list.count ? notes->list.items[index] : NULL;
}

const char *tcs_decoder_inferred_at(const struct tcs_decoder *decoder, size_t index)
{
	const struct notes *options = &decoder->trace.source_list.inferred.options;

	return index < options->list.count ? options->list.items[index]->text : NULL;
}

struct tcs_capture *tcsi_pass_capture(const struct tcs_decoder *decoder)
{
	return decoder->trace.capture;
}

const struct trace *tcsi_pass_trace(const struct tcs_decoder *decoder)
{
	return &decoder->trace;
}

const struct diagnostics *tcsi_pass_diagnostics(const struct tcs_decoder *decoder)
{
	return &decoder->diagnostics;
}

void tcsi_pass_before_waiting(struct tcs_decoder *decoder, void (*function)(void *data), void *data)
{
	/* Output that is made of the counts so far does not take the place of the pass's own. */
	if (decoder->live.in_reader)
		return;
	decoder->live.before_waiting = function;
	decoder->live.data = data;
}

struct notes *tcsi_pass_notes(struct tcs_decoder *decoder)
{
	return &decoder->trace.notes;
}

const struct tcs_health *tcsi_pass_traced_health(const struct tcs_decoder *decoder)
{
	return &decoder->restored.traced;
}
