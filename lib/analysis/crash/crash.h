/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_CRASH_CRASH_H
#define TCS_ANALYSIS_CRASH_CRASH_H

/* How a trace comes to a crash. All of it points into the decoder. */

#include <tracecs/cursor.h>

#include "util/array.h"

#define LAST_BRANCHES 16
#define MOST_BAD_RETURNS 100

struct branch {
	const struct tcs_context *context;
	uint64_t from, to;
	enum tcs_branch kind;
	enum tcs_isa isa;
	uint64_t times; /* in a row */
};

/* A thread's last taken branches, in a ring. */
struct branches {
	struct branch ring[LAST_BRANCHES];
	uint64_t count;
};

/* 0 is the latest, and there must be more than `age`. */
static inline const struct branch *branch_of_age(const struct branches *branches, size_t age)
{
	return &branches->ring[(branches->count - 1 - age) % LAST_BRANCHES];
}

enum fault_cause {
	CAUSE_NONE,
	CAUSE_EXCEPTION,
	CAUSE_ABORT, /* a call of abort() */
	CAUSE_SIGNAL, /* that the thread sent */
	CAUSE_OOPS, /* without an exception that the trace shows */
	CAUSE_PANIC,
};

struct fault {
	enum fault_cause cause;
	const char *exception; /* its name, for CAUSE_EXCEPTION */
	const struct tcs_context *context;
	uint64_t address; /* of the instruction that faulted, or of the call that was fatal */
	enum tcs_isa isa;
	uint64_t position; /* how many instructions came before */
	bool is_wild; /* the latest branch led there, and it is no code to run */
	bool has_handler; /* one of the program's own ran, and did not resume it */
	bool is_oops;
	bool may_be_handled; /* a dump of user code does not show whether the thread died */
	struct branches branches;
};

struct bad_return {
	const struct tcs_context *context;
	const char *function;
	const struct tcs_image *image;
	uint64_t address; /* of the return instruction */
	uint64_t target, expected;
	uint64_t position; /* of the first time */
	uint64_t times;
};

struct crash {
	struct fault fault; /* the first */
	ARRAY(struct fault) other_faults;
	struct tcs_backtrace *backtrace; /* the threads that crashed come first */
	ARRAY(struct bad_return) bad_returns; /* in order */
	uint64_t more_bad_returns;
	struct tcs_backtrace *first_bad_return; /* the stack there; or NULL */
	uint64_t instructions;
	bool may_end_untraced; /* code ran unseen, and no exit was seen */
	bool lacks_names; /* no function that ran has one */
};

/* Makes the decoder's pass. Clear the result either way. */
struct tcs_error *tcsi_find_crash(struct tcs_decoder *decoder, struct crash *crash);
void tcsi_crash_clear(struct crash *crash);

#endif
