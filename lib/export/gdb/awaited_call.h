/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_AWAITED_CALL_H
#define TCS_EXPORT_GDB_AWAITED_CALL_H

/*
 * For `finish`, and for `next` over a call, gdb sets a breakpoint on a return address and
 * continues. Two things then go wrong for lack of registers: it prints an unavailable return value
 * as 0, and it cannot follow a longjmp. So the call is watched here, and its end is reported as a
 * plain stop.
 */

#include "export/gdb/search.h"

struct awaited_call {
	enum {
		AWAIT_NOTHING, /* SPARE_HOOK is not set */
		AWAIT_BEGINS, /* it has been set, and nothing has moved since */
		AWAIT_STEPS, /* the command is no `finish` */
		AWAIT_CALL,
		AWAIT_FINISH,
	} state;
	uint32_t thread, task;
	size_t index; /* of its frame */
	struct stack_frame frame;
};

/* Before each move. `steps`: it is not forwards, or a step other than off a breakpoint. */
struct tcs_error *tcsi_await_call(struct awaited_call *call, struct history *history,
				  const struct breakpoints *breakpoints, uint32_t thread,
				  bool steps);

/* Whether it is where gdb has a breakpoint of its own, to follow a longjmp out of the call. */
struct tcs_error *tcsi_is_longjmp_entry(const struct awaited_call *call, struct history *history,
					struct history_place place, bool *is_entry);

/*
 * For a move from a position to a place. If the call was left on the way without a return, the
 * place becomes where that led. `ends` is set for that, and for the return that a `finish` awaits.
 */
struct tcs_error *tcsi_find_call_end(const struct awaited_call *call, struct history *history,
				     uint64_t from, struct history_place *place, bool *ends);

#endif
