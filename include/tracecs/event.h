/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_EVENT_H
#define TRACECS_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Later versions may add values to any enum here, and members at the end of any struct but
 * tcs_range: skip the event types that you do not know. What an event points to belongs to the
 * decoder, and lives until that is reset or freed. Nothing here fails. Only the thread that is
 * using the capture may call tcs_context_mapping(); any may ask for names.
 */

enum tcs_protocol {
	TCS_PROTOCOL_ETMV4 = 0,
	TCS_PROTOCOL_ETE = 1,
	TCS_PROTOCOL_ETMV3 = 2,
	TCS_PROTOCOL_PTM = 3,
	TCS_PROTOCOL_COUNTS = 4, /* no trace, but a file from tcs_decoder_save() */
	TCS_PROTOCOL_ITM = 5, /* and DWT: it has no instructions, only TCS_EVENT_ITM */
};

/* One trace unit's stream in one buffer. */
struct tcs_source {
	const char *buffer;
	int id; /* the trace ID; 0 for an unformatted dump, which has none */
	int cpu; /* -1 if unknown */
	enum tcs_protocol protocol;
	uint64_t bytes;
	size_t index; /* as for tcs_decoder_source_at(): for state of your own */
};

enum tcs_security {
	TCS_SECURITY_UNKNOWN = 0,
	TCS_SECURITY_NON_SECURE = 1,
	TCS_SECURITY_SECURE = 2,
	TCS_SECURITY_REALM = 3,
	TCS_SECURITY_ROOT = 4,
};

/* Who was running. A number that is not known is -1. Equal contexts are the same pointer. */
struct tcs_context {
	const struct tcs_source *source;
	const char *command; /* NULL if unknown */
	int64_t pid;
	int64_t tid;
	int64_t context_id;
	int64_t vmid;
	int exception_level;
	enum tcs_security security;
	bool aarch64;
};

/* The code at an address, as this context sees it; NULL if it was not given. */
const struct tcs_mapping *tcs_context_mapping(const struct tcs_context *context, uint64_t address);

/* What the last instruction of a range is. */
enum tcs_branch {
	TCS_BRANCH_NONE = 0, /* an exception or missing code ended the range, or ETMv3 did */
	TCS_BRANCH_JUMP = 1,
	TCS_BRANCH_CALL = 2,
	TCS_BRANCH_INDIRECT_JUMP = 3,
	TCS_BRANCH_INDIRECT_CALL = 4,
	TCS_BRANCH_RETURN = 5,
	TCS_BRANCH_EXCEPTION_RETURN = 6,
	TCS_BRANCH_BARRIER = 7, /* ISB, WFI and the like: traced as a branch, but goes on */
};

enum tcs_range_flag {
	TCS_RANGE_TAKEN = 1 << 0, /* the branch was taken; never set for a barrier */
	TCS_RANGE_CONDITIONAL = 1 << 1, /* the branch has a condition */
	TCS_RANGE_SUSPECT = 1 << 2, /* this may not have run: the code is wrong, or not certain */
	TCS_RANGE_PASSES_BRANCHES = 1 << 3, /* branches before the last were passed, not taken */
	/* ETMv3 traces each instruction by itself. These are for one that is no branch. */
	TCS_RANGE_OUTCOME_TRACED = 1 << 4, /* the next flag tells whether its condition held */
	TCS_RANGE_CONDITION_FAILED = 1 << 5,
};

/* Instructions that ran one after the other. It can run on into the mapping that follows. */
struct tcs_range {
	uint64_t start;
	uint64_t end; /* exclusive */
	const struct tcs_mapping *mapping; /* of start; never NULL */
	uint32_t count; /* instructions */
	uint8_t isa; /* enum tcs_isa */
	uint8_t branch; /* enum tcs_branch */
	uint8_t flags; /* enum tcs_range_flag */
	uint8_t last_size; /* the last instruction is at end - last_size */
};

enum tcs_gap_reason {
	TCS_GAP_FILTERED = 0, /* tracing was off: healthy */
	TCS_GAP_BEFORE_SYNC = 1, /* trace before the first point at which decoding can start */
	TCS_GAP_MISSING_CODE = 2,
	TCS_GAP_NO_PATH = 3, /* the trace counts instructions without saying which (Q elements) */
	TCS_GAP_LOST = 4, /* overflow or truncation */
	TCS_GAP_CORRUPT = 5,
};

struct tcs_gap {
	uint64_t address; /* missing code and no path: where it began */
	uint64_t bytes; /* trace that was skipped, where known */
	uint64_t instructions; /* no path: how many ran */
	const char *object; /* missing code: its recorded path, or what it is; or NULL */
	enum tcs_gap_reason reason;
};

struct tcs_exception {
	uint64_t return_address;
	uint64_t target; /* the handler, even if that was not traced */
	const char *name; /* such as "IRQ" */
	uint32_t number; /* as the protocol encodes it */
	bool has_return_address;
	bool has_target;
};

enum tcs_transaction {
	TCS_TRANSACTION_START = 0,
	TCS_TRANSACTION_COMMIT = 1,
	TCS_TRANSACTION_FAIL = 2,
};

enum tcs_event_type {
	TCS_EVENT_RANGE = 0,
	TCS_EVENT_GAP = 1,
	TCS_EVENT_EXCEPTION = 2,
	TCS_EVENT_EXCEPTION_RETURN = 3,
	TCS_EVENT_CONTEXT = 4, /* `context` differs from that of this source's last such event */
	TCS_EVENT_TIMESTAMP = 5, /* follows the code that it times */
	TCS_EVENT_CYCLES = 6,
	TCS_EVENT_TRIGGER = 7, /* an event that the trace unit was programmed to report */
	TCS_EVENT_TRANSACTION = 8,
	TCS_EVENT_ITM = 9,
};

/* Where these name `index` or `value`, it is that of struct tcs_itm. */
enum tcs_itm_kind {
	TCS_ITM_STIMULUS = 0, /* software wrote `value` to the port `index` */
	TCS_ITM_EXCEPTION_ENTRY = 1, /* `index` is the exception's number, as in IPSR */
	TCS_ITM_EXCEPTION_EXIT = 2,
	TCS_ITM_EXCEPTION_RESUME = 3, /* back in that one's handler; 0 is thread mode */
	TCS_ITM_PC_SAMPLE = 4, /* the core was at the address `value` */
	TCS_ITM_SLEEP_SAMPLE = 5,
	TCS_ITM_COUNTERS = 6, /* a bit of `value` for each of DWT's counters that has wrapped */
	TCS_ITM_DATA_PC = 7, /* the instruction at `value` matched the comparator `index` */
	TCS_ITM_DATA_ADDRESS = 8, /* the low bits of the address that matched it */
	TCS_ITM_DATA_READ = 9, /* and the data there */
	TCS_ITM_DATA_WRITE = 10,
	TCS_ITM_LOCAL_TIME = 11, /* ticks since the last such event; it follows what it times */
	TCS_ITM_GLOBAL_TIME = 12,
	TCS_ITM_OVERFLOW = 13, /* the unit dropped packets */
	TCS_ITM_LOST = 14, /* bytes were lost or damaged after they left it */
};

struct tcs_itm {
	uint64_t value;
	uint32_t index;
	uint32_t size; /* of the packet's payload, in bytes; 0 for the last four kinds */
	enum tcs_itm_kind kind;
};

struct tcs_timestamp {
	uint64_t ticks;
	/* Since the last cycle count, which this does not restart. If no code has run since that,
	 * a Cortex-M7 repeats it here. */
	uint64_t cycles;
	uint64_t nanoseconds;
	bool has_cycles;
	bool has_nanoseconds; /* the input or the caller said how to convert ticks */
};

struct tcs_event {
	enum tcs_event_type type;
	uint32_t reserved;
	uint64_t offset; /* of the packet, in the buffer's file */
	const struct tcs_context *context; /* never NULL */
#ifdef __GNUC__
	__extension__ /* C99 has no unnamed unions */
#endif
		union {
		struct tcs_range range;
		struct tcs_gap gap;
		struct tcs_exception exception;
		struct tcs_timestamp timestamp;
		uint64_t cycles; /* since the last such event; 0 if the hardware lost count */
		uint32_t trigger; /* one bit for each event; 0 in ETMv3 and PTM */
		enum tcs_transaction transaction;
		struct tcs_itm itm;
		uint64_t reserved_payload[5];
	};
};

/* The names used in JSON, such as "missing-code". "unknown" for a value out of range. */
const char *tcs_gap_reason_name(enum tcs_gap_reason reason);
const char *tcs_branch_name(enum tcs_branch branch);

#ifdef __cplusplus
}
#endif

#endif
