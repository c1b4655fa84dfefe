// SPDX-License-Identifier: BSD-3-Clause
#include <limits.h>
#include <stdlib.h>

#include "infer/older_setups.h"
#include "infer/register_sample.h"
#include "infer/register_traits.h"
#include "infer/registers.h"

/* Fewer sightings of an optional packet are taken for damage, and reported as that. */
#define CONVINCING 3

/* What one reading makes of a source. */
struct verdict {
	struct reading reading;
	struct sample sample;
	struct traits traits;
	unsigned cost;
};

static enum built_for code_built_for(const struct tcs_capture *capture)
{
	enum built_for newest = BUILT_FOR_UNKNOWN, guessed = BUILT_FOR_UNKNOWN;

	for (size_t i = 0; i < capture->given.count; i++) {
		const struct tcs_image *image = capture->given.items[i].image;
		enum built_for built = image ? tcsi_image_built_for(image) : BUILT_FOR_UNKNOWN;

		if (capture->given.items[i].is_memory)
			guessed = MAX(guessed, built);
		else
			newest = MAX(newest, built);
	}
	return newest ? newest : guessed;
}

static void judge_profile(struct traits *traits, const unsigned *seen, enum built_for built)
{
	/* A Cortex-M may give the address of a reset or a tail chain without the T32 bit. */
	if (seen[SIGN_T32] <= 4 * seen[SIGN_NOT_M] || built == BUILT_FOR_A ||
	    built == BUILT_FOR_R) {
		trait_set(traits, TRAIT_PROFILE, PROFILE_A);
	} else if (built != BUILT_FOR_UNKNOWN) {
		trait_set(traits, TRAIT_PROFILE,
			  built == BUILT_FOR_M_V7 ? PROFILE_M_V7 : PROFILE_M_V8);
	} else if (seen[SIGN_M] >= CONVINCING) {
		trait_set(traits, TRAIT_PROFILE, PROFILE_M_V8);
	} else {
		trait_set(traits, TRAIT_PROFILE, seen[SIGN_NON_SECURE] ? PROFILE_A : PROFILE_M_V8);
		traits->doubted[TRAIT_PROFILE] = true;
	}
	/* That of a Cortex-M7, which a short trace cannot tell from a greater one. */
	if (traits->value[TRAIT_PROFILE] != PROFILE_A && traits->fits_depth_one) {
		trait_set(traits, TRAIT_DEPTH, 1);
		traits->doubted[TRAIT_DEPTH] = false;
	}
}

/* A Cortex-M7 shows its depth at a sync, and else only by the commit that it sends when it stops.
 */
static bool ends_in_only_commit(const struct sample *sample)
{
	const struct depth_log *log = &sample->log;

	return sample->seen[SIGN_SPECULATION] == 1 && !sample->broken && log->resolved == 1 &&
	       log->steps.items[log->steps.count - 1].kind == DEPTH_RESOLVE &&
	       log->steps.items[log->steps.count - 1].count == 1;
}

/* Returns how many packets or periods stay unexplained. */
static unsigned judge_speculation(struct traits *traits, const struct sample *sample)
{
	unsigned seen = sample->seen[SIGN_SPECULATION];
	struct depth_fit fit;

	if (ends_in_only_commit(sample) && sample->periods <= 1 && sample->seen[SIGN_T32]) {
		trait_set(traits, TRAIT_DEPTH, 1);
		return 0;
	}
	if (!seen || (seen < CONVINCING && !sample->seen[SIGN_IN_FLIGHT] &&
		      sample->log.resolved < sample->log.added / 2))
		return seen;
	fit = tcsi_depth_fit(&sample->log);
	if (fit.faults > sample->periods / 2)
		return MIN(seen, sample->periods);
	trait_set(traits, TRAIT_DEPTH, fit.depth);
	traits->doubted[TRAIT_DEPTH] = fit.other_depth != 0;
	traits->other_depth = fit.other_depth;
	traits->fits_depth_one = fit.fits_one;
	return fit.faults;
}

/* A wrong reading, or much damage, shows every kind of packet now and then. */
static bool convinces(const struct sample *sample, enum sign sign)
{
	return sample->seen[sign] >= CONVINCING + 2 * sample->broken;
}

static void judge(struct verdict *verdict)
{
	const struct sample *sample = &verdict->sample;
	struct traits *traits = &verdict->traits;
	const unsigned *seen = sample->seen;
	unsigned unexplained = sample->broken + judge_speculation(traits, sample);

	if (convinces(sample, SIGN_Q))
		trait_set(traits, TRAIT_Q, 3);
	else
		unexplained += MIN(seen[SIGN_Q], sample->periods);
	if (verdict->reading.ete && (convinces(sample, SIGN_ETE) || seen[SIGN_TRANSACTION_END]))
		trait_set(traits, TRAIT_ETE, true);
	else if (verdict->reading.ete)
		unexplained = UINT_MAX / 4;
	else if (seen[SIGN_EXCEPTION_RETURN])
		trait_set(traits, TRAIT_ETE, false);
	if (sample->begins_with_vmid || seen[SIGN_VMID] >= CONVINCING)
		trait_set(traits, TRAIT_VMID_SIZE, verdict->reading.vmid_size);
	if (seen[SIGN_CYCLE_COUNT])
		trait_set(traits, TRAIT_CYCLE_COUNTS, true);
	if (seen[SIGN_LONG_CYCLE_COUNT] || verdict->reading.cycles_commit)
		trait_set(traits, TRAIT_CYCLES_COMMIT, verdict->reading.cycles_commit);
	if (seen[SIGN_TIMESTAMP_MARKER] || seen[SIGN_IGNORE])
		trait_set(traits, TRAIT_MINOR_VERSION, seen[SIGN_TIMESTAMP_MARKER] ? 6 : 3);
	verdict->cost = 2 * unexplained + sample->odd;
	/* A count is of an element that has just been committed, by another packet if not by this.
	 */
	if (!verdict->reading.cycles_commit)
		verdict->cost += MIN(sample->periods,
				     seen[traits->known[TRAIT_DEPTH] ? SIGN_COUNT_WITHOUT_COMMIT
								     : SIGN_COUNT_AFTER_COUNT]);
	/* Commits that outnumber the elements were read from the bytes of other packets. */
	verdict->cost += !traits->known[TRAIT_DEPTH] && sample->log.resolved > sample->log.added;
}

static struct tcs_error *try_reading(const struct source *source, struct reading reading,
				     struct verdict *verdict)
{
	struct tcs_error *error;

	*verdict = (struct verdict){ .reading = reading };
	error = tcsi_sample_take(&verdict->sample, source, reading, sample_size_for(source));
	if (!error)
		judge(verdict);
	tcsi_sample_free(&verdict->sample);
	return error;
}

static bool is_allowed(const struct tcs_capture *capture, const struct source *source,
		       struct reading reading)
{
	struct trace_config config = source->config;
	struct etm4_parser given;

	/* The version must not hide a given VMID size. */
	config.registers.value[REG_TRCIDR1] |= 0x10;
	tcsi_etm4_parser_init(&given, &config);
	return (tcsi_trait_is_open(capture, TRAIT_VMID_SIZE) ||
		reading.vmid_size == MAX(given.vmid_size, 1U)) &&
	       (tcsi_trait_is_open(capture, TRAIT_CYCLES_COMMIT) ||
		reading.cycles_commit == given.cycles_commit) &&
	       (tcsi_trait_is_open(capture, TRAIT_ETE) || reading.ete == given.ete);
}

/* Another reading can only differ from the first where the first met what it is about. */
static bool is_worth_trying(const struct verdict *first, struct reading reading)
{
	const unsigned *seen = first->sample.seen;

	return first->cost || ((reading.vmid_size == first->reading.vmid_size || seen[SIGN_VMID]) &&
			       (reading.cycles_commit == first->reading.cycles_commit ||
				seen[SIGN_LONG_CYCLE_COUNT]) &&
			       (reading.ete == first->reading.ete || seen[SIGN_ETE]));
}

static void compare(struct verdict *best, const struct verdict *other)
{
	const unsigned *seen = best->sample.seen;
	bool newly_ete = other->reading.ete && !best->reading.ete;

	if (other->cost < best->cost || (other->cost == best->cost && newly_ete)) {
		*best = *other;
	} else if (other->cost == best->cost) {
		best->traits.doubted[TRAIT_VMID_SIZE] |=
			best->traits.known[TRAIT_VMID_SIZE] &&
			other->reading.vmid_size != best->reading.vmid_size;
		/* Without speculation, a trace unit has no use for commits. */
		best->traits.doubted[TRAIT_CYCLES_COMMIT] |=
			seen[SIGN_CYCLE_COUNT] && best->traits.known[TRAIT_DEPTH] &&
			other->reading.cycles_commit != best->reading.cycles_commit;
	}
}

static struct tcs_error *find_best_reading(const struct tcs_capture *capture,
					   const struct source *source, struct verdict *best)
{
	static const unsigned vmid_sizes[] = { 1, 4, 2 };
	struct tcs_error *error = NULL;
	struct verdict first, other;
	bool have_first = false;

	*best = (struct verdict){ 0 };
	/* The commonest comes first, and wins a tie. */
	for (unsigned i = 0; !error && i < 4 * COUNT_OF(vmid_sizes); i++) {
		struct reading reading = { vmid_sizes[i / 2 % 3], i / 6, i % 2 };

		if (!is_allowed(capture, source, reading) ||
		    (have_first && !is_worth_trying(&first, reading)))
			continue;
		error = try_reading(source, reading, &other);
		if (have_first)
			compare(best, &other);
		else
			*best = first = other;
		have_first = true;
	}
	return error;
}

/* `traits` stay empty for a source of an older protocol. */
static struct tcs_error *infer_source(struct source_list *source_list, struct source *source,
				      const struct tcs_capture *capture, struct traits *traits)
{
	enum built_for built = code_built_for(capture);
	struct verdict best = { 0 };
	struct tcs_error *error =
		config_is_etm4(&source->config) ? find_best_reading(capture, source, &best) : NULL;
	bool is_older = false;

	if (!error && !best.sample.periods &&
	    (!config_is_etm4(&source->config) || tcsi_protocol_is_open(capture)))
		error = tcsi_older_setup_find(source_list, source, capture, built, &is_older);
	if (!error && !best.sample.periods && !is_older)
		error = tcsi_sample_find_itm(source);
	if (!is_older)
		*traits = best.traits;
	if (best.sample.periods)
		judge_profile(traits, best.sample.seen, built);
	source->sampled_windows = best.sample.periods ? best.sample.windows : 0;
	source->unsynchronised = !best.sample.periods && !is_older && !source_is_itm(source);
	return error;
}

/* A source without a sync is taken for the same protocol as its neighbours, if that is older. */
static void follow_older(const struct source_list *source_list, struct source *source)
{
	for (size_t i = 0; source->unsynchronised && i < source_list->sources.count; i++) {
		const struct source *other = source_list->sources.items[i];

		if (other->index == source->index && !other->unsynchronised &&
		    !config_is_etm4(&other->config) && !source_is_itm(other)) {
			source->config = other->config;
			source->public.protocol = other->public.protocol;
		}
	}
}

struct tcs_error *tcsi_registers_from_packets(struct source_list *source_list,
					      const struct tcs_capture *capture)
{
	struct traits *traits = calloc(source_list->sources.count + 1, sizeof(*traits));
	struct source **sources = source_list->sources.items;
	struct tcs_error *error = NULL;

	if (!traits)
		return tcsi_error_memory();
	for (size_t i = 0; !error && i < source_list->sources.count; i++)
		if (sources[i]->index->buffer->raw)
			error = infer_source(source_list, sources[i], capture, &traits[i]);
	for (size_t i = 0; i < source_list->sources.count; i++)
		follow_older(source_list, sources[i]);
	for (size_t i = 0; i < source_list->sources.count; i++)
		sources[i]->unsynchronised = false;
	if (!error)
		error = tcsi_traits_settle(traits, source_list, capture);
	free(traits);
	return error;
}
