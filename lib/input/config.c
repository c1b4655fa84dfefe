// SPDX-License-Identifier: BSD-3-Clause
#include "input/config.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

static const char *const register_names[REG_COUNT] = {
	[REG_TRCCONFIGR] = "TRCCONFIGR",   [REG_TRCTRACEIDR] = "TRCTRACEIDR",
	[REG_TRCIDR0] = "TRCIDR0",         [REG_TRCIDR1] = "TRCIDR1",
	[REG_TRCIDR2] = "TRCIDR2",         [REG_TRCIDR8] = "TRCIDR8",
	[REG_TRCDEVARCH] = "TRCDEVARCH",   [REG_ETMCR] = "ETMCR",
	[REG_ETMTRACEIDR] = "ETMTRACEIDR", [REG_ETMIDR] = "ETMIDR",
	[REG_ETMCCER] = "ETMCCER",
};

#define ETM4_A TCS_PROTOCOL_ETMV4, PROFILE_A
#define ETM3_M TCS_PROTOCOL_ETMV3, PROFILE_M_V7
#define ETM4_M7 TCS_PROTOCOL_ETMV4, PROFILE_M_V7
#define ETM4_M8 TCS_PROTOCOL_ETMV4, PROFILE_M_V8

static const struct core {
	const char *name;
	enum tcs_protocol protocol;
	enum core_profile profile;
	uint32_t id[4]; /* TRCIDR0 to TRCIDR2 and TRCIDR8, or ETMIDR and ETMCCER */
	const char *unchecked; /* where the values come from, unless from a capture of this core */
} cores[] = {
	{ "cortex-a7", TCS_PROTOCOL_ETMV3, PROFILE_A, { 0x410cf250, 0x344008f2 }, NULL },
	{ "cortex-a9", TCS_PROTOCOL_PTM, PROFILE_A, { 0x411cf301, 0x000008ea }, NULL },
	{ "cortex-a15", TCS_PROTOCOL_PTM, PROFILE_A, { 0x411cf312, 0x34c01ac2 }, NULL },
	{ "cortex-a53", ETM4_A, { 0x28000ea1, 0x4100f403, 0x00000488 }, NULL },
	{ "cortex-a55", ETM4_A, { 0x28000ea1, 0x4100f422, 0x20001088 }, NULL },
	{ "cortex-a57", ETM4_A, { 0x28000ea1, 0x4100f402, 0x00000488 }, NULL },
	{ "cortex-a72", ETM4_A, { 0x28000ea1, 0x4100f400, 0x00000488 }, NULL },
	{ "cortex-a73", ETM4_A, { 0x28000ea1, 0x4100f400, 0x00000488 }, "a Cortex-A72" },
	{ "cortex-a76", ETM4_A, { 0x28000ea1, 0x4100f423, 0x20001088 }, NULL },
	{ "neoverse-n1", ETM4_A, { 0x28000ea1, 0x4100f423, 0x20001088 }, "a Cortex-A76" },
	{ "cortex-r5", TCS_PROTOCOL_ETMV3, PROFILE_R, { 0x4104f230, 0x000009ba }, NULL },
	{ "cortex-m3", ETM3_M, { 0x4114f250, 0x18541800 }, NULL },
	{ "cortex-m4", ETM3_M, { 0x4114f250, 0x18541800 }, "published values" },
	{ "cortex-m7", ETM4_M7, { 0x080006e1, 0x4100f401, 0x00000004, 1 }, NULL },
	{ "cortex-m33",
	  ETM4_M8,
	  { 0x280006e1, 0x4100f421, 0x00000004 },
	  "a Cortex-M55, as ETMv4.2" },
	{ "cortex-m55", ETM4_M8, { 0x280006e1, 0x4100f454, 0x00000004 }, NULL },
	{ "hikey620",
	  ETM4_A,
	  { 0x28000ea1, 0x4100f403, 0x00000488 },
	  "another board's Cortex-A53" },
	{ "hikey960",
	  ETM4_A,
	  { 0x28000ea1, 0x4100f403, 0x00000488 },
	  "another board's Cortex-A53" },
	{ "ete",
	  TCS_PROTOCOL_ETE,
	  PROFILE_A,
	  { 0x288006a1, 0x4100fff0, 0xc0001088 },
	  "Arm's model" },
};

int tcsi_register_find(const char *name)
{
	for (int i = 0; i < REG_COUNT; i++)
		if (strcasecmp(name, register_names[i]) == 0)
			return i;
	return -1;
}

const char *tcsi_register_name(enum trace_register which)
{
	return register_names[which];
}

struct tcs_error *tcsi_register_set_named(struct registers *registers, const char *name,
					  uint32_t value)
{
	int which = tcsi_register_find(name);
	char list[256] = "";

	if (which >= 0) {
		register_set(registers, (enum trace_register)which, value);
		return NULL;
	}
	for (int i = 0; i < REG_COUNT; i++)
		tcsi_append(list, sizeof(list), "%s%s", i ? ", " : "", register_names[i]);
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "decoding uses no register named '%s'; choose from %s", name, list);
}

void tcsi_config_override(struct trace_config *config, const struct registers *registers)
{
	const uint32_t *value = registers->value;

	for (enum trace_register i = 0; i < REG_COUNT; i++)
		if (register_given(registers, i))
			register_set(&config->registers, i, value[i]);
	if (register_given(registers, REG_TRCDEVARCH))
		config->protocol = DEVARCH_IS_ETE(value[REG_TRCDEVARCH]) ? TCS_PROTOCOL_ETE
									 : TCS_PROTOCOL_ETMV4;
	else if (register_given(registers, REG_ETMIDR))
		config->protocol =
			ETMIDR_IS_PTM(value[REG_ETMIDR]) ? TCS_PROTOCOL_PTM : TCS_PROTOCOL_ETMV3;
}

static struct trace_config preset(const struct core *core)
{
	struct trace_config config = { .protocol = core->protocol,
				       .profile = core->profile,
				       .core = core->name };
	struct registers *registers = &config.registers;

	if (!config_is_etm4(&config)) {
		register_set(registers, REG_ETMIDR, core->id[0]);
		register_set(registers, REG_ETMCCER, core->id[1]);
		return config;
	}
	register_set(registers, REG_TRCCONFIGR, 1);
	register_set(registers, REG_TRCIDR0, core->id[0]);
	register_set(registers, REG_TRCIDR1, core->id[1]);
	register_set(registers, REG_TRCIDR2, core->id[2]);
	register_set(registers, REG_TRCIDR8, core->id[3]);
	if (core->protocol == TCS_PROTOCOL_ETE)
		register_set(registers, REG_TRCDEVARCH, DEVARCH_ETE_1_1);
	return config;
}

struct tcs_error *tcsi_config_of_core(const char *name, struct trace_config *config)
{
	char list[512] = "";

	for (size_t i = 0; i < COUNT_OF(cores); i++) {
		if (strcasecmp(name, cores[i].name) == 0) {
			*config = preset(&cores[i]);
			return NULL;
		}
		tcsi_append(list, sizeof(list), "%s%s", i ? ", " : "", cores[i].name);
	}
	return tcsi_error(
		TCS_ERROR_ARGUMENT,
		"there is no preset for the core '%s'; choose from %s, or give its registers", name,
		list);
}

const char *tcsi_config_unchecked(const struct trace_config *config)
{
	for (size_t i = 0; i < COUNT_OF(cores); i++)
		if (config->core == cores[i].name)
			return cores[i].unchecked;
	return NULL;
}

enum core_profile tcsi_profile_of_core(const char *name)
{
	const char *dash = strrchr(name, '-');

	if (!dash)
		return PROFILE_A;
	if (dash[1] == 'R' || dash[1] == 'r')
		return PROFILE_R;
	if (dash[1] != 'M' && dash[1] != 'm')
		return PROFILE_A;
	/* Armv8-M cores have two digits: M23, M33, M55, M85. */
	if (strncasecmp(name, "ARMv8", 5) == 0 || strspn(dash + 2, "0123456789") >= 2)
		return PROFILE_M_V8;
	return PROFILE_M_V7;
}
