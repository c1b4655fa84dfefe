/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_FRAMING_SCORE_H
#define TCS_INFER_FRAMING_SCORE_H

#include "trace/index.h"

/* Many synchronisation periods at the usual 4096 bytes. */
#define SAMPLE_SIZE 65536

/* Some of a dump, and room to sort it by trace ID. */
struct dump_sample {
	const struct trace_config *config;
	bool any_protocol; /* ETMv3 and PTM count too, though that is ETMv4 */
	uint64_t offset;
	size_t size;
	uint8_t bytes[SAMPLE_SIZE];
	struct frame_byte unpacked[SAMPLE_SIZE];
	uint8_t sorted[SAMPLE_SIZE];
};

struct score {
	uint64_t valid; /* bytes of packets after a sync. Wrong framing does not last long */
	uint64_t older; /* those of them that are of ETMv3 or PTM */
	unsigned oddities; /* trace IDs, and places where a port is out of step */
	bool sane_ids;
	bool begins; /* its first bytes are a trace ID and an A-sync, as when a sink starts */
	bool flushed; /* it is whole frames, from a trace ID to padding */
};

struct score tcsi_framing_score(struct dump_sample *sample, enum tcs_framing framing,
				unsigned frame_offset);

#endif
