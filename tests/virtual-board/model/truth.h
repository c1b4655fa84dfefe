/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_TRUTH_H
#define BOARD_TRUTH_H

/*
 * What the tests hold a recording to. For each line that comes through the FIFO truth.in, these
 * files get what has happened since the last, and then a line goes to truth.out. The two lists stay
 * empty unless the line is "keep".
 *
 *   ran.txt     "TID PAGE OFFSET INSTRUCTIONS" for user code, traced or not
 *   traced.txt  the same and "CPU TIME", for what the trace units traced
 *   bytes.json  the counters below
 *
 * An address is split at 4 KiB, and only the page's number is in hex, since awk cannot hold 64
 * bits.
 */

#include "block.h"

#include <stddef.h>

enum byte_counter {
	BYTES_CAPTURED, /* in frames */
	BYTES_DROPPED, /* they found no sink that was running */
	BYTES_OVERWRITTEN,
	BYTES_ABANDONED, /* their sink was disabled and not read */
	BYTES_SYNC_ONLY, /* read from a sink that had too few to tell of an instruction */
	BYTE_COUNTERS,
};

void truth_serve(char *folder);

void truth_add_bytes(enum byte_counter counter, uint64_t count);
void truth_add_ran(unsigned cpu, const struct executed *executed);

/* Trace shows instructions only once an atom or exception follows them, which commits them. */
void truth_add_traced(unsigned cpu, const struct executed *executed, uint64_t first, uint64_t time);
void truth_commit_traced(unsigned cpu);
void truth_take_back_traced(unsigned cpu);

#endif
