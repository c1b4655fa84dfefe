/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_CONFIG_H
#define TCS_INPUT_CONFIG_H

#include <tracecs/error.h>
#include <tracecs/event.h>

#include "util/coresight.h"

/* The registers that decide how a trace unit's bytes are read. */
enum trace_register {
	REG_TRCCONFIGR,
	REG_TRCTRACEIDR,
	REG_TRCIDR0,
	REG_TRCIDR1,
	REG_TRCIDR2,
	REG_TRCIDR8,
	REG_TRCDEVARCH,
	REG_ETMCR,
	REG_ETMTRACEIDR,
	REG_ETMIDR,
	REG_ETMCCER,
	REG_COUNT,
};

struct registers {
	uint32_t value[REG_COUNT];
	uint32_t given; /* a bit for each register that has a value */
};

enum core_profile {
	PROFILE_A,
	PROFILE_R,
	PROFILE_M_V7,
	PROFILE_M_V8,
};

struct trace_config {
	enum tcs_protocol protocol;
	enum core_profile profile;
	struct registers registers;
	const char *core; /* the preset that it began as, or NULL */
};

#define DEVARCH_ETE_1_1 0x47715a13
#define DEVARCH_ETE_1_3 0x47735a13 /* it has every packet of the earlier revisions */

/* In any letter case. -1 if decoding does not depend on a register of that name. */
int tcsi_register_find(const char *name);
const char *tcsi_register_name(enum trace_register which);

static inline void register_set(struct registers *registers, enum trace_register which,
				uint32_t value)
{
	registers->value[which] = value;
	registers->given |= 1U << which;
}

static inline bool register_given(const struct registers *registers, enum trace_register which)
{
	return registers->given >> which & 1;
}

/* Sets a register that the user named; the error lists the names. */
struct tcs_error *tcsi_register_set_named(struct registers *registers, const char *name,
					  uint32_t value);

/* Takes the given values, and the protocol that they imply. */
void tcsi_config_override(struct trace_config *config, const struct registers *registers);

/* A preset for raw dumps; the error lists the names. */
struct tcs_error *tcsi_config_of_core(const char *name, struct trace_config *config);

/* Where a preset's values come from if they were never checked on hardware; otherwise NULL. */
const char *tcsi_config_unchecked(const struct trace_config *config);

/* The profile of a core as snapshots name it: "Cortex-M4", "ARMv8.1-M", "ARM-AA64". */
enum core_profile tcsi_profile_of_core(const char *name);

static inline bool config_is_etm4(const struct trace_config *config)
{
	return config->protocol == TCS_PROTOCOL_ETMV4 || config->protocol == TCS_PROTOCOL_ETE;
}

static inline bool config_is_m_profile(const struct trace_config *config)
{
	return config->profile == PROFILE_M_V7 || config->profile == PROFILE_M_V8;
}

static inline bool config_counts_cycles(const struct trace_config *config)
{
	const uint32_t *value = config->registers.value;

	if (config_is_etm4(config))
		return value[REG_TRCCONFIGR] & TRCCONFIGR_CYCLE_COUNTS;
	return (config->protocol == TCS_PROTOCOL_ETMV3 || config->protocol == TCS_PROTOCOL_PTM) &&
	       (value[REG_ETMCR] & ETMCR_CYCLE_COUNTS);
}

static inline int config_trace_id(const struct trace_config *config)
{
	return (int)(config->registers
			     .value[config_is_etm4(config) ? REG_TRCTRACEIDR : REG_ETMTRACEIDR] &
		     TRACE_ID_MASK);
}

#endif
