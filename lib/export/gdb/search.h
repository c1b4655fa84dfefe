/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_SEARCH_H
#define TCS_EXPORT_GDB_SEARCH_H

/* Finds the nearest instruction, before or after a position, at which something stops the program.
 */

#include "export/gdb/connection.h"
#include "export/gdb/history.h"

/* Sorted. An address is there as often as it was added. */
struct breakpoints {
	ARRAY(uint64_t) addresses;
};

/* False when memory runs out. */
bool tcsi_breakpoint_add(struct breakpoints *breakpoints, uint64_t address);
void tcsi_breakpoint_remove(struct breakpoints *breakpoints, uint64_t address);
bool tcsi_is_breakpoint(const struct breakpoints *breakpoints, uint64_t address);

struct search_request {
	uint64_t from; /* its own instruction is not looked at; it may be the length */
	bool backwards;
	uint32_t thread; /* or ANY_THREAD */
	const struct tcs_source *source; /* of that thread, if known: a loss there concerns it */
	/* What is sought: */
	bool any_instruction;
	const struct breakpoints *breakpoints; /* may be NULL */
	bool gaps; /* the first instruction beyond one */
	bool unlisted; /* an instruction in a context that has objects which gdb has not */
	uint64_t exception; /* the same for an exception that returns to this address; or 0 */
	struct connection *connection; /* which can interrupt it; may be NULL */
};

struct search_result {
	enum {
		FOUND_NOTHING,
		FOUND_INTERRUPT,
		FOUND_INSTRUCTION,
	} outcome;
	struct history_place place;
	bool beyond_gap, beyond_exception;
	struct tcs_event gap; /* the first that it lies beyond */
};

struct tcs_error *tcsi_history_search(struct history *history, const struct search_request *request,
				      struct search_result *result);

/* Whatever gaps lie between. */
struct tcs_error *tcsi_next_instruction(struct history *history, uint64_t from, bool backwards,
					uint32_t thread, struct search_result *result);

static inline bool is_plain_find(const struct search_result *result)
{
	return result->outcome == FOUND_INSTRUCTION && !result->beyond_gap;
}

#endif
