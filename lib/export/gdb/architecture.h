/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_ARCHITECTURE_H
#define TCS_EXPORT_GDB_ARCHITECTURE_H

/* What gdb is told of the processor. The core registers have DWARF's numbers. */

#include <tracecs/event.h>

#include "util/writer.h"

#define MOST_REGISTERS 34
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct core_registers {
	uint64_t known; /* a bit for each */
	uint64_t values[MOST_REGISTERS];
};

struct architecture {
	unsigned word; /* bytes */
	unsigned link, sp, pc, status;
	uint64_t frame_pointers; /* a bit for each register that compilers use as one */
	bool is_m_profile;
	uint64_t frame_size; /* for a frame whose size is not known: enough for its variables */

	/* gdb unwinds an exception as it does a signal, or a Cortex-M's as such. */
	uint32_t trampoline[2];
	unsigned context_size;
	unsigned context_registers; /* the offset of the first, unless it is a Cortex-M */
	unsigned rt_context_registers; /* where AArch32 has them for rt_sigreturn; else 0 */
};

const struct architecture *tcsi_architecture_of(const struct tcs_context *context);

/* The target description, in XML. */
void tcsi_put_architecture(struct writer *out, const struct architecture *architecture);

/* All of them, as the reply to 'g'. */
void tcsi_put_registers(struct writer *out, const struct architecture *architecture,
			const struct core_registers *registers);

/* Where an exception's context has a register; -1 if nowhere. */
int tcsi_context_offset(const struct architecture *architecture, unsigned number);

static inline void set_register(struct core_registers *registers, unsigned number, uint64_t value)
{
	registers->known |= REGISTER_BIT(number);
	registers->values[number] = value;
}

#endif
