/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_PROCESSOR_STATE_H
#define TCS_PROTOCOL_PROCESSOR_STATE_H

#include <tracecs/event.h>

/* What the trace says of the processor. A number that is not known is -1. */
struct processor_state {
	int64_t context_id;
	int64_t vmid;
	int exception_level;
	enum tcs_security security;
	bool aarch64;
	bool in_guest; /* this comes from reading ahead, not from a packet */
	uint64_t address; /* that came with the context, or 0 */
};

#define PROCESSOR_STATE_UNKNOWN \
	((struct processor_state){ -1, -1, -1, TCS_SECURITY_UNKNOWN, false, false, 0 })

#endif
