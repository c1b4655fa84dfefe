// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/frame_rules.h"

#include <dwarf.h>
#include <stdlib.h>

/* From a copy of its own, since an image does not keep this section of a large file. */
static void read_debug_frame(struct frame_rules *rules, const struct elf_file *file)
{
	const struct elf_section *section = file ? tcsi_elf_section(file, ".debug_frame") : NULL;
	struct tcs_error *error;
	GElf_Ehdr header;

	if (!section || rules->file)
		return;
	error = tcsi_elf_open(file->path, &rules->file);
	section = error ? NULL : tcsi_elf_section(rules->file, ".debug_frame");
	if (section)
		error = tcsi_file_map_load(&rules->file->map, section->header.sh_offset,
					   section->header.sh_size);
	if (section && !error)
		rules->debug_frame = tcsi_debug_section(rules->file, ".debug_frame");
	tcs_error_free(error);
	/* libdw takes the rules that a CIE leaves out from the machine's ABI. */
	if (tcsi_dwarf_view_open(&rules->view, file,
				 &(struct view_section){ ".debug_frame", rules->debug_frame }, 1) &&
	    gelf_getehdr(rules->view.elf, &header)) {
		header.e_machine = file->header.e_machine;
		gelf_update_ehdr(rules->view.elf, &header);
	}
}

void tcsi_frame_rules_open(struct frame_rules *rules, const struct elf_file *code,
			   const struct elf_file *names)
{
	read_debug_frame(rules, code);
	read_debug_frame(rules, names);
	if (code && tcsi_elf_section(code, ".eh_frame"))
		rules->eh_frame = dwarf_getcfi_elf(code->elf);
}

void tcsi_frame_rules_close(struct frame_rules *rules)
{
	if (rules->eh_frame)
		dwarf_cfi_end(rules->eh_frame);
	tcsi_dwarf_view_close(&rules->view);
	tcsi_elf_free(rules->file);
}

/* Like gdb, this takes a register that is not described to be unchanged. */
static struct register_rule register_rule(Dwarf_Frame *frame, unsigned number, bool is_link)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, space, &ops, &count) != 0)
		return (struct register_rule){ RULE_LOST, 0 };
	if (!count)
		return (struct register_rule){ ops && is_link ? RULE_LOST : RULE_SAME, 0 };
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < MOST_REGISTERS)
		return (struct register_rule){ RULE_MOVED, (int64_t)ops->number };
	if (ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
		return (struct register_rule){ RULE_SAVED,
					       count == 2 ? (int64_t)ops[1].number : 0 };
	return (struct register_rule){ RULE_LOST, 0 };
}

bool tcsi_frame_rule_at(const struct frame_rules *rules, const struct architecture *architecture,
			uint64_t address, struct frame_rule *rule)
{
	Dwarf_Frame *frame;
	Dwarf_Op *cfa;
	size_t count;
	int column;

	if (dwarf_cfi_addrframe(dwarf_getcfi(rules->view.dwarf), address, &frame) != 0 &&
	    dwarf_cfi_addrframe(rules->eh_frame, address, &frame) != 0)
		return false;
	column = dwarf_frame_info(frame, NULL, NULL, NULL);
	rule->is_usable = column >= 0 && dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
			  cfa->atom == DW_OP_bregx && cfa->number < architecture->pc;
	if (rule->is_usable) {
		rule->cfa_register = (unsigned)cfa->number;
		rule->cfa_offset = cfa->number2;
		for (unsigned i = 0; i < architecture->pc; i++)
			rule->registers[i] = register_rule(frame, i, i == architecture->link);
	}
	free(frame);
	return true;
}
