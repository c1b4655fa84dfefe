/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_IDIOMS_H
#define TCS_ANALYSIS_STACKS_IDIOMS_H

#include <tracecs/event.h>

/* What the code around a branch says of its purpose. */

/* The call instruction that returns to an address, or 0 if none does. */
uint64_t tcsi_call_before(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Where the code at an address jumps before it has done anything; otherwise 0. */
uint64_t tcsi_immediate_jump(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Whether an indirect jump is one of AArch32's returns that a core does not predict as one. */
bool tcsi_jump_is_return(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Whether an indirect jump goes to the link register, or follows an unwinder's change of SP. */
bool tcsi_jump_unwinds(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Where the direct call before a return address goes; else 0. */
uint64_t tcsi_callee_before(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Whether an indirect jump in A32 or T32 returns from an exception, as RFE does. */
bool tcsi_jump_ends_exception(const struct tcs_context *context, uint64_t address,
			      enum tcs_isa isa);

/* A RET through another register than the link register. */
bool tcsi_return_is_jump(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

/* Whether it only jumps to a register, as GCC's indirect calls do with -mharden-sls or in Armv4T.
 */
bool tcsi_is_call_stub(const struct tcs_context *context, uint64_t address, enum tcs_isa isa);

#endif
