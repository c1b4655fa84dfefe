// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/line_program.h"

#include <dwarf.h>

#include "util/array.h"

struct registers {
	uint64_t address;
	uint32_t file;
	uint32_t line;
	uint16_t column;
	bool statement;
};

enum step {
	STEP_QUIET,
	STEP_ADDRESS,
	STEP_ROW,
	STEP_END,
};

bool tcsi_line_program_open(struct line_program *program, const struct elf_file *file,
			    const Elf_Data *section, uint64_t offset)
{
	const uint8_t *bytes = section->d_buf;
	unsigned offset_size = 4;
	struct cursor header;
	struct cursor unit;
	uint64_t version;
	uint64_t length;

	if (!bytes || offset >= section->d_size)
		return false;
	unit = (struct cursor){ bytes + offset, bytes + section->d_size, false };
	length = tcsi_elf_number(file, &unit, 4);
	if (length == UINT32_MAX) {
		offset_size = 8;
		length = tcsi_elf_number(file, &unit, 8);
	}
	unit = tcsi_read_block(&unit, length);
	version = tcsi_elf_number(file, &unit, 2);
	if (version >= 5)
		tcsi_read_block(&unit, 2); /* address and segment sizes */
	header = tcsi_read_block(&unit, tcsi_elf_number(file, &unit, offset_size));
	program->file = file;
	program->start = bytes + offset;
	program->offset_size = (uint8_t)offset_size;
	program->code = unit;
	program->instruction_size = cursor_byte(&header);
	if (version >= 4)
		cursor_byte(&header); /* operations per instruction */
	program->statement = cursor_byte(&header);
	program->line_base = (cursor_byte(&header) ^ 0x80) - 0x80;
	program->line_range = cursor_byte(&header);
	program->opcode_base = cursor_byte(&header);
	program->operand_counts = tcsi_read_block(&header, program->opcode_base - 1U).next;
	return !header.overrun && version >= 2 && version <= 5 && program->line_range;
}

static enum step extended_step(struct line_program *program, struct registers *now)
{
	uint64_t length = tcsi_read_uleb128(&program->code);
	struct cursor operands = tcsi_read_block(&program->code, length);
	uint8_t opcode = cursor_byte(&operands);

	if (opcode != DW_LNE_set_address || length > 9)
		return opcode == DW_LNE_end_sequence ? STEP_END : STEP_QUIET;
	now->address = elf_code_address(
		program->file, tcsi_elf_number(program->file, &operands, (unsigned)length - 1));
	return STEP_ADDRESS;
}

static uint16_t column_of(uint64_t number)
{
	return number <= UINT16_MAX ? (uint16_t)number : 0;
}

static enum step step(struct line_program *program, struct registers *now)
{
	struct cursor *code = &program->code;
	uint64_t size = program->instruction_size;
	unsigned opcode = cursor_byte(code);

	if (opcode >= program->opcode_base) {
		opcode -= program->opcode_base;
		now->address += opcode / program->line_range * size;
		now->line += (uint32_t)program->line_base + opcode % program->line_range;
		return STEP_ROW;
	}
	switch (opcode) {
	case 0:
		return extended_step(program, now);
	case DW_LNS_copy:
		return STEP_ROW;
	case DW_LNS_advance_pc:
		now->address += tcsi_read_uleb128(code) * size;
		break;
	case DW_LNS_advance_line:
		now->line += (uint32_t)tcsi_read_sleb128(code);
		break;
	case DW_LNS_set_file:
		now->file = (uint32_t)tcsi_read_uleb128(code);
		break;
	case DW_LNS_set_column:
		now->column = column_of(tcsi_read_uleb128(code));
		break;
	case DW_LNS_negate_stmt:
		now->statement = !now->statement;
		break;
	case DW_LNS_const_add_pc:
		now->address += (255U - program->opcode_base) / program->line_range * size;
		break;
	case DW_LNS_fixed_advance_pc:
		now->address += tcsi_elf_number(program->file, code, 2);
		break;
	default:
		for (unsigned i = program->operand_counts[opcode - 1]; i; i--)
			tcsi_read_uleb128(code);
	}
	return STEP_QUIET;
}

static void drop_final_marks(struct line_rows *rows, size_t first)
{
	while (rows->count > first &&
	       rows->items[rows->count - 1].start == rows->items[rows->count - 1].end)
		rows->count--;
}

/* Of several rows at one address, the last describes the instruction. */
bool tcsi_line_program_next(struct line_program *program, struct line_rows *rows)
{
	struct registers now = { .file = 1, .line = 1, .statement = program->statement };
	struct registers last = { 0 };
	size_t first = rows->count;
	bool started = false;
	bool wrapped = false;
	bool restarted = false;

	while (program->code.next < program->code.end) {
		enum step result = step(program, &now);
		uint32_t order = (uint32_t)rows->count;
		bool empty = last.address == now.address;

		restarted |= result == STEP_ADDRESS;
		if (result == STEP_QUIET || result == STEP_ADDRESS)
			continue;
		/* Addresses go backwards when they count up from a tombstone such as -1. */
		wrapped |= now.address < last.address;
		if (wrapped)
			rows->count = first;
		else if (started && (!empty || last.statement) &&
			 !ARRAY_PUSH(rows, (struct line_row){ last.address, now.address, last.file,
							      last.line, order, last.column,
							      last.statement }))
			break;
		/* Setting the same address again parts a function from marks left by the last. */
		if (restarted || result == STEP_END)
			drop_final_marks(rows, first);
		if (result == STEP_END)
			return true;
		started = true;
		restarted = false;
		last = now;
	}
	rows->count = first;
	return false;
}
