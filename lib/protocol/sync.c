// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/sync.h"

#include "protocol/packet.h"

/* How far after an A-sync the Trace Info packet is looked for. */
#define INFO_DISTANCE (STREAM_LOOKAHEAD - ETM4_LONGEST_PACKET)

enum verdict {
	SYNC_FALSE,
	SYNC_TRUE,
	SYNC_UNDECIDED
};

/* From the last byte of an A-sync. It moves only to a Trace Info packet. */
static enum verdict skip_to_trace_info(struct stream *stream, const struct trace_config *config)
{
	size_t size = stream_need(stream, STREAM_LOOKAHEAD), at;
	struct etm4_parser parser;
	struct etm4_packet packet;

	tcsi_etm4_parser_init(&parser, config);
	for (at = 1; at < size && at <= INFO_DISTANCE; at += packet.size) {
		tcsi_etm4_parse(&parser, stream->next + at, size - at, &packet);
		if (packet.kind == ETM4_TRACE_INFO) {
			stream->next += at;
			return SYNC_TRUE;
		}
		if (packet.kind == ETM4_BAD)
			return SYNC_FALSE;
		if (packet.kind == ETM4_INCOMPLETE)
			break;
	}
	return at <= INFO_DISTANCE && size < STREAM_LOOKAHEAD && stream_may_go_on(stream)
		       ? SYNC_UNDECIDED
		       : SYNC_FALSE;
}

bool tcsi_sync_search(struct sync_search *search, struct stream *stream,
		      const struct trace_config *config)
{
	bool etm4 = config_is_etm4(config);

	while (stream_need(stream, 1)) {
		uint8_t byte = *stream->next;

		if (byte == 0x80 && search->zeros >= (etm4 ? ETM4_SYNC_ZEROS : OLDER_SYNC_ZEROS)) {
			enum verdict verdict =
				etm4 ? skip_to_trace_info(stream, config) : SYNC_TRUE;

			stream->next += !etm4;
			search->found = verdict == SYNC_TRUE;
			if (verdict != SYNC_FALSE)
				return search->found;
		}
		stream->next++;
		search->passed++;
		search->zeros = byte ? 0 : search->zeros + 1;
		if (byte && !(etm4 && byte == ETM4_HEADER_IGNORE))
			search->skipped = search->passed;
	}
	return !stream_may_go_on(stream);
}

bool tcsi_sync_find(struct stream *stream, const struct trace_config *config, uint64_t *skipped)
{
	struct sync_search search = { 0 };

	tcsi_sync_search(&search, stream, config);
	*skipped = search.skipped;
	return search.found;
}
