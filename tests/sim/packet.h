/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PACKET_H
#define SIM_PACKET_H

#include "support.h"

/* ETMv4 and ETE packets, for a trace unit that does not speculate and has TRCIDR0.COMMOPT set. */

#define ADDRESS_HISTORY 3
#define CYCLES_UNKNOWN UINT32_MAX

struct trace_address {
	uint64_t value;
	bool thumb; /* "IS1" */
};

struct trace_context {
	uint8_t level;
	bool aarch64;
	bool non_secure;
	bool has_id;
	bool id_is_vmid; /* of 32 bits */
	uint32_t id;
};

enum address_form {
	ADDRESS_SHORTEST, /* whichever of the others is shortest */
	ADDRESS_MATCH,
	ADDRESS_SHORT,
	ADDRESS_32,
	ADDRESS_64,
};

/* The bytes so far, and what compression remembers of them. All zeros is a new writer. */
struct packet_writer {
	byte_list bytes;
	struct trace_address history[ADDRESS_HISTORY];
	unsigned history_count;
	bool aarch64; /* a context since the last Trace Info said so */
	uint64_t timestamp;
	uint32_t cycle_threshold;
	uint32_t atoms; /* not yet written; the oldest is bit 0, and E is 1 */
	unsigned atom_count;
	bool speculates; /* one element deep, as a Cortex-M7 does */
	bool in_flight; /* the last element is not committed */
};

/* Atoms are held back to be packed. Every other packet flushes them first. */
void packet_atom(struct packet_writer *writer, bool taken);
/* Writes nothing unless an element is in flight. */
void packet_commit(struct packet_writer *writer);
void packet_flush_atoms(struct packet_writer *writer);

void packet_async(struct packet_writer *writer);
/* A threshold of 0 says that cycles are not counted. */
void packet_trace_info(struct packet_writer *writer, uint32_t cycle_threshold);
void packet_trace_on(struct packet_writer *writer);
void packet_overflow(struct packet_writer *writer);

/* Fails if a form that was asked for by name cannot express the address. */
void packet_address(struct packet_writer *writer, struct trace_address address,
		    enum address_form form);
/* `form` is ADDRESS_32 or ADDRESS_64. */
void packet_address_context(struct packet_writer *writer, struct trace_address address,
			    enum address_form form, const struct trace_context *context);
void packet_context(struct packet_writer *writer, const struct trace_context *context);

/* An address packet must follow. `at_target` makes it the last branch's target as well. */
void packet_exception(struct packet_writer *writer, unsigned number, bool at_target);
void packet_exception_return(struct packet_writer *writer);

/* `cycles` are those since the last cycle count, or CYCLES_UNKNOWN to leave them out. */
void packet_timestamp(struct packet_writer *writer, uint64_t time, uint32_t cycles);
/* `cycles` is at least the threshold, or CYCLES_UNKNOWN. */
void packet_cycle_count(struct packet_writer *writer, uint32_t cycles);

#endif
