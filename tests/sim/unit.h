/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_UNIT_H
#define SIM_UNIT_H

#include "options.h"
#include "program.h"

/* The trace unit that the encoder plays, as a container must describe it to a decoder. */
struct unit {
	const char *core;
	bool ete;
	bool m_profile;
	bool waits_take_atoms;
	uint32_t configr;
	uint32_t idr0;
	uint32_t idr1;
	uint32_t idr2;
	uint32_t idr8;
	uint32_t devarch;
};

struct unit unit_describe(const struct options *options, const struct program *program);

/* The trace ID that Linux long gave to a CPU. */
uint8_t unit_trace_id(size_t cpu);

#endif
