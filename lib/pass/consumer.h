/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_CONSUMER_H
#define TCS_PASS_CONSUMER_H

/* What takes the ordered events of a pass. Several can share one pass, and none sees the decoder.
 */

#include <tracecs/decoder.h>

#include "flow/path.h"
#include "pass/preview.h"

/* Events of one source, which stay valid until the next batch comes. */
struct batch {
	const struct tcs_event *events;
	size_t count; /* 0 at the end */
	bool in_time_order; /* with the batches of the other sources of its buffer or recording */
	bool before_part; /* they only lead up to the part that the user asked for */
	uint64_t skipped; /* instructions before these that were left out, since they precede the
			     part */
	bool has_time;
	uint64_t nanoseconds; /* of the timestamp after them */
	const void *preview; /* the consumer's, of these events and perhaps more; often NULL */
};

struct pass_needs {
	bool numbers; /* it numbers instructions, so `skipped` must be exact and no trace be jumped
		       */
	bool lead_up; /* the batches before the part; this implies `numbers` */
	bool times; /* a batch must end at each timestamp, even where there is only one source */
	bool counts; /* the decoder is to have its counts afterwards, as from tcs_decoder_count() */
	bool by_source; /* even merged ones are to say which source ran the code */
	bool takes_paths; /* it knows EVENT_PATH, which is much faster */
	bool itm; /* the batches of ITM sources */
	bool cycles; /* the counts are to have them, if the trace does */
	bool only_with_cycles, only_without_cycles; /* for any other trace, it gets no batch */
};

/*
 * It is called once when the pass is over, even if that failed or never began, to make the result
 * and free `data`. Returns the error that it got, or else its own.
 */
typedef struct tcs_error *finish_function(void *data, struct tcs_error *error);

struct consumer {
	void *data; /* NULL if memory ran out in making it: the pass then fails */
	/* Returns false if it wants no more. */
	bool (*consume)(void *data, const struct batch *batch);
	finish_function *finish; /* may be NULL */
	struct pass_needs needs;
	struct previewer previewer; /* that of one consumer in a pass is used */
};

/* Makes the decoder's pass, until it ends or one of the consumers wants no more. */
struct tcs_error *tcsi_pass_run(struct tcs_decoder *decoder, const struct consumer *consumers,
				size_t count);

static inline struct tcs_error *pass_run_one(struct tcs_decoder *decoder, struct consumer consumer)
{
	return tcsi_pass_run(decoder, &consumer, 1);
}

/* The same for a function that takes one event at a time. */
struct tcs_error *tcsi_pass_visit(struct tcs_decoder *decoder, bool itm,
				  bool (*visit)(void *data, const struct tcs_event *event),
				  void *data);

#endif
