/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_MOTION_H
#define TCS_EXPORT_GDB_MOTION_H

/* Steps and runs the program through its history, in either direction. */

#include "export/gdb/awaited_call.h"

struct motion {
	struct history *history;
	struct connection *connection;
	struct breakpoints breakpoints;
	struct awaited_call call;
	bool passes_gaps;
	struct history_place first, last; /* of the program */

	/* Other threads may have passed breakpoints while gdb stepped one off its own. */
	bool has_unsearched, unsearched_backwards;
	uint64_t unsearched_from;

	/* After STOP_LIBRARIES, a run need not search again what lies before this. */
	bool has_searched;
	uint64_t searched_to;
};

struct motion_request {
	bool backwards, steps;
	uint32_t thread; /* the one to step */
	bool alone; /* gdb has resumed no other, and expects no other to stop */
};

struct stop {
	enum {
		STOP_ARRIVED, /* after a step, or at a breakpoint */
		STOP_FINISHED, /* where the awaited call ends */
		STOP_GAP,
		STOP_END, /* of the history in that direction, or of the thread's */
		STOP_INTERRUPTED,
		STOP_LIBRARIES, /* nothing has moved: gdb is to read their list, and ask again */
	} reason;
	uint32_t thread;
	bool has_gap;
	struct tcs_event gap;
};

/* Finds the program's first and last places, and goes to the last. */
struct tcs_error *tcsi_motion_begin(struct motion *motion);

/* Changes the history's place. */
struct tcs_error *tcsi_move(struct motion *motion, const struct motion_request *request,
			    struct stop *stop);

/* Lists the objects of a place, and tells whether that changed the list. */
struct tcs_error *tcsi_list_objects_at(struct history *history, struct history_place place,
				       bool *changed);

/* The program's first place at or after a position; past its end, its last. */
struct tcs_error *tcsi_place_from(struct motion *motion, uint64_t position,
				  struct history_place *place);

#endif
