// SPDX-License-Identifier: BSD-3-Clause
/* Counts one trace after another in what a whole pass has set up, without allocating. */
#include <stdlib.h>

#include "flow/count_table.h"
#include "pass/decoder.h"
#include "pass/diagnosis.h"

struct recount {
	/* These stand in for the capture's, and share their names. */
	struct blob blob;
	struct fragment fragment;
	struct buffer buffer;

	const struct source *model; /* for trace IDs that the first trace did not have */
};

static struct tcs_error *refuse(const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;

	if (decoder->state != PASS_COUNTED)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "nothing is known of the trace unit yet; let tcs_decoder_count() "
				  "succeed on a first trace");
	if (capture->buffers.count != 1 || !capture->buffers.items[0]->raw || capture->saved.count)
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"only a capture of one raw dump can be counted again; for others, "
			"clear the trace, add the next and reset the decoder");
	if (decoder->verify || selects_part(&decoder->selection))
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "counting again takes neither a bound nor TCS_ENGINE_VERIFY; "
				  "remove them, or reset the decoder for each trace");
	return NULL;
}

/* Not just any source: one that is no instruction trace has taught nothing about registers. */
static const struct source *busiest_source(const struct tcs_decoder *decoder)
{
	const struct tcs_count *count, *most = tcs_decoder_count_at(decoder, 0);

	for (size_t i = 1; (count = tcs_decoder_count_at(decoder, i)); i++)
		if (count->context->source->bytes > most->context->source->bytes)
			most = count;
	return (const struct source *)most->context->source;
}

static struct tcs_error *begin(struct tcs_decoder *decoder)
{
	const struct buffer *first = decoder->trace.capture->buffers.items[0];
	struct recount *recount = calloc(1, sizeof(*recount));

	if (!recount)
		return tcsi_error_memory();
	recount->blob = (struct blob){ .name = first->blob->name, .fd = -1 };
	recount->fragment = first->fragments.items[0];
	recount->buffer = (struct buffer){ .name = first->name,
					   .blob = &recount->blob,
					   .fragments = { &recount->fragment, 1, 1 },
					   .raw = true };
	recount->model = busiest_source(decoder);
	decoder->recount = recount;
	decoder->merge.keeps_decoders = true;
	decoder->merge.threads = 1;
	decoder->merge.setup.progress = NULL;
	decoder->trace.contexts.anonymous = true;
	/* What was found by reading ahead holds only for the trace that was read. */
	for (size_t i = 0; i < decoder->trace.code.patchings.count; i++)
		decoder->trace.code.patchings.items[i]->doubts_open_sites = true;
	for (size_t i = 0; i < decoder->trace.source_list.sources.count; i++) {
		tcsi_table_clear(&decoder->trace.source_list.sources.items[i]->guests);
		decoder->trace.source_list.sources.items[i]->patch_changes.count = 0;
	}
	return NULL;
}

static struct tcs_error *index_bytes(struct tcs_decoder *decoder, const void *bytes, size_t size)
{
	struct frame_index *index = decoder->trace.source_list.indexes.items[0];
	struct recount *recount = decoder->recount;
	struct trace_layout layout = LAYOUT_WHOLE;
	struct tcs_error *error;

	recount->blob.bytes = bytes;
	recount->blob.size = recount->fragment.size = size;
	layout.framing = index->framing;
	layout.saved_as = index->layout.saved_as;
	layout.may_slip = index->layout.may_slip;
	layout.checks_ids = true;
	error = tcsi_index_build(index, &recount->buffer, &layout);
	index->unflushed = ends_unflushed(index);
	return error;
}

/* A program that moves to another CPU shows up under a new trace ID, from a like unit. */
static struct tcs_error *update_sources(struct tcs_decoder *decoder)
{
	struct source_list *source_list = &decoder->trace.source_list;
	const struct frame_index *index = source_list->indexes.items[0];
	bool known[TRACE_ID_COUNT] = { false };

	for (size_t i = 0; i < source_list->sources.count; i++) {
		struct source *source = source_list->sources.items[i];

		source->public.bytes = index->bytes[source->stream_id];
		known[source->stream_id] = true;
	}
	for (unsigned id = 1; id <= TRACE_ID_LAST; id++) {
		struct source source;

		if (known[id] || !index->bytes[id] ||
		    !tcsi_selects(&decoder->selection, TCS_SELECT_ID, id))
			continue;
		source = *decoder->recount->model;
		source.stream_id = id;
		source.public.id = (int)id;
		source.public.bytes = index->bytes[id];
		if (!tcsi_source_list_add(source_list, &source))
			return tcsi_error_memory();
	}
	return NULL;
}

static struct tcs_error *count_bytes(struct tcs_decoder *decoder, const void *bytes, size_t size)
{
	struct tcs_error *error = index_bytes(decoder, bytes, size);

	if (!error)
		error = update_sources(decoder);
	decoder->merge.next_source = 0;
	if (!error)
		error = tcsi_pass_count(decoder);
	error = tcsi_first_error(error, tcsi_merge_stop(&decoder->merge));
	if (error)
		tcsi_counters_zero(&decoder->counters);
	else if (!decoder->diagnostics.ran_selected)
		error = tcsi_explain_nothing_decoded(decoder);
	return error;
}

struct tcs_error *tcs_decoder_recount(struct tcs_decoder *decoder, const void *bytes, size_t size)
{
	struct tcs_error *error = decoder->recount ? NULL : refuse(decoder);

	if (!error && decoder->progress.cancelled)
		error = error_cancelled();
	if (!error && !decoder->recount)
		error = begin(decoder);
	if (error)
		return error;
	tcsi_notes_clear(&decoder->trace.notes);
	tcsi_table_empty(&decoder->count_table);
	diagnostics_empty(&decoder->diagnostics);
	error = count_bytes(decoder, bytes, size);
	tcsi_count_table_total(&decoder->count_table, &decoder->diagnostics);
	diagnostics_conclude(&decoder->diagnostics);
	decoder->diagnostics.health.complete &= !error;
	decoder->state = error ? PASS_SPENT : PASS_COUNTED;
	return error;
}
