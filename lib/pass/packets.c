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
	bool stopped;
	bool synchronised;
};

static void take_packet(void *data, uint64_t offset, const uint8_t *bytes, size_t size,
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
	if (!listing->stopped && offset >= listing->offsets.from && offset <= listing->offsets.to)
		listing->stopped = !listing->visit(
			listing->data, &(struct tcs_packet){ &listing->source->public, offset,
							     bytes, size, name, description });
}

/* Feeds bytes that lie side by side in the file, so that OpenCSD's indices are offsets. */
static void feed_piece(struct packet_lister *lister, struct stream *stream)
{
	uint64_t offset = stream_offset(stream, stream->next);
	size_t size = 1;

	while (stream->next + size < stream->end &&
	       stream_offset(stream, stream->next + size) == offset + size)
		size++;
	tcsi_packet_lister_feed(lister, stream->next, size, offset);
	stream->next += size;
}

static struct tcs_error *list_source(struct listing *listing)
{
	struct stream *stream = tcsi_stream_new(listing->source->index, listing->source->stream_id);
	struct packet_lister *lister = NULL;
	enum boundary boundary;
	struct tcs_error *error =
		stream ? tcsi_packet_lister_new(listing->source, take_packet, listing, &lister)
		       : tcsi_error_memory();

	while (!error && !listing->stopped && tcsi_stream_next_stretch(stream, &boundary)) {
		while (!listing->stopped && stream_need(stream, 1))
			feed_piece(lister, stream);
		tcsi_packet_lister_break(lister);
		error = stream_take_error(stream);
	}
	tcsi_packet_lister_free(lister);
	tcsi_stream_free(stream);
	return error;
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
	for (size_t i = 0; !error && i < decoder->trace.source_list.sources.count; i++) {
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
	struct listing listing = { .visit = visit, .data = data, .offsets.to = UINT64_MAX };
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
	for (size_t i = 0; !error && i < decoder->trace.source_list.sources.count; i++) {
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
