/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_COUNT_TABLE_H
#define TCS_FLOW_COUNT_TABLE_H

#include <stddef.h>

#include <tracecs/decoder.h>

#include "flow/diagnostics.h"

/* A table of struct tcs_count, keyed by all but `times`. */
#define COUNT_TABLE_EMPTY                                               \
	((struct table){ .key_size = offsetof(struct tcs_count, times), \
			 .entry_size = sizeof(struct tcs_count) })

/* False when memory runs out. */
bool tcsi_count_table_add(struct table *count_table, const struct tcs_context *context,
			  const struct tcs_range *range, uint64_t times);

#define COUNT_GUESSES 32768

/* Where in a table the ranges of recent events were. A wrong guess only costs a look-up. */
struct count_guesses {
	uint32_t indexes[COUNT_GUESSES];
};

/* Counts the ranges among the events. False when memory runs out. */
bool tcsi_count_table_take(struct table *count_table, struct count_guesses *guesses,
			   const struct tcs_event *events, size_t count);

/* Adds all of another table, and may empty that. */
bool tcsi_count_table_merge(struct table *count_table, struct table *more);

/* Sets how many instructions the diagnostics have, and how many of them are suspect. */
void tcsi_count_table_total(const struct table *count_table, struct diagnostics *diagnostics);

#endif
