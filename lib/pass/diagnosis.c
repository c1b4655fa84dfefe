// SPDX-License-Identifier: BSD-3-Clause
#include "pass/diagnosis.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <tracecs.h>

#include "flow/opencsd.h"
#include "image/kernel/patch_table.h"
#include "infer/register_traits.h"
#include "pass/missing.h"
#include "pass/stages.h"
#include "protocol/names.h"

#define ONLY_ITM "it has only ITM and DWT packets, and no instruction trace"

static const char *advice_on_corruption(const struct source *source)
{
	if (source->index->buffer->raw && !config_is_etm4(&source->config))
		return "the dump is damaged, or other code ran, or it needs --core and --reg ETMCR "
		       "(context IDs, cycle counts, return stack); if it is circular or holds "
		       "older trace, give --write-pointer";
	if (source->index->buffer->raw)
		return "the dump is damaged, or other code ran, or it needs --core or --reg: "
		       "TRCCONFIGR (return stack), TRCIDR0 (Q elements), TRCIDR2 (VMIDs, WFI), "
		       "TRCIDR8 (speculation) or TRCDEVARCH (ETE); if it "
		       "is circular or holds older trace, give --write-pointer";
	return "the trace is damaged, or its registers are wrong, or other code ran";
}

static struct tcs_error *explain_no_sources(const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	const struct buffer *buffer;

	if (!capture->buffers.count)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "the capture has no trace buffer; add one");
	if (decoder->trace.source_list.unselected)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no trace matches the buffer, trace ID and CPU asked for; "
				  "csdecode --format=summary without them lists what there is",
				  capture->buffers.items[0]->blob->name);
	buffer = capture->buffers.items[0];
	if (buffer->recording && tcsi_account_for_bytes(decoder).other)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: all its trace has IDs that none of the recorded CPUs has; "
				  "record again, with no other trace source enabled",
				  buffer->blob->name);
	if (buffer->recording)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"%s: the recording holds no trace; check that the traced code ran on a CPU "
			"with a path to the sink, and that the recorder saved its buffers",
			buffer->blob->name);
	if (!buffer->blob->size)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: the file is empty; check that the sink was enabled and that "
				  "tracing ran",
				  buffer->blob->name);
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: none of its %" PRIu64
			  " bytes comes from an instruction trace unit; check that it is CoreSight "
			  "trace, that a source was enabled, and the framing",
			  buffer->blob->name, buffer->blob->size);
}

static struct tcs_error *explain_no_sync(const struct tcs_decoder *decoder)
{
	const struct source *largest = decoder->trace.source_list.sources.items[0];
	char which[32] = "the file";

	for (size_t i = 1; i < decoder->trace.source_list.sources.count; i++)
		if (decoder->trace.source_list.sources.items[i]->public.bytes >
		    largest->public.bytes)
			largest = decoder->trace.source_list.sources.items[i];
	if (largest->stream_id != TRACE_ID_NONE)
		snprintf(which, sizeof(which), "trace ID 0x%x", largest->stream_id);
	return tcsi_error(
		TCS_ERROR_NOTHING_DECODED,
		"%s: %s has %" PRIu64 " byte%s and no %s synchronisation packet, so decoding "
		"cannot start; if it is such trace, capture more trace, or shorten the "
		"synchronisation period (%s)",
		source_file_name(largest), which, largest->public.bytes,
		plural(largest->public.bytes), tcsi_protocol_name(largest->config.protocol),
		config_is_etm4(&largest->config) ? "TRCSYNCPR" : "ETMSYNCFR");
}

static struct tcs_error *explain_wrong_code(const char *name, const struct suspect_image *suspect)
{
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: where the trace runs, %s %s; give the code that ran", name,
			  tcs_image_path(suspect->image),
			  suspect->blanks ? "has only zeros or ones"
					  : "does not lead to the next branch or exception");
}

struct tcs_error *tcsi_explain_nothing_decoded(const struct tcs_decoder *decoder)
{
	const struct diagnostics *diagnostics = &decoder->diagnostics;
	const struct first_gap *missing = &diagnostics->first[TCS_GAP_MISSING_CODE],
			       *corrupt = &diagnostics->first[TCS_GAP_CORRUPT];
	const char *name;

	if (!decoder->trace.source_list.sources.count)
		return explain_no_sources(decoder);
	name = source_file_name(decoder->trace.source_list.sources.items[0]);
	if (tcsi_has_only_itm(&decoder->trace.source_list))
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: " ONLY_ITM
				  "; list them with plain csdecode, or turn the ETM on",
				  name);
	if (!diagnostics->synchronised)
		return explain_no_sync(decoder);
	if (diagnostics->ran && decoder->selection.values[TCS_SELECT_PID].count &&
	    !decoder->trace.capture->recordings.count)
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"%s: only perf.data says which process a thread belongs to; select with "
			"--tid, from those that csreport --sort=thread lists",
			name);
	if (diagnostics->ran)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no code ran in the process or thread asked for; csreport "
				  "--sort=thread lists those that did",
				  name);
	if (diagnostics->suspect_images.count)
		return explain_wrong_code(name, table_entry(&diagnostics->suspect_images, 0));
	if (missing->source)
		return tcsi_explain_missing_code(decoder);
	if (corrupt->source)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: the packets stop making sense at offset %" PRIu64
				  ", before any instruction; %s",
				  source_file_name(corrupt->source), corrupt->offset,
				  advice_on_corruption(corrupt->source));
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: the trace synchronises, but never gives an address, a context and a "
			  "branch to follow; check the trace filters, or capture more",
			  name);
}

static void warn_of_gaps(struct tcs_decoder *decoder, enum tcs_gap_reason reason, const char *what,
			 const char *advice)
{
	const struct first_gap *first = &decoder->diagnostics.first[reason];
	uint64_t count = decoder->diagnostics.health.gaps[reason];

	if (count)
		tcsi_warn(&decoder->trace.notes,
			  "%" PRIu64 " gap%s %s, first at offset %" PRIu64 " of %s; %s", count,
			  plural(count), what, first->offset, source_file_name(first->source),
			  advice);
}

/* The first gap for lost trace may be only the end of a dump, and that has another remedy. */
static void warn_of_loss(struct tcs_decoder *decoder)
{
	const struct first_gap *first = &decoder->diagnostics.first[TCS_GAP_LOST];
	const struct frame_index *index = first->source ? first->source->index : NULL;
	bool at_end = index && index->end - first->offset <= STREAM_LOOKAHEAD &&
		      !index->buffer->recording;

	if (at_end && index->cut_id >= 0 && index->framing == TCS_FRAMING_FRAMES)
		tcsi_warn(&decoder->trace.notes,
			  "%s: its last frame has only %" PRIu64
			  " of %d bytes, so the end of the trace "
			  "is lost; flush and stop the formatter before reading the buffer, and "
			  "copy all of it",
			  index->buffer->blob->name,
			  (index->end - index->layout.frame_offset) % FRAME_SIZE, FRAME_SIZE);
	else if (at_end && index->unflushed)
		tcsi_warn(&decoder->trace.notes,
			  "%s: it does not end with the padding of a flush, so the end of the "
			  "trace may "
			  "be lost; flush and stop the formatter before reading the buffer, and "
			  "copy all of it%s",
			  index->buffer->blob->name,
			  index->buffer->raw ? ", or vouch for its end with --trace-size" : "");
	else if (at_end && index->framing == TCS_FRAMING_NONE)
		tcsi_warn(&decoder->trace.notes,
			  "%s: it ends within a packet or at an overflow, so the end of the trace "
			  "is lost; stop the trace unit before reading the buffer, and copy all of "
			  "it",
			  index->buffer->blob->name);
	else if (index && index->slips)
		warn_of_gaps(decoder, TCS_GAP_LOST, "where trace was lost",
			     "bytes were dropped or added between the frames, so lower the port's "
			     "rate, or check its wire and the receiver's clock");
	else if (index && (index->damaged || index->starts_with_zeros))
		warn_of_gaps(
			decoder, TCS_GAP_LOST, "where trace was lost or overwritten",
			"the file has zeros or other bytes that are no frames, so copy it again");
	else if (index)
		warn_of_gaps(decoder, TCS_GAP_LOST,
			     "where trace was lost to overflow, truncation or a pause",
			     "unless it was paused, trace less or use a larger buffer");
}

static void note_gaps(struct tcs_decoder *decoder)
{
	const struct diagnostics *diagnostics = &decoder->diagnostics;

	warn_of_gaps(decoder, TCS_GAP_NO_PATH, "where the trace gives no path",
		     "turn Q elements off to see every instruction");
	warn_of_loss(decoder);
	if (diagnostics->first[TCS_GAP_CORRUPT].source)
		warn_of_gaps(decoder, TCS_GAP_CORRUPT, "where the packets make no sense",
			     advice_on_corruption(diagnostics->first[TCS_GAP_CORRUPT].source));
}

static bool has_inferred_etm4(const struct source_list *source_list)
{
	for (size_t i = 0; i < source_list->sources.count; i++)
		if (source_is_inferred(source_list->sources.items[i]))
			return true;
	return false;
}

static void warn_of_suspects(struct tcs_decoder *decoder, const struct suspect_image *suspect)
{
	const char *cause = "this code contradicts the trace or was reached through missing code";
	const char *advice = "check that it is the code that ran";
	const struct diagnostics *diagnostics = &decoder->diagnostics;
	unsigned share = hundredths_of_percent(diagnostics->health.suspect_instructions,
					       diagnostics->instructions);

	if (has_inferred_etm4(&decoder->trace.source_list))
		advice = "check that it is the code that ran, and whether WFI and WFE take atoms "
			 "(--reg TRCIDR2, bit 31)";
	if (tcsi_image_is_unpatched_kernel(suspect->image))
		advice = "the kernel patches its own text, so use a copy of its memory (perf "
			 "record --kcore)";
	if (tcsi_has_patches(suspect->image) && decoder->trace.code.patchings.count) {
		cause = "the trace does not settle how the kernel patched this code, or "
			"contradicts it";
		advice = "a longer trace of the same boot (--patches) or a copy of the kernel's "
			 "memory (perf record --kcore) may tell";
	}
	if (suspect->blanks)
		tcsi_warn(&decoder->trace.notes,
			  "%s: %" PRIu64 " gap%s where it has only zeros or ones in place of code, "
			  "first at 0x%" PRIx64 "; %s",
			  tcs_image_path(suspect->image), suspect->blanks, plural(suspect->blanks),
			  suspect->first_blank, advice);
	if (suspect->strays)
		tcsi_warn(&decoder->trace.notes,
			  "%s: %" PRIu64
			  " gap%s where its code does not lead to the next branch or "
			  "exception; %s",
			  tcs_image_path(suspect->image), suspect->strays, plural(suspect->strays),
			  advice);
	if (!suspect->ranges)
		return;
	tcsi_warn(&decoder->trace.notes,
		  "%s: %" PRIu64 " range%s suspect, because %s; %s. In all, %u.%02u%% of the "
		  "instructions are suspect",
		  tcs_image_path(suspect->image), suspect->ranges,
		  suspect->ranges == 1 ? " is" : "s are", cause, advice, share / 100, share % 100);
}

static bool has_source(const struct source_list *source_list, const struct buffer *buffer,
		       bool in_same_input)
{
	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];
		const struct buffer *its = source->index->buffer;

		if (in_same_input ? its->input == buffer->input && !source->unsynchronised
				  : its == buffer)
			return true;
	}
	return false;
}

/* Only a source can report a gap, so a dead board among good ones would pass unnoticed. */
static void note_silent_buffers(struct tcs_decoder *decoder)
{
	const struct source_list *source_list = &decoder->trace.source_list;
	struct tcs_health *health = &decoder->diagnostics.health;

	for (size_t i = 0; !source_list->unselected && i < source_list->indexes.count; i++) {
		const struct frame_index *index = source_list->indexes.items[i];
		const struct buffer *buffer = index->buffer;

		if (!has_source(source_list, buffer, true)) {
			if (i != buffer->input)
				continue;
			tcsi_warn(&decoder->trace.notes,
				  "%s: nothing in it could be decoded; give it alone to learn why, "
				  "or leave it out",
				  buffer->blob->name);
		} else if (!index->ends_in_loss || !buffer->recording ||
			   has_source(source_list, buffer, false)) {
			continue;
		}
		health->gaps[TCS_GAP_LOST]++;
		health->complete = false;
	}
}

static bool order_is_missed(struct tcs_decoder *decoder, const struct frame_index *index)
{
	if (index->order == ORDER_KNOWN ||
	    (index->order == ORDER_UNKNOWN && !decoder->trace.needs_order))
		return false;
	tcsi_warn(
		&decoder->trace.notes,
		"%s: it may be a circular buffer saved as it lay, and where its newest trace ends "
		"cannot be told; give --write-pointer (0 if it is in order)",
		index->buffer->name);
	return true;
}

/* What is missing has no place in the trace, and so no event. Whoever found it has warned. */
static void count_unplaced_losses(struct tcs_decoder *decoder)
{
	const struct source_list *source_list = &decoder->trace.source_list;
	struct tcs_health *health = &decoder->diagnostics.health;
	const struct recording *last = NULL;
	uint64_t losses = source_list->dropped;

	for (size_t i = 0; i < source_list->indexes.count; i++) {
		const struct frame_index *index = source_list->indexes.items[i];
		const struct recording *recording = index->buffer->recording;

		losses += order_is_missed(decoder, index);
		losses += recording && recording != last && tcsi_recording_lacks_records(recording);
		last = recording;
	}
	health->gaps[TCS_GAP_LOST] += losses;
	health->gaps[TCS_GAP_CORRUPT] += source_list->misreadings;
	health->complete &= !losses && !source_list->misreadings;
}

static void warn_of_overlays(struct tcs_decoder *decoder)
{
	const struct dispute *first = &decoder->diagnostics.first_dispute;
	uint64_t count = decoder->diagnostics.overlaid;
	const char *cause = "the trace does not tell which ran", *remedy = "give only that one";

	if (first->refuted) {
		cause = "neither fits all of the trace, as when they are loaded in turn";
		remedy = "decode each one's part (--from, --to) with that file alone";
	} else if (decoder->trace.capture->is_live) {
		cause = "the start of a stream cannot tell which runs later";
		remedy = "give only one, or decode the trace from a file";
	}
	tcsi_warn(&decoder->trace.notes,
		  "%" PRIu64 " range%s suspect, because %s and %s have different code at the same "
		  "addresses (first at 0x%" PRIx64
		  ") and %s; %s, or if they ran elsewhere, give their "
		  "addresses as FILE@0xADDRESS",
		  count, count == 1 ? " is" : "s are", tcs_image_path(first->shown),
		  tcs_image_path(first->hidden), first->address, cause, remedy);
}

void tcsi_note_diagnostics(struct tcs_decoder *decoder)
{
	const struct diagnostics *diagnostics = &decoder->diagnostics;
	const struct table *suspects = &diagnostics->suspect_images;

	for (size_t i = 0; i < decoder->trace.source_list.sources.count; i++) {
		const struct source *source = decoder->trace.source_list.sources.items[i];

		if (source->unsynchronised)
			tcsi_note(
				&decoder->trace.notes,
				"%s: skipped trace ID 0x%x, whose %" PRIu64
				" byte%s no %s synchronisation packet%s",
				source->public.buffer, (unsigned)source->public.id,
				source->public.bytes, source->public.bytes == 1 ? " has" : "s have",
				tcsi_protocol_name(source->config.protocol),
				source->index->buffer->raw ? " (an STM source, or too little trace)"
							   : "");
	}
	if (tcsi_has_only_itm(&decoder->trace.source_list)) {
		tcsi_note(&decoder->trace.notes, "%s: " ONLY_ITM,
			  source_file_name(decoder->trace.source_list.sources.items[0]));
		return;
	}
	tcsi_note_missing_code(decoder);
	note_gaps(decoder);
	note_silent_buffers(decoder);
	count_unplaced_losses(decoder);
	for (size_t i = 0; i < suspects->count; i++)
		warn_of_suspects(decoder, table_entry(suspects, i));
	if (diagnostics->overlaid && diagnostics->first_dispute.shown)
		warn_of_overlays(decoder);
	if (diagnostics->uncommitted)
		tcsi_warn(&decoder->trace.notes,
			  "the last %" PRIu64
			  " range%s suspect, because the trace ends before the core "
			  "commits them: they may have run only speculatively, or a fault stopped "
			  "it there",
			  diagnostics->uncommitted,
			  diagnostics->uncommitted == 1 ? " is" : "s are");
	if (diagnostics->ambiguous)
		tcsi_warn(&decoder->trace.notes,
			  "%" PRIu64 " range%s suspect (first in %s), having run about when the "
			  "process put other "
			  "code at the same addresses; only timestamps from the virtual counter "
			  "(Armv8.4) can tell which ran",
			  diagnostics->ambiguous, diagnostics->ambiguous == 1 ? " is" : "s are",
			  diagnostics->ambiguous_command ? diagnostics->ambiguous_command
							 : "an unknown command");
	if (diagnostics->unordered)
		tcsi_note(&decoder->trace.notes,
			  "the trace has no timestamps, or only zeros, so its "
			  "sources are in buffer order, not time order");
}
