// SPDX-License-Identifier: BSD-3-Clause
#include "flow/clock.h"

#include "protocol/quick.h"

#define NANOSECONDS UINT64_C(1000000000)

bool tcsi_clock_recorded(const struct source *source, uint64_t ticks, uint64_t *time)
{
	const struct recording *recording = source->index->buffer->recording;

	return recording && ticks && tcsi_recording_time(recording, ticks, time);
}

bool tcsi_clock_nanoseconds(const struct source *source, uint64_t ticks, uint64_t *nanoseconds)
{
	uint64_t hz = source->clock_hz;

	if (tcsi_clock_recorded(source, ticks, nanoseconds))
		return true;
	if (!hz || ticks / hz >= UINT64_MAX / NANOSECONDS)
		return false;
	*nanoseconds = ticks / hz * NANOSECONDS + ticks % hz * NANOSECONDS / hz;
	return true;
}

void tcsi_clock_look_ahead(const struct source *source, const struct etm4_parser *parser,
			   const uint8_t *bytes, size_t size, struct moment *moment)
{
	struct etm4_parser ahead = *parser;
	struct etm4_packet packet;
	bool stopped = false;
	uint64_t time;

	for (size_t at = 0; at < size; at += packet.size) {
		at = (size_t)(skip_groups(bytes + at, bytes + size) - bytes);
		tcsi_etm4_parse(&ahead, bytes + at, size - at, &packet);
		if (etm4_loses_sync(packet.kind))
			return;
		/* A thread changes its own mappings only while it is in the kernel. */
		stopped |= packet.kind == ETM4_TRACE_ON ||
			   (packet.context_bytes && packet.state.exception_level == 0);
		if (packet.kind == ETM4_TIMESTAMP &&
		    tcsi_clock_recorded(source, packet.value, &time)) {
			moment->to = time;
			moment->from = stopped ? MIN(moment->from, time) : time;
			return;
		}
	}
}
