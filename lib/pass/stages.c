// SPDX-License-Identifier: BSD-3-Clause
#include "pass/stages.h"

#include <inttypes.h>

#include "protocol/reader.h"
#include "protocol/sync.h"

/* Healthy trace gives several instructions a byte. */
#define BYTES_PER_INSTRUCTION_LIMIT 16

#define SYNC_REMEDY(name)                                                                        \
	"; most of the trace comes before a synchronisation point, so shorten the period (" name \
	") or capture more"

struct stages {
	uint64_t syncs;
	uint64_t packets;
};

struct byte_account tcsi_account_for_bytes(const struct tcs_decoder *decoder)
{
	const struct source_list *source_list = &decoder->trace.source_list;
	struct byte_account account = decoder->diagnostics.bytes;

	for (size_t i = 0; i < source_list->indexes.count; i++) {
		const struct frame_index *index = source_list->indexes.items[i];
		uint64_t size = index->arrived,
			 rest = index->scanned - index->before_frames - index->lost;

		for (size_t f = 0; f < index->buffer->fragments.count; f++)
			size += index->buffer->fragments.items[f].size;
		for (unsigned id = index->framing != TCS_FRAMING_NONE; id <= TRACE_ID_LAST; id++) {
			account.other += index->bytes[id];
			rest -= index->bytes[id];
		}
		account.total += size;
		account.stale += size - index->scanned;
		account.before_sync += index->before_frames;
		account.lost += index->lost;
		account.padding += rest;
	}
	for (size_t i = 0; i < source_list->sources.count; i++)
		account.other -= source_list->sources.items[i]->public.bytes;
	if (decoder->part.ended || decoder->part.skips)
		account.unread = account.total - account.decoded - account.padding -
				 account.before_sync - account.lost - account.stale - account.other;
	return account;
}

static void count_older(struct stream *stream, const struct source *source, struct stages *stages)
{
	struct older_packet packet;
	struct older_parser parser;
	enum boundary boundary;
	uint64_t skipped;
	size_t size;

	tcsi_older_parser_init(&parser, &source->config);
	while (tcsi_stream_next_stretch(stream, &boundary)) {
		while (tcsi_sync_find(stream, &source->config, &skipped)) {
			for (; (size = stream_need(stream, OLDER_LONGEST_PACKET)) &&
			       (packet = tcsi_older_parse(&parser, stream->next, size)).kind <
				       OLDER_BAD;
			     stream->next += packet.size) {
				stages->packets++;
				stages->syncs += packet.kind == OLDER_I_SYNC;
			}
		}
	}
}

/* A pass of its own, so that the engines need count nothing. */
static struct tcs_error *count_source(const struct source *source, struct stages *stages)
{
	struct packet_reader reader;
	struct etm4_packet packet;

	if (source_is_itm(source))
		return NULL;
	if (!tcsi_reader_open(&reader, source))
		return tcsi_error_memory();
	reader.waits_for_commits = false;
	if (!config_is_etm4(&source->config))
		count_older(reader.stream, source, stages);
	while (tcsi_reader_next(&reader, &packet)) {
		stages->packets += packet.kind != ETM4_OVERFLOW;
		stages->syncs += packet.kind == ETM4_TRACE_INFO;
	}
	return tcsi_reader_close(&reader);
}

/* The stage at which most was lost, and the remedy; NULL if enough came through. */
static const char *narrowest_stage(const struct diagnostics *diagnostics,
				   const struct byte_account *account, bool etm4)
{
	if (!diagnostics->ran_selected)
		return "";
	if (account->before_sync > account->decoded && account->before_sync > account->lost)
		return etm4 ? SYNC_REMEDY("TRCSYNCPR") : SYNC_REMEDY("ETMSYNCFR");
	if (account->lost > account->decoded)
		return "; most of the trace gives no packets, so check the framing and registers";
	if (diagnostics->health.gaps[TCS_GAP_MISSING_CODE] &&
	    diagnostics->instructions < account->decoded / BYTES_PER_INSTRUCTION_LIMIT)
		return "; few packets give instructions, so add the code that is missing";
	return NULL;
}

struct tcs_error *tcsi_note_stages(struct tcs_decoder *decoder)
{
	struct byte_account account = tcsi_account_for_bytes(decoder);
	const struct source *late = decoder->diagnostics.first[TCS_GAP_BEFORE_SYNC].source;
	const char *remedy = narrowest_stage(&decoder->diagnostics, &account,
					     !late || config_is_etm4(&late->config));
	uint64_t instructions = decoder->diagnostics.instructions;
	size_t ids = decoder->trace.source_list.sources.count;
	struct stages stages = { 0 };
	struct tcs_error *error = NULL;

	/* The packets of a stream can no longer be counted. */
	for (size_t i = 0; i < ids; i++)
		if (decoder->trace.source_list.sources.items[i]->index->trimmed)
			return NULL;

	for (size_t i = 0; remedy && !error && i < ids; i++)
		error = count_source(decoder->trace.source_list.sources.items[i], &stages);
	if (remedy && !error)
		tcsi_note(&decoder->trace.notes,
			  "%" PRIu64 " byte%s -> %zu trace ID%s -> %" PRIu64
			  " synchronisation point%s -> %" PRIu64 " packet%s -> %" PRIu64
			  " instruction%s%s",
			  account.total, plural(account.total), ids, plural(ids), stages.syncs,
			  plural(stages.syncs), stages.packets, plural(stages.packets),
			  instructions, plural(instructions), remedy);
	return error;
}
