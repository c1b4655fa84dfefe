// SPDX-License-Identifier: BSD-3-Clause
#include "decode/diagnosis.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <tracecs.h>

#include "decode/names.h"
#include "decode/opencsd.h"

#define ADVICE_SIZE 1024
#define SYNC_REMEDY "capture more trace, or shorten the synchronisation period (TRCSYNCPR)"

static bool is_other_machine(const struct tcs_image *image, bool aarch64)
{
	return tcsi_image_machine(image) == (aarch64 ? IMAGE_MACHINE_ARM : IMAGE_MACHINE_AARCH64);
}

static const char *machine_name(bool aarch64)
{
	return aarch64 ? "AArch64" : "32-bit Arm";
}

/* What to do about code that is missing, judging by the files that were given. */
static void advise_on_code(const struct tcs_decoder *decoder, char advice[ADVICE_SIZE])
{
	const struct first_gap *gap = &decoder->findings.first[TCS_GAP_MISSING_CODE];
	const struct placements *given = &decoder->capture->given;
	const struct image_segment *segments;
	const struct placement *placement;
	size_t count;

	for (size_t i = 0; i < given->list.count; i++) {
		placement = &given->list.items[i];
		if (is_other_machine(placement->image, gap->aarch64)) {
			snprintf(advice, ADVICE_SIZE,
				 "%s is %s code, but the trace is of %s; give the build that ran",
				 tcs_image_path(placement->image), machine_name(!gap->aarch64),
				 machine_name(gap->aarch64));
			return;
		}
		if (tcsi_image_needs_address(placement->image) && !placement->bias) {
			snprintf(advice, ADVICE_SIZE,
				 "%s is position-independent, so say where it was loaded: --elf "
				 "FILE@0xADDRESS",
				 tcs_image_path(placement->image));
			return;
		}
	}
	if (!given->list.count || decoder->findings.ran) {
		snprintf(advice, ADVICE_SIZE, "give that code with --elf or --raw-image");
		return;
	}
	placement = &given->list.items[0];
	segments = tcsi_image_segments(placement->image, &count);
	snprintf(advice, ADVICE_SIZE,
		 "%s has code at 0x%" PRIx64 "-0x%" PRIx64
		 ", so give the file that ran, or where it was loaded: FILE@0xADDRESS",
		 tcs_image_path(placement->image), segments[0].address + placement->bias,
		 segments[count - 1].address + segments[count - 1].size + placement->bias);
}

static const char *advice_on_corruption(const struct source *source)
{
	if (source->index->buffer->raw)
		return "the dump is damaged, or needs other registers (--core; --reg "
		       "TRCCONFIGR=0x1001 if the return stack was on), or other code ran";
	return "the trace is damaged, or its registers are wrong, or other code ran";
}

static struct tcs_error *explain_no_sources(const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->capture;
	const struct buffer *buffer;

	if (!capture->buffers.count)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "the capture has no trace buffer; add one");
	if (decoder->survey.unselected)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no trace matches the buffer, trace ID and CPU asked for; "
				  "csdecode --format=summary without them lists what there is",
				  capture->buffers.items[0]->blob->name);
	buffer = capture->buffers.items[0];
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
	const struct source *largest = decoder->survey.sources.items[0];
	char which[32] = "the file";

	for (size_t i = 1; i < decoder->survey.sources.count; i++)
		if (decoder->survey.sources.items[i]->public.bytes > largest->public.bytes)
			largest = decoder->survey.sources.items[i];
	if (largest->stream_id != TRACE_ID_NONE)
		snprintf(which, sizeof(which), "trace ID 0x%x", largest->stream_id);
	return tcsi_error(
		TCS_ERROR_NOTHING_DECODED,
		"%s: %s has %" PRIu64 " byte%s and no %s synchronisation packet, so decoding "
		"cannot start; if it is such trace, " SYNC_REMEDY,
		largest->index->buffer->blob->name, which, largest->public.bytes,
		plural(largest->public.bytes), tcsi_protocol_name(largest->config.protocol));
}

struct tcs_error *tcsi_explain_nothing_decoded(const struct tcs_decoder *decoder)
{
	const struct findings *findings = &decoder->findings;
	const struct first_gap *missing = &findings->first[TCS_GAP_MISSING_CODE],
			       *corrupt = &findings->first[TCS_GAP_CORRUPT];
	char advice[ADVICE_SIZE];
	const char *name;

	if (!decoder->survey.sources.count)
		return explain_no_sources(decoder);
	if (!findings->synchronised)
		return explain_no_sync(decoder);
	name = decoder->survey.sources.items[0]->index->buffer->blob->name;
	if (findings->ran)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: no code ran in the process or thread asked for; csreport "
				  "--sort=thread lists those that did",
				  name);
	if (missing->source) {
		advise_on_code(decoder, advice);
		return tcsi_error(
			TCS_ERROR_NOTHING_DECODED,
			"%s: there is no code for any traced address, such as 0x%" PRIx64 "; %s",
			missing->source->index->buffer->blob->name, missing->address, advice);
	}
	if (corrupt->source)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "%s: the packets stop making sense at offset %" PRIu64
				  ", before any instruction; %s",
				  corrupt->source->index->buffer->blob->name, corrupt->offset,
				  advice_on_corruption(corrupt->source));
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "%s: the trace synchronises, but never gives an address, a context and a "
			  "branch to follow; check the trace filters, or capture more",
			  name);
}

static void warn_of_gaps(struct tcs_decoder *decoder, enum tcs_gap_reason reason, const char *what,
			 const char *advice)
{
	const struct first_gap *first = &decoder->findings.first[reason];
	uint64_t count = decoder->findings.health.gaps[reason];

	if (count)
		tcsi_warn(&decoder->notes,
			  "%" PRIu64 " gap%s %s, first at offset %" PRIu64 " of %s; %s", count,
			  plural(count), what, first->offset,
			  first->source->index->buffer->blob->name, advice);
}

static void note_gaps(struct tcs_decoder *decoder)
{
	const struct findings *findings = &decoder->findings;
	uint64_t missing = findings->health.gaps[TCS_GAP_MISSING_CODE];
	char advice[ADVICE_SIZE];

	if (missing) {
		advise_on_code(decoder, advice);
		tcsi_warn(&decoder->notes,
			  "%" PRIu64 " gap%s where code is missing, first at 0x%" PRIx64 "; %s",
			  missing, plural(missing), findings->first[TCS_GAP_MISSING_CODE].address,
			  advice);
	}
	warn_of_gaps(decoder, TCS_GAP_NO_PATH, "where the trace gives no path",
		     "turn Q elements off to see every instruction");
	warn_of_gaps(decoder, TCS_GAP_LOST, "where trace was lost to overflow or truncation",
		     "trace less, or use a larger buffer");
	if (findings->first[TCS_GAP_CORRUPT].source)
		warn_of_gaps(decoder, TCS_GAP_CORRUPT, "where the packets make no sense",
			     advice_on_corruption(findings->first[TCS_GAP_CORRUPT].source));
}

static void note_unused_files(struct tcs_decoder *decoder)
{
	const struct placements *given = &decoder->capture->given;
	const bool *ran = decoder->findings.ran_in_state;

	for (size_t i = 0; ran[0] != ran[1] && i < given->list.count; i++)
		if (is_other_machine(given->list.items[i].image, ran[1]))
			tcsi_warn(&decoder->notes,
				  "%s was not used: it is %s code, but the trace is of %s",
				  tcs_image_path(given->list.items[i].image), machine_name(!ran[1]),
				  machine_name(ran[1]));
}

void tcsi_note_findings(struct tcs_decoder *decoder)
{
	const struct table *suspects = &decoder->findings.suspect_images;

	for (size_t i = 0; i < decoder->survey.sources.count; i++) {
		const struct source *source = decoder->survey.sources.items[i];

		if (source->unsynchronised)
			tcsi_note(&decoder->notes,
				  "%s: skipped trace ID 0x%x, whose %" PRIu64
				  " byte%s no %s synchronisation packet%s",
				  source->public.buffer, (unsigned)source->public.id,
				  source->public.bytes,
				  source->public.bytes == 1 ? " has" : "s have",
				  tcsi_protocol_name(source->config.protocol),
				  source->index->buffer->raw
					  ? " (an STM or ITM source, or too little trace)"
					  : "");
	}
	note_gaps(decoder);
	note_unused_files(decoder);
	for (size_t i = 0; i < suspects->count; i++) {
		const struct suspect_image *suspect = table_entry(suspects, i);

		tcsi_warn(&decoder->notes,
			  "%s: %" PRIu64
			  " range%s suspect, because this code contradicts the trace or was "
			  "reached through missing code; check that it is the code that ran",
			  tcs_image_path(suspect->image), suspect->ranges,
			  suspect->ranges == 1 ? " is" : "s are");
	}
	if (decoder->findings.speculative && tcsi_opencsd_is_old())
		tcsi_warn(&decoder->notes,
			  "OpenCSD %s has faults in decoding speculative trace, and only the known "
			  "ones are worked around; use 1.8.0 or later",
			  tcs_opencsd_version());
}
