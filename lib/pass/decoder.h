/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_DECODER_H
#define TCS_PASS_DECODER_H

/* Only this folder may include this. The others have pass.h, consumer.h and position.h. */

#include "flow/event_counts.h"
#include "pass/live.h"
#include "pass/part.h"
#include "pass/pass.h"
#include "pass/position.h"
#include "pass/restore.h"

enum pass_state {
	PASS_NOT_BEGUN,
	PASS_READING,
	PASS_READ,
	PASS_REREADING, /* after a seek */
	PASS_COUNTED,
	PASS_SPENT, /* it failed, or was used for something else */
};

struct tcs_decoder {
	/* The caller's settings. */
	struct selection selection;
	bool verify;
	bool keeps_counts, merges_counts;

	struct progress progress;

	struct trace trace;

	/* Of the current pass. */
	enum pass_state state;
	struct previewer previewer;
	struct pass_needs needs;
	bool skips_itm; /* its consumers have no use for such events; a caller who reads gets them
			 */
	bool seekable, counting;
	bool has_cycles; /* a source counts them */
	struct live live;
	struct merge merge;
	struct part part;
	struct division division;
	struct batch unread; /* what tcs_decoder_read() had no room for */
	struct tcs_error *deferred; /* until the events before it have been read */
	struct recount *recount; /* NULL until the pass is made again on other bytes */

	/* Its results. */
	struct diagnostics diagnostics;
	struct counters counters;
	struct table count_table;
	struct event_counts event_counts;
	struct cycle_shares cycle_shares;
	struct restored restored;
};

static inline bool pass_has_counts(const struct tcs_decoder *decoder)
{
	return decoder->state == PASS_COUNTED ||
	       (decoder->needs.counts &&
		(decoder->state == PASS_READ || decoder->state == PASS_REREADING));
}

/* Whether it is waiting for more of a stream, and has counted what came before. */
static inline bool pass_has_counts_so_far(const struct tcs_decoder *decoder)
{
	return decoder->state == PASS_READING && decoder->merge.starved &&
	       (decoder->counting || decoder->needs.counts);
}

/* Only finds the sources, for a pass that goes its own way over them. It refuses saved counts. */
struct tcs_error *tcsi_pass_find_sources(struct tcs_decoder *decoder);

/* It stays PASS_NOT_BEGUN if a stream needs more input first. */
struct tcs_error *tcsi_pass_begin(struct tcs_decoder *decoder, bool counting);

/* Runs the merge to its end, into the count table. */
struct tcs_error *tcsi_pass_count(struct tcs_decoder *decoder);

#endif
