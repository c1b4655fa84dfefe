// SPDX-License-Identifier: BSD-3-Clause
#include "infer/register_traits.h"

#include <inttypes.h>

static const struct {
	enum trace_register holder;
	unsigned shift, width;
	const char *question;
} fields[TRAIT_COUNT] = {
	[TRAIT_PROFILE] = { REG_COUNT, 0, 0, "whether the core is a Cortex-M" },
	[TRAIT_ETE] = { REG_TRCDEVARCH, 0, 0, "whether it is ETMv4 or ETE" },
	[TRAIT_MINOR_VERSION] = { REG_TRCIDR1, 4, 4, NULL },
	[TRAIT_VMID_SIZE] = { REG_TRCIDR2, 10, 5, "the size of VMIDs" },
	[TRAIT_CYCLE_COUNTS] = { REG_TRCCONFIGR, 4, 1, NULL },
	[TRAIT_CYCLES_COMMIT] = { REG_TRCIDR0, 29, 1, "whether cycle counts carry commits" },
	[TRAIT_Q] = { REG_TRCIDR0, 15, 2, NULL },
	[TRAIT_DEPTH] = { REG_TRCIDR8, 0, 32, "the speculation depth" },
	[TRAIT_RETURN_STACK] = { REG_TRCCONFIGR, 12, 1, "whether the return stack was on" },
	[TRAIT_WAITS] = { REG_TRCIDR2, 31, 1, "whether WFI and WFE take atoms" },
};

bool tcsi_trait_is_open(const struct tcs_capture *capture, enum trait trait)
{
	enum trace_register holder = fields[trait].holder;

	return (holder == REG_TRCCONFIGR || !capture->core_given) &&
	       !register_given(&capture->overrides, holder);
}

static uint32_t get_field(const struct trace_config *config, enum trait trait)
{
	return config->registers.value[fields[trait].holder] >> fields[trait].shift &
	       UINT32_MAX >> (32 - fields[trait].width);
}

static void set_field(struct trace_config *config, enum trait trait, uint32_t value)
{
	enum trace_register holder = fields[trait].holder;

	register_set(&config->registers, holder,
		     config->registers.value[holder] ^ (get_field(config, trait) ^ value)
							       << fields[trait].shift);
}

static void need_version(struct trace_config *config, uint32_t minor)
{
	set_field(config, TRAIT_MINOR_VERSION, MAX(get_field(config, TRAIT_MINOR_VERSION), minor));
}

static struct tcs_error *apply(struct trace_config *config, enum trait trait, uint32_t value)
{
	struct tcs_error *error = NULL;

	switch (trait) {
	case TRAIT_PROFILE:
		if (value == PROFILE_A)
			break;
		error = tcsi_config_of_core(value == PROFILE_M_V7 ? "cortex-m7" : "cortex-m55",
					    config);
		/* The packets have their own say in these. */
		set_field(config, TRAIT_DEPTH, 0);
		break;
	case TRAIT_ETE:
		if (!value || config_is_m_profile(config))
			break;
		config->protocol = TCS_PROTOCOL_ETE;
		register_set(&config->registers, REG_TRCDEVARCH, DEVARCH_ETE_1_3);
		break;
	case TRAIT_MINOR_VERSION:
		need_version(config, value);
		break;
	case TRAIT_CYCLES_COMMIT:
		set_field(config, trait, !value);
		break;
	default:
		set_field(config, trait, value);
	}
	return error;
}

struct tcs_error *tcsi_traits_apply(const struct traits *traits, const struct tcs_capture *capture,
				    struct trace_config *config)
{
	struct tcs_error *error = NULL;

	for (enum trait trait = 0; !error && trait < TRAIT_COUNT; trait++)
		if (traits->known[trait] && tcsi_trait_is_open(capture, trait))
			error = apply(config, trait, traits->value[trait]);
	tcsi_config_override(config, &capture->overrides);
	/* These fields are reserved in earlier versions. */
	if (tcsi_trait_is_open(capture, TRAIT_MINOR_VERSION))
		need_version(config, get_field(config, TRAIT_WAITS)
					     ? 3
					     : get_field(config, TRAIT_VMID_SIZE) > 1);
	return error;
}

static void follow_others(struct traits *traits, const struct source_list *source_list, size_t i,
			  enum trait trait)
{
	struct source *const *sources = source_list->sources.items;

	for (size_t j = 0; j < source_list->sources.count; j++) {
		if (traits[i].known[trait] && !traits[i].doubted[trait])
			return;
		if (sources[j]->index == sources[i]->index && traits[j].known[trait] &&
		    !traits[j].doubted[trait]) {
			trait_set(&traits[i], trait, traits[j].value[trait]);
			traits[i].doubted[trait] = false;
		}
	}
}

void tcsi_warn_of_doubt(const struct register_doubt *doubt, struct notes *notes)
{
	const struct source *source = doubt->source;
	enum trait trait = doubt->trait;
	enum trace_register holder = trait < TRAIT_COUNT ? fields[trait].holder : REG_ETMCR;

	if (trait == TRAIT_OLDER_SETUP)
		tcsi_warn(notes,
			  "%s: the trace does not tell which trace unit wrote it, or how that was "
			  "set up; assuming --core %s --reg ETMCR=0x%" PRIx32
			  ", so give the real ones",
			  source->public.buffer, source->config.core,
			  source->config.registers.value[holder]);
	else if (trait == TRAIT_PROFILE)
		tcsi_warn(notes, "%s: the trace does not tell %s; assuming %s, so give --core",
			  source->public.buffer, fields[trait].question, source->config.core);
	else
		tcsi_warn(notes,
			  "%s: the trace does not tell %s; assuming %s=0x%" PRIx32
			  ", so give the real value with --reg",
			  source->public.buffer, fields[trait].question, tcsi_register_name(holder),
			  source->config.registers.value[holder]);
}

/* The values that a doubted trait may have instead. Returns their number. */
static size_t other_values(const struct traits *traits, enum trait trait, uint32_t values[2])
{
	uint32_t value = traits->value[trait];

	if (trait == TRAIT_VMID_SIZE) {
		values[0] = value == 1 ? 2 : 1;
		values[1] = value == 4 ? 2 : 4;
		return 2;
	}
	if (trait == TRAIT_PROFILE)
		values[0] = value == PROFILE_A ? PROFILE_M_V8 : PROFILE_A;
	else
		values[0] = trait == TRAIT_DEPTH ? traits->other_depth : !value;
	return 1;
}

/* The source must still have the registers that the traits are to be applied to. */
static struct tcs_error *add_doubts(struct source_list *source_list, const struct source *source,
				    struct traits traits, enum trait trait,
				    const struct tcs_capture *capture)
{
	struct tcs_error *error = NULL;
	uint32_t values[2];

	for (size_t i = other_values(&traits, trait, values); !error && i--;) {
		struct register_doubt doubt = { source, trait, source->config, false };

		trait_set(&traits, trait, values[i]);
		error = tcsi_traits_apply(&traits, capture, &doubt.other);
		if (!error && !ARRAY_PUSH(&source_list->doubts, doubt))
			error = tcsi_error_memory();
	}
	return error;
}

static struct tcs_error *settle_source(struct source_list *source_list, struct source *source,
				       const struct traits *traits,
				       const struct tcs_capture *capture)
{
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < source_list->doubts.count; i++)
		if (source_list->doubts.items[i].source == source)
			error = tcsi_traits_apply(traits, capture,
						  &source_list->doubts.items[i].other);
	for (enum trait trait = 0; !error && trait < TRAIT_COUNT; trait++)
		if (traits->doubted[trait] && tcsi_trait_is_open(capture, trait))
			error = add_doubts(source_list, source, *traits, trait, capture);
	if (!error)
		error = tcsi_traits_apply(traits, capture, &source->config);
	source->public.protocol = source->config.protocol;
	return error;
}

struct tcs_error *tcsi_traits_settle(struct traits *traits, struct source_list *source_list,
				     const struct tcs_capture *capture)
{
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < source_list->sources.count; i++) {
		if (!source_is_inferred(source_list->sources.items[i]))
			continue;
		for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
			follow_others(traits, source_list, i, trait);
		error = settle_source(source_list, source_list->sources.items[i], &traits[i],
				      capture);
	}
	return error;
}
