/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_LINKED_H
#define TCS_IMAGE_KERNEL_LINKED_H

/*
 * Symbols, tables and code of vmlinux or of a module that has been laid out, as if the kernel had
 * applied their relocations. All addresses are the image's.
 */

#include "image/image_private.h"

enum landmark {
	LANDMARK_JUMP_TABLE,
	LANDMARK_JUMP_TABLE_END,
	LANDMARK_FTRACE_TABLE,
	LANDMARK_FTRACE_TABLE_END,
	LANDMARK_FEATURES,
	LANDMARK_ERRATA,
	LANDMARK_WRITE_NOPS,
	LANDMARK_SPECTRE_V4_CALL,
	LANDMARK_KEY_WRITER,
	LANDMARK_KEY_QUEUER,
	LANDMARK_FTRACE_CALLER,
	LANDMARK_FTRACE_REGS_CALLER,
	LANDMARK_FTRACE_CALL,
	LANDMARK_TRAMPOLINE,
	LANDMARK_TRAMPOLINE_END,
	LANDMARK_TRAMPOLINE_EXIT,
	LANDMARK_RETURN_TO_USER,
	/* From here on, the functions that ftrace may call; first those that never want registers.
	 */
	LANDMARK_FIRST_TRACER,
	LANDMARK_FIRST_ANY_TRACER = LANDMARK_FIRST_TRACER + 9,
	LANDMARK_COUNT = LANDMARK_FIRST_ANY_TRACER + 4,
};

/* Those of data too. What a module imports gets a number that no address equals. */
typedef void symbol_visitor(void *data, const char *name, uint64_t address);
void tcsi_visit_symbols(struct tcs_image *image, symbol_visitor *visit, void *data);

/* Each gets its address, or 0. */
void tcsi_find_landmarks(struct tcs_image *image, uint64_t symbols[LANDMARK_COUNT]);

/* A table in the file. Clear it after use. */
struct linked_table {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	uint64_t *targets; /* by each four bytes, what a relocation there refers to; or 0 */
};

/* These leave the table empty if the file lacks it, and are false when memory runs out. */
bool tcsi_linked_section(const struct tcs_image *image, const char *name,
			 struct linked_table *table);
bool tcsi_linked_between(const struct tcs_image *image, uint64_t start, uint64_t end,
			 struct linked_table *table);
void tcsi_linked_clear(struct linked_table *table);

/* What a field of 4 or 8 bytes refers to, as a distance from itself or as a pointer. */
uint64_t tcsi_linked_relative(const struct linked_table *table, size_t offset, unsigned size);
uint64_t tcsi_linked_pointer(const struct linked_table *table, size_t offset);

/* As the file has it. False if it has no code there. */
bool tcsi_code_word(const struct tcs_image *image, uint64_t address, uint32_t *word);

/* Whether an address is in a section of a module that was freed, or whose place is unknown. */
bool tcsi_is_unplaced(const struct tcs_image *image, uint64_t address);

#endif
