// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/reader.h"

#include "protocol/sync.h"

bool tcsi_reader_open(struct packet_reader *reader, const struct source *source)
{
	*reader = (struct packet_reader){
		.source = source, .stream = tcsi_stream_new(source->index, source->stream_id)
	};
	tcsi_etm4_parser_init(&reader->initial, &source->config);
	reader->waits_for_commits = reader->initial.speculation_depth;
	return reader->stream != NULL;
}

struct tcs_error *tcsi_reader_close(struct packet_reader *reader)
{
	struct tcs_error *error = tcsi_stream_close(reader->stream);

	if (!error && reader->speculation.out_of_memory)
		error = tcsi_error_memory();
	tcsi_speculation_free(&reader->speculation);
	return error;
}

static bool synchronise(struct packet_reader *reader)
{
	const struct trace_config *config = &reader->source->config;
	enum boundary boundary;
	uint64_t skipped;

	while (!reader->in_step) {
		if (!reader->in_stretch && !tcsi_stream_next_stretch(reader->stream, &boundary))
			return false;
		reader->in_stretch = reader->in_step =
			tcsi_sync_find(reader->stream, config, &skipped);
	}
	reader->parser = reader->initial;
	tcsi_speculation_start(&reader->speculation, config, &reader->parser);
	return true;
}

/* True if the packet is for the caller, and neither waits to be committed nor ends the run. */
static bool read_packet(struct packet_reader *reader, struct etm4_packet *packet)
{
	struct stream *stream = reader->stream;
	size_t size = stream_need(stream, ETM4_LONGEST_PACKET);
	bool speculative = reader->waits_for_commits;

	reader->offset = stream_offset(stream, stream->next);
	packet->kind = ETM4_INCOMPLETE;
	if (size)
		tcsi_etm4_parse(&reader->parser, stream->next, size, packet);
	reader->was_bad = packet->kind == ETM4_BAD;
	reader->was_zero = reader->was_bad && !*stream->next;
	if (packet->kind != ETM4_BAD && packet->kind != ETM4_INCOMPLETE)
		stream->next += packet->size;
	reader->in_step = !etm4_loses_sync(packet->kind) &&
			  (!speculative ||
			   tcsi_speculation_add(&reader->speculation, packet, reader->offset));
	reader->loss_is_due = !reader->in_step;
	if (!reader->in_step && speculative)
		tcsi_speculation_end(&reader->speculation);
	return reader->in_step && !speculative;
}

bool tcsi_reader_next(struct packet_reader *reader, struct etm4_packet *packet)
{
	for (;;) {
		if (reader->waits_for_commits &&
		    tcsi_speculation_take(&reader->speculation, packet, &reader->offset))
			return true;
		if (reader->loss_is_due) {
			reader->loss_is_due = false;
			*packet = (struct etm4_packet){ .kind = ETM4_OVERFLOW };
			return true;
		}
		if (!reader->in_step && !synchronise(reader))
			return false;
		if (read_packet(reader, packet))
			return true;
	}
}

bool tcsi_reader_skip_groups(struct packet_reader *reader, struct group_list *list)
{
	struct stream *stream = reader->stream;
	size_t size = (size_t)(stream->end - stream->next);

	if (!reader->in_step || reader->waits_for_commits || size <= QUICK_LOOKAHEAD ||
	    *stream->next < ETM4_HEADER_FIRST_ATOM)
		return false;
	tcsi_list_groups(list, stream->next, MIN(size - QUICK_LOOKAHEAD, MOST_GROUP_BYTES),
			 &reader->parser);
	stream->next += tcsi_pass_listed_groups(list, &reader->parser);
	return list->count;
}
