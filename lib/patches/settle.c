// SPDX-License-Identifier: BSD-3-Clause
#include "patches/settle.h"

#include "infer/register_traits.h"
#include "patches/pins.h"
#include "patches/reading.h"

/* With so many failures that a looser regime explains, the rest of the trace is left to that. */
#define ENOUGH_EXPLICABLE 32
/* Walks are given up mostly at the start, while all is open; a later reading knows more. */
#define MOST_READINGS 3

#define KEYS (1U << PATCH_STATIC_KEY)
#define TRACER (1U << PATCH_TRACER)

/* Whether the user or the recording gave any. */
static bool take_hints(const struct settlement *settlement, uint8_t *known)
{
	const struct tcs_capture *capture = settlement->capture;
	const struct kernel_code *code = &settlement->code;
	bool any = false;

	for (size_t i = 0; i < capture->pins.count; i++)
		for (size_t j = 0; j < code->files.count; j++)
			any |= tcsi_pin_read(&code->files.items[j], capture->pins.items[i], known);
	for (size_t i = 0; i < settlement->source_count; i++) {
		const struct source *source = settlement->sources[i];

		if (source->core)
			tcsi_deduce_from_core(code->files.items[0].table, source->core, known);
		any |= source->core != NULL;
	}
	return any;
}

static void take_facts(const struct settlement *settlement, struct evidence *evidence)
{
	const struct tcs_capture *capture = settlement->capture;

	for (size_t i = 0; i < settlement->source_count; i++) {
		const struct source *source = settlement->sources[i];
		struct unit_variables unit = tcsi_unit_variables(settlement, i);
		struct etm4_parser parser;

		tcsi_etm4_parser_init(&parser, &source->config);
		if (unit.given)
			evidence->known[unit.return_stack] = truth_of(parser.return_stack);
		if (!source_is_inferred(source) || !tcsi_trait_is_open(capture, TRAIT_WAITS))
			evidence->known[unit.waits] = truth_of(parser.waits_are_branches);
		if (source->kernel_level)
			tcsi_deduce_from_level(settlement->code.files.items[0].table,
					       source->kernel_level, evidence->known);
	}
}

/* `whole` is false if the regime was given up. */
static struct tcs_error *try_regime(struct settlement *settlement, struct walks *walks,
				    struct evidence *evidence, struct reading limits, bool *whole)
{
	const struct patch_table *vmlinux = settlement->code.files.items[0].table;
	struct tcs_error *error = NULL;

	if (evidence->regime.uses_hints)
		settlement->has_given_hints = take_hints(settlement, evidence->known);
	take_facts(settlement, evidence);
	for (int reading = 0; reading < MOST_READINGS; reading++) {
		size_t before = evidence->learned;

		tcsi_evidence_restart(evidence);
		error = tcsi_read_evidence(settlement, evidence, walks, limits, whole);
		if (error || !*whole)
			break;
		do
			tcsi_evidence_refine(evidence, walks);
		while (tcsi_deduce_implied(vmlinux, evidence->known));
		if (!evidence->cuts || evidence->learned == before)
			break;
	}
	if (!error && *whole)
		tcsi_evidence_conclude(evidence, walks);
	settlement->explorations += evidence->explorations;
	return error || !(evidence->out_of_memory || walks->out_of_memory ||
			  walks->stacks.out_of_memory)
		       ? error
		       : tcsi_error_memory();
}

/* From the strictest on, for as long as a looser one could explain more of the trace. */
static struct tcs_error *try_regimes(struct settlement *settlement, struct walks *walks)
{
	const struct regime regimes[] = {
		{ true, false, 0 },    { false, false, 0 },           { true, true, 0 },
		{ true, false, KEYS }, { true, true, KEYS | TRACER }, LOOSEST_REGIME,
	};
	struct evidence *best = &settlement->evidence;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < COUNT_OF(regimes) && (!best->known || best->explicable);
	     i++) {
		bool is_last = i + 1 == COUNT_OF(regimes), whole = false;
		struct reading limits = { best->known ? best->failures : UINT64_MAX,
					  is_last ? UINT64_MAX : ENOUGH_EXPLICABLE, NULL };
		bool has_hints = settlement->has_given_hints ||
				 settlement->code.files.items[0].table->required;
		struct evidence trial;

		if ((walks->saw_key_writer && !regimes[i].changing) ||
		    (!has_hints && !regimes[i].uses_hints && !is_last))
			continue;
		error = tcsi_evidence_init(&trial, regimes[i],
					   settlement->code.variable_count +
						   2 * settlement->source_count)
				? try_regime(settlement, walks, &trial, limits, &whole)
				: tcsi_error_memory();
		if (error || !whole || trial.failures >= limits.failures) {
			tcsi_evidence_clear(&trial);
			continue;
		}
		tcsi_evidence_clear(best);
		*best = trial;
	}
	return error;
}

/* That takes one more reading, whose evidence is not needed. */
static struct tcs_error *find_epochs(struct settlement *settlement, struct walks *walks)
{
	struct evidence *settled = &settlement->evidence;
	struct reading reading = { UINT64_MAX, UINT64_MAX, &settlement->epochs };
	struct tcs_error *error = NULL;
	struct evidence evidence;
	bool whole;

	if (!tcsi_epochs_init(&settlement->epochs, settled))
		return tcsi_error_memory();
	if (!memchr(settled->seen, TRUTH_BOTH, settled->variable_count))
		return NULL;
	if (tcsi_evidence_init(&evidence, settled->regime, settled->variable_count)) {
		memcpy(evidence.known, settled->known, settled->variable_count);
		error = tcsi_read_evidence(settlement, &evidence, walks, reading, &whole);
	} else {
		error = tcsi_error_memory();
	}
	tcsi_evidence_clear(&evidence);
	return error || !settlement->epochs.out_of_memory ? error : tcsi_error_memory();
}

struct tcs_error *tcsi_settle(struct settlement *settlement)
{
	struct walks walks = { .code = &settlement->code };
	struct tcs_error *error = try_regimes(settlement, &walks);

	if (!error)
		error = find_epochs(settlement, &walks);
	for (size_t i = 0; !error && i < settlement->source_count; i++) {
		struct unit_variables unit = tcsi_unit_variables(settlement, i);

		settlement->sources[i]->shows_return_stack =
			settlement->evidence.chosen[unit.return_stack];
		settlement->sources[i]->shows_waits = settlement->evidence.chosen[unit.waits];
	}
	tcsi_walks_clear(&walks);
	return error;
}

void tcsi_settlement_clear(struct settlement *settlement)
{
	tcsi_epochs_clear(&settlement->epochs);
	tcsi_evidence_clear(&settlement->evidence);
	tcsi_kernel_code_clear(&settlement->code);
}
