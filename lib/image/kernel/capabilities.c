// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/capabilities.h"

#include <stdlib.h>
#include <strings.h>

/* The size of an entry varies, but each begins with its description and its number. */
#define LONGEST_LIST 16384
#define LONGEST_DESCRIPTION 64
#define IMPLEMENTER_ARM 0x41

#define BIT(name) (1U << NAMED_##name)
#define SINCE_V8_3 (BIT(SVE) | BIT(SME) | BIT(DIT) | BIT(BTI) | BIT(MTE))
#define SINCE_V8_1 (SINCE_V8_3 | BIT(LSE) | BIT(PAN) | BIT(VHE) | BIT(RAS) | BIT(SSBS))

static const char *const descriptions[NAMED_COUNT] = {
	[NAMED_LSE] = "LSE atomic instructions",
	[NAMED_PAN] = "Privileged Access Never",
	[NAMED_VHE] = "Virtualization Host Extensions",
	[NAMED_RAS] = "RAS Extension Support",
	[NAMED_SVE] = "Scalable Vector Extension",
	[NAMED_SME] = "Scalable Matrix Extension",
	[NAMED_DIT] = "Data independent timing control (DIT)",
	[NAMED_BTI] = "Branch Target Identification",
	[NAMED_MTE] = "Memory Tagging Extension",
	[NAMED_SSBS] = "Speculative Store Bypassing Safe (SSBS)",
	[NAMED_ERRATUM_845719] = "ARM erratum 845719",
	[NAMED_FALKOR_1003] = "Qualcomm Technologies Falkor/Kryo erratum 1003",
};

static void name_one(const struct tcs_image *image, const struct linked_table *list, size_t at,
		     uint32_t named[NAMED_COUNT])
{
	struct cursor text =
		tcsi_elf_bytes_at(image->code, tcsi_linked_pointer(list, at), LONGEST_DESCRIPTION);
	unsigned number = load16(list->bytes + at + 8);

	if (text.end - text.next < LONGEST_DESCRIPTION || number >= CAPABILITY_LIMIT)
		return;
	for (size_t i = 0; i < NAMED_COUNT; i++)
		if (descriptions[i] && named[i] == NO_VARIABLE &&
		    strncmp((const char *)text.next, descriptions[i], LONGEST_DESCRIPTION) == 0)
			named[i] = number;
}

bool tcsi_name_capabilities(const struct tcs_image *image, const uint64_t symbols[LANDMARK_COUNT],
			    uint32_t named[NAMED_COUNT])
{
	for (enum landmark which = LANDMARK_FEATURES; which <= LANDMARK_ERRATA; which++) {
		struct linked_table list;

		if (!tcsi_linked_between(image, symbols[which], symbols[which] + LONGEST_LIST,
					 &list))
			return false;
		for (size_t at = 0; at + 16 <= list.size; at += 8)
			name_one(image, &list, at, named);
		tcsi_linked_clear(&list);
	}
	return true;
}

static bool deduce(const struct patch_table *table, enum named_variable name, bool value,
		   uint8_t *values)
{
	uint32_t variable = table->named[name];

	if (variable == NO_VARIABLE || values[variable] != TRUTH_OPEN)
		return false;
	values[variable] = truth_of(value);
	return true;
}

/*
 * A core shows only what the system lacks. What it has, a slower core beside it may lack, or the
 * kernel's command line may hide.
 */
void tcsi_deduce_from_core(const struct patch_table *table, const char *core, uint8_t *values)
{
	static const struct {
		const char *name;
		unsigned part;
		unsigned lacks;
	} cores[] = {
		{ "cortex-a35", 0xd04, SINCE_V8_1 },  { "cortex-a53", 0xd03, SINCE_V8_1 },
		{ "cortex-a57", 0xd07, SINCE_V8_1 },  { "cortex-a72", 0xd08, SINCE_V8_1 },
		{ "cortex-a73", 0xd09, SINCE_V8_1 },  { "hikey620", 0xd03, SINCE_V8_1 },
		{ "hikey960", 0xd03, SINCE_V8_1 },    { "cortex-a55", 0xd05, SINCE_V8_3 },
		{ "cortex-a75", 0xd0a, SINCE_V8_3 },  { "cortex-a76", 0xd0b, SINCE_V8_3 },
		{ "cortex-a77", 0xd0d, SINCE_V8_3 },  { "cortex-a78", 0xd41, SINCE_V8_3 },
		{ "neoverse-n1", 0xd0c, SINCE_V8_3 },
	};
	uint64_t midr = strncmp(core, "0x", 2) == 0 ? strtoull(core, NULL, 16) : 0;

	for (size_t i = 0; i < COUNT_OF(cores); i++) {
		if (strcasecmp(core, cores[i].name) != 0 &&
		    (midr >> 24 != IMPLEMENTER_ARM || (midr >> 4 & 0xfff) != cores[i].part))
			continue;
		for (enum named_variable name = 0; name < NAMED_COUNT; name++)
			if ((cores[i].lacks | BIT(FALKOR_1003)) >> name & 1)
				deduce(table, name, false, values);
	}
}

void tcsi_deduce_from_level(const struct patch_table *table, int exception_level, uint8_t *values)
{
	deduce(table, NAMED_VHE, exception_level == 2, values);
}

/* Without SSBS, only the kernel's command line keeps it from asking the firmware. */
void tcsi_choose_likely(const struct patch_table *table, uint8_t *values)
{
	deduce(table, NAMED_SPECTRE_V4_CALL, true, values);
}

bool tcsi_deduce_implied(const struct patch_table *table, uint8_t *values)
{
	/* Each holds backwards too, with both values turned round. */
	static const struct {
		enum named_variable cause, effect;
		bool value; /* of the effect, if the cause is true */
	} rules[] = {
		/* These need Armv8.2 or later, and so the extensions that Armv8.1 requires. */
		{ NAMED_SVE, NAMED_LSE, true },
		{ NAMED_SME, NAMED_LSE, true },
		{ NAMED_DIT, NAMED_LSE, true },
		{ NAMED_BTI, NAMED_LSE, true },
		{ NAMED_MTE, NAMED_LSE, true },
		{ NAMED_SVE, NAMED_PAN, true },
		{ NAMED_BTI, NAMED_PAN, true },
		{ NAMED_MTE, NAMED_PAN, true },
		{ NAMED_VHE, NAMED_PAN, true },
		/* The erratum is the Cortex-A53's. */
		{ NAMED_LSE, NAMED_ERRATUM_845719, false },
		/* Falkor and the first Kryo are Armv8.0, and share a chip with no Cortex-A53. */
		{ NAMED_LSE, NAMED_FALKOR_1003, false },
		{ NAMED_ERRATUM_845719, NAMED_FALKOR_1003, false },
		/* With SSBS, the kernel has no need of the firmware. */
		{ NAMED_SSBS, NAMED_SPECTRE_V4_CALL, false },
	};
	bool any = false;

	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		uint32_t cause = table->named[rules[i].cause],
			 effect = table->named[rules[i].effect];

		if (cause == NO_VARIABLE || effect == NO_VARIABLE)
			continue;
		if (values[cause] == TRUTH_TRUE)
			any |= deduce(table, rules[i].effect, rules[i].value, values);
		else if (values[effect] == truth_of(!rules[i].value))
			any |= deduce(table, rules[i].cause, false, values);
	}
	return any;
}
