/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_CLOCK_H
#define TCS_FLOW_CLOCK_H

#include "flow/context.h"
#include "protocol/packet.h"

/*
 * A timestamp in nanoseconds. False, with those unchanged, if neither the input nor the user said
 * how to convert it.
 */
bool tcsi_clock_nanoseconds(const struct source *source, uint64_t ticks, uint64_t *nanoseconds);

/* A timestamp as the time of the source's recording, which its mappings are dated in. */
bool tcsi_clock_recorded(const struct source *source, uint64_t ticks, uint64_t *time);

/* Its other bytes must be zeros. */
static inline void fill_timestamp(struct tcs_timestamp *timestamp, const struct source *source,
				  uint64_t ticks, bool has_cycles, uint64_t cycles)
{
	timestamp->ticks = ticks;
	timestamp->has_cycles = has_cycles;
	timestamp->cycles = has_cycles ? cycles : 0;
	timestamp->has_nanoseconds = tcsi_clock_nanoseconds(source, ticks, &timestamp->nanoseconds);
}

/*
 * Narrows the moment of the code that comes next in the stream by the timestamp that follows
 * it, if one is near.
 */
void tcsi_clock_look_ahead(const struct source *source, const struct etm4_parser *parser,
			   const uint8_t *bytes, size_t size, struct moment *moment);

#endif
