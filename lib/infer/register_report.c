// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "infer/older_setups.h"
#include "infer/register_traits.h"
#include "infer/registers.h"
#include "protocol/names.h"
#include "protocol/older.h"
#include "protocol/packet.h"

static void describe(const struct trace_config *config, const struct tcs_capture *capture,
		     struct notes *phrases)
{
	bool cycles = config->registers.value[REG_TRCCONFIGR] & TRCCONFIGR_CYCLE_COUNTS;
	struct etm4_parser unit;

	tcsi_etm4_parser_init(&unit, config);
	const struct {
		enum trait trait;
		bool holds;
		const char *phrase;
	} facts[] = {
		{ TRAIT_PROFILE, unit.m_profile, "a Cortex-M" },
		{ TRAIT_ETE, unit.ete, "ETE" },
		{ TRAIT_VMID_SIZE, unit.vmid_size == 2, "16-bit VMIDs" },
		{ TRAIT_VMID_SIZE, unit.vmid_size == 4, "32-bit VMIDs" },
		{ TRAIT_CYCLE_COUNTS, cycles, "cycle counts" },
		{ TRAIT_CYCLES_COMMIT, cycles && unit.cycles_commit, "commits in cycle counts" },
		{ TRAIT_Q, unit.has_q, "Q elements" },
		{ TRAIT_DEPTH, unit.speculation_depth, "speculation" },
		{ TRAIT_RETURN_STACK, unit.return_stack, "the return stack" },
		{ TRAIT_WAITS, unit.waits_are_branches, "atoms for WFI and WFE" },
	};

	for (size_t i = 0; i < COUNT_OF(facts); i++)
		if (facts[i].holds && tcsi_trait_is_open(capture, facts[i].trait))
			tcsi_note(phrases, "%s", facts[i].phrase);
}

static void describe_older(const struct trace_config *config, const struct tcs_capture *capture,
			   struct notes *phrases)
{
	struct older_parser unit;

	tcsi_older_parser_init(&unit, config);
	if (tcsi_protocol_is_open(capture))
		tcsi_note(phrases, "%s%s", tcsi_protocol_name(config->protocol),
			  config_is_m_profile(config)    ? " from a Cortex-M"
			  : config->profile == PROFILE_R ? " from a Cortex-R"
							 : "");
	if (register_given(&capture->overrides, REG_ETMCR))
		return;
	if (unit.context_id_size)
		tcsi_note(phrases, "%u-bit context IDs", 8 * unit.context_id_size);
	if (unit.counts_cycles)
		tcsi_note(phrases, "cycle counts");
	if (config->registers.value[REG_ETMCR] & ETMCR_RETURN_STACK)
		tcsi_note(phrases, "the return stack");
}

/* Options hold for every source, so they can pin only what all have in common. */
static bool all_agree(const struct source_list *source_list, const struct trace_config *config,
		      enum trace_register which)
{
	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];

		if (source->index->buffer->raw && !source_is_itm(source) &&
		    (source->config.core != config->core ||
		     source->config.registers.value[which] != config->registers.value[which]))
			return false;
	}
	return true;
}

static struct tcs_error *pin(struct source_list *source_list, const struct trace_config *config,
			     const struct tcs_capture *capture)
{
	struct notes *options = &source_list->inferred.options;
	struct trace_config preset;
	struct tcs_error *error = tcsi_config_of_core(config->core, &preset);
	bool other_core = config->core != capture->raw_unit.config.core;

	if (error)
		return error;
	tcsi_config_override(&preset, &capture->overrides);
	/* --core would close the registers that the sources disagree on. */
	for (enum trace_register which = 0; other_core && which < REG_COUNT; which++)
		if (!all_agree(source_list, config, which))
			return NULL;
	if (other_core)
		tcsi_note(options, "--core=%s", config->core);
	for (enum trace_register which = 0; which < REG_COUNT; which++)
		if (config->registers.value[which] != preset.registers.value[which] &&
		    all_agree(source_list, config, which))
			tcsi_note(options, "--reg=%s=0x%" PRIx32, tcsi_register_name(which),
				  config->registers.value[which]);
	return NULL;
}

struct tcs_error *tcsi_registers_report(struct source_list *source_list,
					const struct tcs_capture *capture, struct notes *notes)
{
	const char *unchecked = tcsi_config_unchecked(&capture->raw_unit.config);
	const struct trace_config *any = NULL;

	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];

		if (!source->index->buffer->raw || source_is_itm(source))
			continue;
		if (unchecked)
			tcsi_note(notes,
				  "the registers of --core %s were never checked on hardware: they "
				  "come from %s; --reg overrides them",
				  capture->raw_unit.config.core, unchecked);
		any = &source->config;
		(config_is_etm4(any) ? describe : describe_older)(any, capture,
								  &source_list->inferred.phrases);
	}
	return any ? pin(source_list, any, capture) : NULL;
}
