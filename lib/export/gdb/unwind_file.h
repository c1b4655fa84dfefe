/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_UNWIND_FILE_H
#define TCS_EXPORT_GDB_UNWIND_FILE_H

/*
 * Small ELF files that gdb loads as libraries, for their call frame information. With them, gdb
 * unwinds by rules that are known here, and never by guessing from prologues.
 */

#include "export/gdb/program.h"

/* What lies at the start of the program's spare addresses. The stacks have their upper half. */
enum spare_offset {
	SPARE_TRAMPOLINE = 0x10, /* what an exception's handler returns to */
	SPARE_UNTRACED = 0x24, /* the place of a frame whose code is not known */
	/* gdb has a breakpoint here for as long as a `finish`, `until`, `next` or `step` lasts. */
	SPARE_HOOK = 0x2c,
	SPARE_CODE_SIZE = 0x30,
	SPARE_RETURNING = 0x40, /* a word: the PC if the frame there has no size, and else 0 */
};

/* The rule of the file below. It keeps the registers far from the frame, where no variable is. */
void tcsi_standard_frame_rule(const struct architecture *architecture, struct frame_rule *rule);

/* A file that gives that rule to all addresses. */
void tcsi_put_standard_rules(struct writer *out, const struct debugged_program *program);

/* A file with nothing but a .debug_frame section, in case gdb's own files lack it. */
void tcsi_put_debug_frame(struct writer *out, const struct debugged_program *program,
			  struct cursor debug_frame);

/* The code at the spare addresses. */
void tcsi_spare_code(const struct architecture *architecture, uint8_t code[SPARE_CODE_SIZE]);

#endif
