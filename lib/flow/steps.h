/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_STEPS_H
#define TCS_FLOW_STEPS_H

/* Turns the paths that the block engine's loop has taken into counts or events. */

#include "flow/counters.h"
#include "flow/emitter.h"
#include "trace/stream.h"

struct step {
	const struct path *path;
	struct path_summary summary;
	uint32_t packets; /* the low half of the address of its first atom's packet */
	uint32_t packet_ends; /* of a short path, as a group's; 0 for the others, which know their
				 own */
};

static inline struct step step_of(const struct path_slot *slot, const uint8_t *packets,
				  uint32_t packet_ends)
{
	return (struct step){ slot->path, slot->summary, (uint32_t)(uintptr_t)packets,
			      packet_ends };
}

/* Of a step whose path has them. */
static inline const uint32_t *step_range_numbers(const struct path_table *table,
						 const struct step *step)
{
	return table->range_numbers.items + table->first_numbers.items[step->summary.number];
}

static inline uint64_t step_packet_ends(const struct step *step, const uint32_t *range_numbers)
{
	uint64_t ends;

	memcpy(&ends, range_numbers - 2, sizeof(ends));
	return step->packet_ends ? step->packet_ends : ends;
}

/* These return false when memory runs out. */
bool tcsi_steps_count(struct counters *counters, struct binding *binding, const struct step *step,
		      const struct step *end);
bool tcsi_steps_report(struct emitter *emitter, const struct binding *binding,
		       const struct stream *stream, const struct step *step,
		       const struct step *end);

/* Writes the ranges of steps whose packets are in the stream's window, from their compact form. */
void tcsi_write_ranges_avx512(struct tcs_event *event, const struct binding *binding,
			      const struct stream *stream, const struct step *step,
			      const struct step *end);

#endif
