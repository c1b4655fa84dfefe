/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_BOARD_NAMES_H
#define TCS_RECORD_BOARD_NAMES_H

#include "record/board/board.h"
#include "util/text.h"

/* What reports and messages call the parts of a board. */

/* As --sink takes it, such as "etr". */
const char *tcsi_device_kind_name(enum device_kind kind);

/* Whether `word` is its name or its kind. */
bool tcsi_device_is_called(const struct board_device *device, const char *word);

/* Such as "Cortex-A53", or NULL. */
const char *tcsi_core_name(const struct board_cpu *cpu);

/* Turns all but printable ASCII into question marks. */
void tcsi_make_printable(char *text);

#define SHORT_TEXT_SIZE 32

/* Such as "ETMv4.2". Returns `text`. */
const char *tcsi_unit_version(const struct board_cpu *cpu, char text[SHORT_TEXT_SIZE]);

/* Such as "16 KiB". Returns `text`. */
const char *tcsi_size_text(uint64_t bytes, char text[SHORT_TEXT_SIZE]);

/* Builds a text such as "0-3,6" from rising numbers. All zeros is an empty list. */
struct cpu_list {
	char text[256];
	size_t count;
	int first, last; /* of the last run */
	size_t run_start; /* in the text */
};

void tcsi_cpu_list_add(struct cpu_list *list, int number);

/* For "CPU%s %s". */
#define CPU_LIST(list) plural((list)->count), (list)->text

#endif
