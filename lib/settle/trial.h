/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_SETTLE_TRIAL_H
#define TCS_SETTLE_TRIAL_H

#include "settle/trace.h"

/* How well a source decodes with some registers. */
struct trial {
	uint64_t ranges;
	uint64_t troubles; /* places where the trace and the code disagree */
	uint64_t contradictions; /* unconditional branches that were not taken */
	uint64_t digest; /* of the ranges, and the threads that ran them */
	uint64_t event_digest; /* of all else that registers can change */
	uint64_t returns_found, returns_lost; /* of functions that called no other */
	uint64_t erets; /* that code went on from */
	uint64_t eret_packets;
	bool may_have_waited; /* if this is false, no WFI or WFE ran */

	uint64_t next; /* where the code says that execution goes on */
	uint64_t return_site;
	bool may_be_unfinished; /* an exception's address may lie inside the last instruction */
	bool returning;
	bool after_eret;
};

/* Scores one more event. */
void tcsi_trial_take(struct trial *trial, const struct tcs_event *event);

/* It leaves nothing but what it adds to `paths`, which is NULL for registers that may be wrong. */
struct tcs_error *tcsi_trial_run(struct trace *trace, const struct source *source,
				 struct path_cache *paths, struct trial *trial);

#endif
