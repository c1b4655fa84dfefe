// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "infer/register_sample.h"
#include "infer/register_traits.h"
#include "infer/registers.h"
#include "settle/registers.h"
#include "settle/trial.h"

/* For a source whose first sample has no return to judge by. */
#define LARGER_SAMPLE_SIZE (16 * REGISTER_SAMPLE_SIZE)

/* The trials of one source. */
struct inquiry {
	struct trace *trace;
	const struct source *source;
	struct traits *traits;
	struct path_cache *guesses; /* for registers that may be wrong; all sources share it */
	size_t windows;
	struct trial best; /* with the traits found so far */
};

static struct tcs_error *run_trial(const struct inquiry *inquiry, const struct traits *traits,
				   struct path_cache *paths, struct trial *trial)
{
	struct frame_index index = index_head(inquiry->source->index, inquiry->windows);
	struct source source = *inquiry->source;
	struct tcs_error *error =
		tcsi_traits_apply(traits, inquiry->trace->capture, &source.config);

	*trial = (struct trial){ 0 };
	source.index = &index;
	return error ? error : tcsi_trial_run(inquiry->trace, &source, paths, trial);
}

static struct tcs_error *try_windows(struct inquiry *inquiry, size_t windows)
{
	if (!windows || windows == inquiry->windows)
		return NULL;
	inquiry->windows = windows;
	return run_trial(inquiry, inquiry->traits, &inquiry->trace->paths, &inquiry->best);
}

static struct tcs_error *try_larger_sample(struct inquiry *inquiry)
{
	struct etm4_parser parser;
	struct tcs_error *error;
	struct sample sample;

	tcsi_etm4_parser_init(&parser, &inquiry->source->config);
	error = tcsi_sample_take(
		&sample, inquiry->source,
		(struct reading){ parser.vmid_size, parser.cycles_commit, parser.ete },
		LARGER_SAMPLE_SIZE);
	tcsi_sample_free(&sample);
	return error || !sample.periods ? error : try_windows(inquiry, sample.windows);
}

static struct tcs_error *try_with(const struct inquiry *inquiry, enum trait trait,
				  struct trial *trial)
{
	struct traits traits = *inquiry->traits;

	trait_set(&traits, trait, true);
	return run_trial(inquiry, &traits, inquiry->guesses, trial);
}

/* With the return stack on, the trace leaves out where such returns lead. */
static struct tcs_error *find_return_stack(struct inquiry *inquiry)
{
	const struct trial *best = &inquiry->best;
	struct tcs_error *error = NULL;
	struct trial with;

	if (!best->returns_found && !best->returns_lost)
		error = try_larger_sample(inquiry);
	if (best->returns_found)
		trait_set(inquiry->traits, TRAIT_RETURN_STACK, false);
	/* Damage may lose one return, and wrong code many, but that contradicts the trace too. */
	if (error || best->returns_lost <= 1 + 4 * best->returns_found ||
	    best->returns_lost <= best->contradictions)
		return error;
	error = try_with(inquiry, TRAIT_RETURN_STACK, &with);
	if (error || with.returns_lost >= best->returns_lost)
		return error;
	trait_set(inquiry->traits, TRAIT_RETURN_STACK, true);
	inquiry->traits->doubted[TRAIT_RETURN_STACK] =
		best->returns_lost <= 4 * best->contradictions;
	inquiry->best = with;
	return NULL;
}

/* ETMv4 has a packet for each exception return, and ETE has none. */
static struct tcs_error *find_protocol(struct inquiry *inquiry)
{
	if (inquiry->source->config.protocol != TCS_PROTOCOL_ETMV4 || !inquiry->best.erets)
		return NULL;
	trait_set(inquiry->traits, TRAIT_ETE, !inquiry->best.eret_packets);
	return inquiry->best.eret_packets ? NULL : try_with(inquiry, TRAIT_ETE, &inquiry->best);
}

static bool is_ete(const struct traits *traits, const struct source *source)
{
	return source->config.protocol == TCS_PROTOCOL_ETE || traits->value[TRAIT_ETE];
}

static struct tcs_error *find_waits(struct inquiry *inquiry)
{
	const struct trial *without = &inquiry->best;
	struct trial with;
	struct tcs_error *error = try_with(inquiry, TRAIT_WAITS, &with);
	bool usual = is_ete(inquiry->traits, inquiry->source);

	if (error || (with.digest == without->digest && with.troubles == without->troubles))
		return error;
	/* Wrong code and damage have troubles of their own, which a choice may hide by chance. */
	inquiry->traits->doubted[TRAIT_WAITS] =
		with.troubles <= without->troubles && 2 * with.troubles >= without->troubles;
	trait_set(inquiry->traits, TRAIT_WAITS,
		  inquiry->traits->doubted[TRAIT_WAITS] ? usual
							: with.troubles < without->troubles);
	if (inquiry->traits->value[TRAIT_WAITS])
		inquiry->best = with;
	return NULL;
}

/* The kernel's patches were settled on all of the trace, and with these values. */
static bool is_open(struct inquiry *inquiry, enum trait trait, enum truth shown)
{
	if (shown != TRUTH_OPEN)
		trait_set(inquiry->traits, trait, shown == TRUTH_TRUE);
	return shown == TRUTH_OPEN && tcsi_trait_is_open(inquiry->trace->capture, trait);
}

static struct tcs_error *inquire(struct inquiry *inquiry)
{
	const struct tcs_capture *capture = inquiry->trace->capture;
	bool stack = is_open(inquiry, TRAIT_RETURN_STACK, inquiry->source->shows_return_stack),
	     waits = is_open(inquiry, TRAIT_WAITS, inquiry->source->shows_waits),
	     protocol = tcsi_trait_is_open(capture, TRAIT_ETE);
	struct tcs_error *error = NULL;

	if (stack || waits || protocol)
		error = try_windows(inquiry, inquiry->source->sampled_windows);
	if (!error && inquiry->windows && stack)
		error = find_return_stack(inquiry);
	if (!error && inquiry->windows && protocol)
		error = find_protocol(inquiry);
	if (!error && inquiry->windows && waits && inquiry->best.may_have_waited)
		error = find_waits(inquiry);
	return error;
}

struct tcs_error *tcsi_registers_from_code(struct trace *trace)
{
	struct source_list *source_list = &trace->source_list;
	struct path_cache guesses = PATH_CACHE_EMPTY;
	struct traits *traits = calloc(source_list->sources.count + 1, sizeof(*traits));
	struct tcs_error *error = NULL;

	if (!traits)
		return tcsi_error_memory();
	for (size_t i = 0; !error && trace->capture->given.count && i < source_list->sources.count;
	     i++) {
		struct inquiry inquiry = { .trace = trace,
					   .source = source_list->sources.items[i],
					   .traits = &traits[i],
					   .guesses = &guesses };

		if (source_is_inferred(inquiry.source))
			error = inquire(&inquiry);
		else if (inquiry.source->index->buffer->raw && !source_is_itm(inquiry.source))
			error = tcsi_older_setup_try(trace, source_list->sources.items[i]);
		/* Most ETE units give waits an atom, and few ETMv4 units do. */
		if (!traits[i].known[TRAIT_WAITS] && is_ete(&traits[i], inquiry.source))
			trait_set(&traits[i], TRAIT_WAITS, true);
	}
	if (!error)
		error = tcsi_traits_settle(traits, source_list, trace->capture);
	tcsi_path_cache_clear(&guesses);
	free(traits);
	if (!error)
		error = tcsi_doubts_try(trace);
	return error ? error : tcsi_registers_report(source_list, trace->capture, &trace->notes);
}
