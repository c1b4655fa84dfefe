/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_DECODER_H
#define TCS_PASS_DECODER_H

#include <tracecs/decoder.h>

#include "pass/part.h"
#include "pass/recount.h"
#include "pass/restore.h"
#include "pass/workers.h"

enum pass_state {
	PASS_NOT_BEGUN,
	PASS_READING,
	PASS_READ,
	PASS_COUNTED,
	PASS_SPENT, /* it failed, or was used for something else */
};

struct tcs_decoder {
	struct tcs_capture *capture;
	enum engine_policy policy;
	bool verify;
	unsigned threads;
	struct selection selection;
	struct progress progress;
	struct table block_cache;

	/* Of the current pass. */
	enum pass_state state;
	const struct joiner *joiner; /* set it beforehand to have ranges joined */
	bool numbered; /* set it beforehand if tcsi_decoder_skipped() will be used */
	bool needs_order; /* its result depends on what ran when */
	struct tcs_error *deferred; /* until the events before it have been read */
	const struct tcs_event *unread; /* what tcs_decoder_read() had no room for */
	size_t unread_count;
	struct source_list source_list;
	struct code code;
	struct contexts contexts;
	struct counters counters;
	struct table count_table;
	struct diagnostics diagnostics;
	struct merge merge;
	struct part part;
	struct restored restored;
	struct division division;
	struct notes notes;
	struct recount *recount; /* NULL until the pass is made again on other bytes */
};

struct tcs_error *tcsi_refuse_if_begun(const struct tcs_decoder *decoder);

/* Finds the sources, for a pass that goes its own way over them, and so refuses saved counts. */
struct tcs_error *tcsi_decoder_begin(struct tcs_decoder *decoder);

/*
 * The events of tcs_decoder_read() without its copy; they stay valid until the next call. A count
 * of 0 is the end. After each batch, tell tcsi_decoder_took() how many instructions it held.
 */
struct tcs_error *tcsi_decoder_next(struct tcs_decoder *decoder, const struct tcs_event **events,
				    size_t *count);

/* Ends a pass that is no longer wanted, and its threads. */
void tcsi_decoder_give_up(struct tcs_decoder *decoder);

static inline void tcsi_decoder_took(struct tcs_decoder *decoder, uint64_t instructions)
{
	decoder->diagnostics.instructions += instructions;
}

/* Add this to a count of the instructions read, to number the latest batch's as --from does. */
static inline uint64_t tcsi_decoder_skipped(const struct tcs_decoder *decoder)
{
	return decoder->part.skipped;
}

/* Makes a whole pass, in order, until `visit` returns false. */
struct tcs_error *tcsi_decoder_visit(struct tcs_decoder *decoder,
				     bool (*visit)(void *data, const struct tcs_event *event),
				     void *data);

#endif
