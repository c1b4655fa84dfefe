// SPDX-License-Identifier: BSD-3-Clause
#include <stdio.h>
#include <string.h>

#include "flow/opencsd.h"
#include "infer/registers.h"
#include "pass/diagnosis.h"
#include "settle/registers.h"

struct listing {
	const struct source *source;
	tcs_packet_function visit;
	void *data;
	struct interval offsets; /* of the packets to list; `to` is inclusive */
	const struct progress *progress;
	bool stopped;
	bool synchronised;
};

static bool take_packet(void *data, uint64_t offset, const uint8_t *bytes, size_t size,
			const char *text)
{
	struct listing *listing = data;
	size_t length = strcspn(text, " :");
	char name[64], description[1024];

	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	snprintf(description, sizeof(description), "%s",
		 text + length + strspn(text + length, " :"));
	for (length = strlen(description); length && strchr("; ", description[length - 1]);
	     length--)
		description[length - 1] = '\0';
	listing->synchronised |= strstr(name, "ASYNC") || strstr(name, "A_SYNC");
	if (offset >= listing->offsets.from && offset <= listing->offsets.to)
		listing->stopped = !listing->visit(
			listing->data, &(struct tcs_packet){ &listing->source->public, offset,
							     bytes, size, name, description });
	return !listing->stopped && !listing->progress->cancelled;
}

/* An ITM's packets are its events. */
static struct tcs_error *list_source(struct listing *listing)
{
	struct tcs_error *error =
		source_is_itm(listing->source) || listing->progress->cancelled
			? NULL
			: tcsi_opencsd_list(listing->source, take_packet, listing);

	return error || !listing->progress->cancelled ? error : error_cancelled();
}

struct extent {
	const struct source *source;
	struct interval offsets;
	bool begun;
};

/* Decodes the part to learn, for each source, which packets its events come from. */
static struct tcs_error *list_part(struct tcs_decoder *decoder, struct listing *listing)
{
	struct table extents = TABLE_OF(struct extent, const void *);
	struct tcs_error *error;
	struct batch batch;

	while (!(error = tcsi_pass_next(decoder, &batch)) && batch.count) {
		const struct tcs_event *events = batch.events;
		struct extent *extent = tcsi_table_get(&extents, &events->context->source);

		if (!extent) {
			error = tcsi_error_memory();
			break;
		}
		if (!extent->begun)
			extent->offsets.from = events->offset;
		extent->offsets.to = events[batch.count - 1].offset;
		extent->begun = true;
	}
	for (size_t i = 0;
	     !error && !listing->stopped && i < decoder->trace.source_list.sources.count; i++) {
		const struct extent *extent =
			tcsi_table_find(&extents, &decoder->trace.source_list.sources.items[i]);

		if (!extent)
			continue;
		listing->source = extent->source;
		listing->offsets = extent->offsets;
		error = list_source(listing);
	}
	tcsi_table_clear(&extents);
	return error;
}

struct tcs_error *tcs_decoder_packets(struct tcs_decoder *decoder, tcs_packet_function visit,
				      void *data)
{
	struct listing listing = { .visit = visit,
				   .data = data,
				   .offsets.to = UINT64_MAX,
				   .progress = &decoder->progress };
	struct tcs_error *error;

	if (selects_by_thread(&decoder->selection))
		return tcsi_error(TCS_ERROR_ARGUMENT, "packets cannot be selected by process or "
						      "thread; select a trace ID or a CPU");
	if (selects_part(&decoder->selection))
		return list_part(decoder, &listing);
	error = tcsi_pass_find_sources(decoder);
	if (error)
		return error;
	tcsi_doubts_of_packets(&decoder->trace);
	error = tcsi_registers_report(&decoder->trace.source_list, decoder->trace.capture,
				      &decoder->trace.notes);
	for (size_t i = 0;
	     !error && !listing.stopped && i < decoder->trace.source_list.sources.count; i++) {
		listing.source = decoder->trace.source_list.sources.items[i];
		error = list_source(&listing);
	}
	tcsi_inferred_note(&decoder->trace.source_list.inferred, &decoder->trace.notes);
	decoder->diagnostics.health.complete = !error && listing.synchronised &&
					       !decoder->trace.source_list.dropped &&
					       !decoder->trace.source_list.misreadings;
	return error || listing.synchronised || listing.stopped
		       ? error
		       : tcsi_explain_nothing_decoded(decoder);
}
