// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/sync.h"

#include "protocol/packet.h"

/* How far after an A-sync the Trace Info packet is looked for. */
#define INFO_DISTANCE (STREAM_LOOKAHEAD - ETM4_LONGEST_PACKET)

static bool skip_to_trace_info(struct stream *stream, const struct trace_config *config)
{
	size_t size = stream_need(stream, STREAM_LOOKAHEAD);
	struct etm4_parser parser;
	struct etm4_packet packet;

	tcsi_etm4_parser_init(&parser, config);
	for (size_t at = 0; at < MIN(size, INFO_DISTANCE); at += packet.size) {
		tcsi_etm4_parse(&parser, stream->next + at, size - at, &packet);
		if (packet.kind == ETM4_TRACE_INFO) {
			stream->next += at;
			return true;
		}
		if (packet.kind == ETM4_BAD || packet.kind == ETM4_INCOMPLETE)
			break;
	}
	return false;
}

bool tcsi_sync_find(struct stream *stream, const struct trace_config *config, uint64_t *skipped)
{
	bool etm4 = config_is_etm4(config);
	uint64_t zeros = 0, passed = 0;

	*skipped = 0;
	while (stream_need(stream, 1)) {
		uint8_t byte = *stream->next++;

		passed++;
		if (byte == 0x80 && zeros >= (etm4 ? ETM4_SYNC_ZEROS : ETM3_SYNC_ZEROS) &&
		    (!etm4 || skip_to_trace_info(stream, config)))
			return true;
		zeros = byte ? 0 : zeros + 1;
		if (byte && !(etm4 && byte == ETM4_HEADER_IGNORE))
			*skipped = passed;
	}
	return false;
}
