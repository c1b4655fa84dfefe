/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_RELAY_H
#define TCS_PASS_RELAY_H

/*
 * Decodes sources into events ahead of their reader, with several threads. A relay is one source,
 * as a joined of legs that meet at seams. It has only one leg for as long as that keeps up with the
 * reader. All functions here are for the reader's thread, which decodes too while it would wait.
 */

#include "pass/leg.h"

struct crew;
struct relay;

struct crew_setup {
	unsigned threads; /* with the reader's */
	struct decode_setup track; /* its counters and diagnostics are not used */
	const struct joiner *joiner; /* may be NULL */
	bool by_fragment; /* no batch may have events of two */
	struct division *division;
};

/* NULL when memory runs out. */
struct crew *tcsi_crew_new(const struct crew_setup *setup);

/* Stops the threads, and frees the relays. */
void tcsi_crew_free(struct crew *crew);

/* `diagnostics` are added to as the events are taken, and are whole at the end. */
struct tcs_error *tcsi_relay_new(struct crew *crew, const struct source *source,
				 enum engine_policy policy, struct diagnostics *diagnostics,
				 struct relay **made);

/* Gives the next events in exchange for the batch's own. There are none at the end. */
struct tcs_error *tcsi_relay_take(struct relay *relay, struct batch *batch);

#endif
