/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SHARED_WINDOWS_H
#define TCS_TRACE_SHARED_WINDOWS_H

/*
 * The last few windows of a buffer, each read and deformatted once for all its trace IDs. That pays
 * where many sources share the windows, and one thread reads them side by side.
 */

#include "trace/deformat.h"

/* How many it keeps. */
#define SHARED_WINDOWS 32

struct shared_windows;

/* The caller frees it. NULL when memory runs out. */
struct shared_windows *tcsi_shared_windows_new(void);
void tcsi_shared_windows_empty(struct shared_windows *shared);

/* Reads a window if need be, and then does what tcsi_deformat() does. */
struct tcs_error *tcsi_shared_windows_take(struct shared_windows *shared,
					   struct deformatted *result,
					   const struct frame_index *index,
					   const struct window *window, unsigned id);

#endif
