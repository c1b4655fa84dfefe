// SPDX-License-Identifier: BSD-3-Clause
/* Finds out whether a register that had to be assumed changes the answer. */
#include "infer/register_traits.h"
#include "infer/registers.h"
#include "settle/registers.h"
#include "settle/trial.h"

static void keep(struct trace *trace, const struct register_doubt *doubt)
{
	tcsi_warn_of_doubt(doubt, &trace->notes);
	trace->source_list.misreadings++;
}

struct tcs_error *tcsi_doubts_try(struct trace *trace)
{
	struct trial assumed = { 0 }, other;

	for (size_t i = 0; i < trace->source_list.doubts.count; i++) {
		const struct register_doubt *doubt = &trace->source_list.doubts.items[i];
		struct source source = *doubt->source;
		struct tcs_error *error = NULL;
		bool differs;

		if (!i || doubt[-1].source != doubt->source)
			error = tcsi_trial_run(trace, doubt->source, &trace->paths, &assumed);
		source.config = doubt->other;
		if (!error)
			error = tcsi_trial_run(trace, &source, NULL, &other);
		if (error)
			return error;
		differs = other.digest != assumed.digest ||
			  (trace->needs_order && other.event_digest != assumed.event_digest);
		/* The whole trace may rule out what its sample did not. */
		if (differs && (assumed.troubles || !other.troubles))
			keep(trace, doubt);
	}
	return NULL;
}

void tcsi_doubts_of_packets(struct trace *trace)
{
	for (size_t i = 0; i < trace->source_list.doubts.count; i++)
		if (trace->source_list.doubts.items[i].trait != TRAIT_DEPTH &&
		    !trace->source_list.doubts.items[i].needs_code)
			keep(trace, &trace->source_list.doubts.items[i]);
}
