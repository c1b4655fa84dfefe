/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_FRAME_RULES_H
#define TCS_EXPORT_GDB_FRAME_RULES_H

/* A binary's call frame information, from .debug_frame and .eh_frame. */

#include "export/gdb/architecture.h"
#include "image/source/sections.h"

struct frame_rules {
	struct elf_file *file; /* behind `debug_frame` */
	struct cursor debug_frame;
	struct dwarf_view view;
	Dwarf_CFI *eh_frame;
};

/* Where a frame keeps a register of its caller. */
struct register_rule {
	enum {
		RULE_SAME,
		RULE_LOST,
		RULE_SAVED, /* at `operand` from the CFA */
		RULE_MOVED, /* in the register `operand` */
	} kind;
	int64_t operand;
};

/* The canonical frame address (CFA) is the caller's stack pointer. */
struct frame_rule {
	bool is_usable; /* else the CFA is no register plus an offset */
	unsigned cfa_register;
	uint64_t cfa_offset;
	struct register_rule registers[MOST_REGISTERS];
};

/* The struct must be all zeros. Either file may be NULL. What cannot be read has no rules. */
void tcsi_frame_rules_open(struct frame_rules *rules, const struct elf_file *code,
			   const struct elf_file *names);
void tcsi_frame_rules_close(struct frame_rules *rules);

/* For an address in the file. False if nothing describes it. */
bool tcsi_frame_rule_at(const struct frame_rules *rules, const struct architecture *architecture,
			uint64_t address, struct frame_rule *rule);

#endif
