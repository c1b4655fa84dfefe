/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_MONITOR_H
#define TCS_EXPORT_GDB_MONITOR_H

/* gdb's `monitor` commands, and all else that its user is told in words. */

#include "export/gdb/motion.h"

/*
 * gdb keeps the registers that it has read, and has no way to hear of a change. So `monitor goto`
 * only names a destination, and the server goes there when gdb next expects a change.
 */
struct destination {
	bool is_set;
	struct history_place place;
};

/* A mistake of the user's is told in `out`, and is no error. */
struct tcs_error *tcsi_monitor(struct motion *motion, const char *command,
			       struct destination *destination, struct writer *out);

/* What to say when gdb connects. */
struct tcs_error *tcsi_put_greeting(struct writer *out, struct motion *motion,
				    const struct tcs_decoder *decoder);

/* Why the program has stopped, if gdb cannot say it. */
void tcsi_put_stop(struct writer *out, const struct motion *motion,
		   const struct motion_request *request, const struct stop *stop);

/* What `info threads` shows after the ID. */
void tcsi_put_thread_details(struct writer *out, const struct thread *thread);

#endif
