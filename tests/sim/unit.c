// SPDX-License-Identifier: BSD-3-Clause
#include "unit.h"

#define CONFIG_RESERVED_ONE (1U << 0)
#define CONFIG_BRANCH_BROADCAST (1U << 3)
#define CONFIG_CYCLE_COUNTS (1U << 4)
#define CONFIG_CONTEXT_IDS (1U << 6)
#define CONFIG_VMIDS (1U << 7 | 1U << 15) /* taken from CONTEXTIDR_EL2 */
#define CONFIG_TIMESTAMPS (1U << 11)
#define CONFIG_RETURN_STACK (1U << 12)

static const struct unit cortex_a53 = {
	.core = "Cortex-A53",
	.idr0 = 0x28000ea1,
	.idr1 = 0x4100f403,
	.idr2 = 0x00000488,
};

static const struct unit cortex_a55 = {
	.core = "Cortex-A55",
	.idr0 = 0x28000ea1,
	.idr1 = 0x4100f420,
	.idr2 = 0x20001088,
};

static const struct unit armv9 = {
	.core = "ARM-AA64",
	.ete = true,
	.waits_take_atoms = true,
	.idr0 = 0x28000ea1,
	.idr1 = 0x4100fff0,
	.idr2 = 0xc0001088,
	.devarch = 0x47705a13,
};

static const struct unit armv7_m = {
	.core = "ARMv7-M",
	.m_profile = true,
	.idr0 = 0x280006e1,
	.idr1 = 0x4100f401,
	.idr2 = 0x00000004,
};

struct unit unit_describe(const struct options *options, const struct program *program)
{
	struct unit unit = options->ete ? armv9 : cortex_a53;

	if (options->vmids && !options->ete)
		unit = cortex_a55;
	if (options->bare_metal && !program->aarch64) {
		if (options->ete || options->context_ids)
			fail("a Cortex-M has neither ETE nor context IDs");
		unit = armv7_m;
	}
	if (options->speculation) {
		if (!unit.m_profile)
			fail("--speculation is for Cortex-M firmware");
		unit.idr0 = 0x080006e1; /* cycle counts carry commits */
		unit.idr8 = 1;
	}
	if (options->linux_run)
		unit.core = options->core ? options->core : "ARMv8-A";
	unit.configr = CONFIG_RESERVED_ONE;
	unit.configr |= options->branch_broadcast ? CONFIG_BRANCH_BROADCAST : 0;
	unit.configr |= options->cycle_threshold ? CONFIG_CYCLE_COUNTS : 0;
	if (options->context_ids)
		unit.configr |= options->vmids ? CONFIG_VMIDS : CONFIG_CONTEXT_IDS;
	unit.configr |= options->timestamps ? CONFIG_TIMESTAMPS : 0;
	unit.configr |= options->return_stack ? CONFIG_RETURN_STACK : 0;
	return unit;
}

uint8_t unit_trace_id(size_t cpu)
{
	return (uint8_t)(0x10 + 2 * cpu);
}
