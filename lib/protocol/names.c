// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/names.h"

#include <string.h>

#include "util/array.h"

#define NAME_IN(names, index) \
	((size_t)(index) < COUNT_OF(names) && (names)[index] ? (names)[index] : "unknown")

const char *tcs_gap_reason_name(enum tcs_gap_reason reason)
{
	static const char *const names[] = {
		"filtered", "before-sync", "missing-code", "no-path", "lost", "corrupt",
	};

	return NAME_IN(names, reason);
}

const char *tcs_branch_name(enum tcs_branch branch)
{
	static const char *const names[] = {
		"none",
		"jump",
		"call",
		"indirect-jump",
		"indirect-call",
		"return",
		"exception-return",
		"barrier",
	};

	return NAME_IN(names, branch);
}

const char *tcsi_protocol_name(enum tcs_protocol protocol)
{
	static const char *const names[] = { "ETMv4", "ETE", "ETMv3", "PTM", "counts", "ITM" };

	return NAME_IN(names, protocol);
}

static const char *const etm4_a[] = {
	"reset",      "debug-halt",       "call",
	"trap",       "system-error",     [6] = "instruction-debug",
	"data-debug", [10] = "alignment", "instruction-fault",
	"data-fault", [14] = "IRQ",       "FIQ",
};

static const char *const etm4_m[] = {
	[1] = "reset",  "NMI",           "HardFault",   "MemManage",
	"BusFault",     "UsageFault",    "SecureFault", [11] = "SVCall",
	"DebugMonitor", [14] = "PendSV", "SysTick",     [24] = "debug-halt",
	"lazy-FP-push", "lockup",
};

static const char *const etm3_a[] = {
	[1] = "debug-halt",
	"SMC",
	"hypervisor",
	"asynchronous-abort",
	"Jazelle",
	[8] = "reset",
	"undefined-instruction",
	"call",
	"instruction-fault",
	"data-fault",
	"generic",
	"IRQ",
	"FIQ",
};

static const char *const etm3_m[] = {
	[9] = "UsageFault", "NMI",     "SVCall",       "DebugMonitor",     "MemManage",
	"PendSV",           "SysTick", [17] = "reset", [19] = "HardFault", [21] = "BusFault",
};

const char *tcsi_exception_name(const struct trace_config *config, uint32_t number)
{
	if (!config_is_m_profile(config))
		return config_is_etm4(config) ? NAME_IN(etm4_a, number) : NAME_IN(etm3_a, number);
	if (config_is_etm4(config))
		return (number >= 16 && number < 24) || number >= 0x208 ? "IRQ"
									: NAME_IN(etm4_m, number);
	return (number >= 1 && number <= 8) || number >= 24 ? "IRQ" : NAME_IN(etm3_m, number);
}

enum exception_class tcsi_exception_class(const char *name)
{
	static const char *const calls[] = { "call", "SVCall", "SMC", "hypervisor" };
	static const char *const interrupts[] = {
		"IRQ",          "FIQ",   "NMI",        "PendSV",       "SysTick",
		"system-error", "reset", "debug-halt", "DebugMonitor", "asynchronous-abort"
	};

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (strcmp(name, calls[i]) == 0)
			return EXCEPTION_IS_CALL;
	for (size_t i = 0; i < COUNT_OF(interrupts); i++)
		if (strcmp(name, interrupts[i]) == 0)
			return EXCEPTION_IS_INTERRUPT;
	return EXCEPTION_IS_FAULT;
}

/* Both protocols give the first eight short codes. */
int tcsi_external_interrupt(const struct trace_config *config, uint32_t number)
{
	if (!config_is_m_profile(config) || strcmp(tcsi_exception_name(config, number), "IRQ") != 0)
		return -1;
	if (config_is_etm4(config))
		return (int)(number < 0x200 ? number - 16 : number - 0x200);
	return (int)(number <= 8 ? number % 8 : number - 16);
}

const char *tcsi_m_exception_name(uint32_t number)
{
	return number >= 16 ? "IRQ" : NAME_IN(etm4_m, number);
}
