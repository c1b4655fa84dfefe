/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_STEPS_H
#define TCS_EXPORT_GDB_STEPS_H

/* Moves that depend on a thread's exceptions: single steps, and the way out of a handler. */

#include "export/gdb/motion.h"

/* Finds where a step of the request's thread leads. */
struct tcs_error *tcsi_step(struct motion *motion, struct search_request request,
			    struct search_result *result);

/*
 * To finish a handler, gdb puts a breakpoint on the trampoline, which the trace never runs. Without
 * that breakpoint, this finds nothing.
 */
struct tcs_error *tcsi_finish_handler(struct motion *motion, struct search_request request,
				      uint32_t thread, struct search_result *result);

/* Before each move. The instruction after a trampoline has the same position, and may end it. */
struct tcs_error *tcsi_leave_trampoline(struct motion *motion, const struct motion_request *request,
					bool *stops);

#endif
