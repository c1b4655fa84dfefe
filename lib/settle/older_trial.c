// SPDX-License-Identifier: BSD-3-Clause
/* Chooses among the set-ups of ETMv3 and PTM that the packets allow, by how each fits the code. */
#include <stdlib.h>

#include "infer/older_setups.h"
#include "infer/register_sample.h"
#include "infer/register_traits.h"
#include "settle/registers.h"
#include "settle/trial.h"

/* How a set-up did on a source's sample. */
struct outcome {
	struct trace_config config;
	struct trial trial;
	uint64_t faults;
};

struct outcomes {
	struct outcome *items;
	size_t count, capacity;
};

/* By faults for each range, where one more of each keeps a few ranges from counting as flawless. */
static bool is_better(const struct outcome *a, const struct outcome *b)
{
	return a->trial.ranges &&
	       (a->faults + 1) * (b->trial.ranges + 1) < (b->faults + 1) * (a->trial.ranges + 1);
}

static struct tcs_error *run(struct trace *trace, struct source sample, struct outcome *outcome)
{
	struct tcs_error *error;

	sample.config = outcome->config;
	error = tcsi_trial_run(trace, &sample, NULL, &outcome->trial);
	outcome->faults = outcome->trial.troubles + outcome->trial.contradictions;
	return error;
}

/* The packets of PTM cannot show its return stack. */
static struct tcs_error *add_outcome(struct trace *trace, const struct source *sample,
				     const struct trace_config *config, struct outcomes *outcomes)
{
	struct outcome plain = { .config = *config }, with_stack = plain;
	struct tcs_error *error = run(trace, *sample, &plain);

	with_stack.config.registers.value[REG_ETMCR] |= ETMCR_RETURN_STACK;
	if (!error && config->protocol == TCS_PROTOCOL_PTM && plain.faults &&
	    !register_given(&trace->capture->overrides, REG_ETMCR)) {
		error = run(trace, *sample, &with_stack);
		plain = is_better(&with_stack, &plain) ? with_stack : plain;
	}
	return error || ARRAY_PUSH(outcomes, plain) ? error : tcsi_error_memory();
}

/* Whether it fits about as well as the best, and gives another result. */
static bool is_rival(const struct trace *trace, const struct outcome *other,
		     const struct outcome *best)
{
	return other->trial.ranges && other->faults <= best->faults &&
	       2 * other->trial.ranges >= best->trial.ranges &&
	       (other->trial.digest != best->trial.digest ||
		(trace->needs_order && other->trial.event_digest != best->trial.event_digest));
}

/* Leaves only its rivals among a source's doubts. */
static struct tcs_error *choose(struct trace *trace, struct source *source,
				const struct outcomes *outcomes)
{
	struct source_list *list = &trace->source_list;
	const struct outcome *best = outcomes->items;
	size_t kept = 0;

	for (size_t i = 1; i < outcomes->count; i++)
		best = is_better(&outcomes->items[i], best) ? &outcomes->items[i] : best;
	source->config = best->config;
	source->public.protocol = best->config.protocol;
	for (size_t i = 0; i < list->doubts.count; i++)
		if (list->doubts.items[i].source != source)
			list->doubts.items[kept++] = list->doubts.items[i];
	list->doubts.count = kept;
	for (size_t i = 0; i < outcomes->count; i++)
		if (is_rival(trace, &outcomes->items[i], best) &&
		    !ARRAY_PUSH(&list->doubts,
				(struct register_doubt){ source, TRAIT_OLDER_SETUP,
							 outcomes->items[i].config, false }))
			return tcsi_error_memory();
	return NULL;
}

struct tcs_error *tcsi_older_setup_try(struct trace *trace, struct source *source)
{
	const struct source_list *list = &trace->source_list;
	struct outcomes outcomes = { 0 };
	struct source sample = *source;
	struct frame_index head;
	size_t windows;
	struct tcs_error *error = tcsi_older_sample_windows(source, &windows);

	head = index_head(source->index, windows);
	sample.index = &head;
	if (!error)
		error = add_outcome(trace, &sample, &source->config, &outcomes);
	for (size_t i = 0; !error && i < list->doubts.count; i++)
		if (list->doubts.items[i].source == source)
			error = add_outcome(trace, &sample, &list->doubts.items[i].other,
					    &outcomes);
	if (!error)
		error = choose(trace, source, &outcomes);
	free(outcomes.items);
	return error;
}
