// SPDX-License-Identifier: BSD-3-Clause
#include "flow/older_engine.h"

/* Room for the syncs, timestamps and waits between an instruction and the exception that cancels
 * it.
 */
#define CANCEL_DISTANCE 96

enum fate {
	FATE_STANDS,
	FATE_CANCELLED,
	FATE_UNSEEN, /* the bytes end first */
};

/*
 * Of an ETMv3 instruction or exception return, from the bytes after it. OpenCSD takes back only an
 * instruction that has a packet to itself. On a Cortex-M, an exception that cancels a return is a
 * tail chain, and the instruction that asked for the return stands.
 */
static enum fate find_fate(struct older_parser parser, const uint8_t *bytes, size_t size,
			   bool is_m_profile)
{
	struct older_packet packet;

	for (size_t at = 0; at < size; at += packet.size) {
		packet = tcsi_older_parse(&parser, bytes + at, size - at);
		if (packet.kind == OLDER_INCOMPLETE)
			break;
		if (packet.kind == OLDER_BRANCH || packet.kind == OLDER_I_SYNC ||
		    packet.kind == OLDER_BAD || packet.atoms ||
		    (packet.kind == OLDER_EXCEPTION_RETURN && is_m_profile))
			return packet.kind == OLDER_BRANCH && packet.cancels ? FATE_CANCELLED
									     : FATE_STANDS;
	}
	return FATE_UNSEEN;
}

enum run_status tcsi_older_engine_step(struct older_parser *parser, struct opencsd *opencsd,
				       struct stream *stream, const struct trace_config *config,
				       uint64_t *offset)
{
	size_t size = MIN(stream_need(stream, CANCEL_DISTANCE), CANCEL_DISTANCE);
	bool may_wait = size < CANCEL_DISTANCE && stream_may_go_on(stream);
	struct older_packet packet = { .kind = OLDER_INCOMPLETE };
	struct older_parser after = *parser;
	const uint8_t *bytes = stream->next;
	enum fate fate = FATE_STANDS;

	if (size)
		packet = tcsi_older_parse(&after, bytes, size);
	if (!parser->ptm &&
	    (packet.kind == OLDER_EXCEPTION_RETURN || (packet.kind == OLDER_ATOMS && packet.atoms)))
		fate = find_fate(after, bytes + packet.size, size - packet.size,
				 config_is_m_profile(config));
	if (may_wait && (packet.kind == OLDER_INCOMPLETE || fate == FATE_UNSEEN))
		return RUN_STARVED;
	*offset = stream_offset(stream, bytes);
	if (packet.kind >= OLDER_BAD)
		return !size                      ? RUN_ENDED
		       : packet.kind == OLDER_BAD ? RUN_BAD_PACKET
						  : RUN_TRUNCATED;
	*parser = after;
	stream->next += packet.size;
	if (packet.kind == OLDER_A_SYNC)
		return RUN_GOING;
	if (fate == FATE_CANCELLED)
		tcsi_opencsd_cancel(opencsd, MAX(packet.atoms, 1));
	if (!tcsi_opencsd_feed(opencsd, bytes, packet.size, *offset))
		return RUN_ASTRAY;
	if (parser->ptm) {
		tcsi_opencsd_expect_ranges(opencsd, packet.atoms, *offset);
		return RUN_GOING;
	}
	/* Any packet but a branch makes it report what it holds back, and so cancel nothing itself.
	 */
	if (packet.kind == OLDER_EXCEPTION_RETURN || packet.atoms)
		tcsi_opencsd_feed(opencsd, (const uint8_t[]){ OLDER_HEADER_IGNORE }, 1, *offset);
	tcsi_opencsd_cancel(opencsd, 0);
	if (packet.kind == OLDER_BRANCH || packet.kind == OLDER_I_SYNC)
		tcsi_opencsd_note_address(opencsd, parser->address);
	return RUN_GOING;
}
