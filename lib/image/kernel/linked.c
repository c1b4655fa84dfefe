// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/linked.h"

#include <stdlib.h>

#include "image/elf/tables.h"
#include "image/kernel/module.h"

/* A module's imports are numbered up here, far apart. */
#define IMPORTS (UINT64_C(1) << 62)
#define IMPORT_SHIFT 24

static const char *const landmark_names[LANDMARK_COUNT] = {
	[LANDMARK_JUMP_TABLE] = "__start___jump_table",
	[LANDMARK_JUMP_TABLE_END] = "__stop___jump_table",
	[LANDMARK_FTRACE_TABLE] = "__start_mcount_loc",
	[LANDMARK_FTRACE_TABLE_END] = "__stop_mcount_loc",
	[LANDMARK_FEATURES] = "arm64_features",
	[LANDMARK_ERRATA] = "arm64_errata",
	[LANDMARK_WRITE_NOPS] = "alt_cb_patch_nops",
	[LANDMARK_SPECTRE_V4_CALL] = "spectre_v4_patch_fw_mitigation_enable",
	[LANDMARK_KEY_WRITER] = "arch_jump_label_transform",
	[LANDMARK_KEY_QUEUER] = "arch_jump_label_transform_queue",
	[LANDMARK_FTRACE_CALLER] = "ftrace_caller",
	[LANDMARK_FTRACE_REGS_CALLER] = "ftrace_regs_caller",
	[LANDMARK_FTRACE_CALL] = "ftrace_call",
	[LANDMARK_TRAMPOLINE] = "__entry_tramp_text_start",
	[LANDMARK_TRAMPOLINE_END] = "__entry_tramp_text_end",
	[LANDMARK_TRAMPOLINE_EXIT] = "tramp_exit",
	[LANDMARK_RETURN_TO_USER] = "ret_to_user",
	[LANDMARK_FIRST_TRACER] = "function_trace_call",
	"function_stack_trace_call",
	"function_no_repeats_trace_call",
	"function_stack_no_repeats_trace_call",
	"function_profile_call",
	"ftrace_graph_func",
	"stack_trace_call",
	"irqsoff_tracer_call",
	"wakeup_tracer_call",
	[LANDMARK_FIRST_ANY_TRACER] = "arch_ftrace_ops_list_func",
	"ftrace_ops_no_ops",
	"ftrace_ops_assist_func",
	"ftrace_pid_func",
};

static uint64_t symbol_address(const struct elf_file *file, size_t index, const GElf_Sym *symbol)
{
	if (file->header.e_type != ET_REL)
		return symbol->st_value;
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= file->section_count)
		return IMPORTS + ((uint64_t)index << IMPORT_SHIFT);
	return file->sections[symbol->st_shndx].header.sh_addr + symbol->st_value;
}

void tcsi_visit_symbols(struct tcs_image *image, symbol_visitor *visit, void *data)
{
	const struct elf_file *file = image->code;
	struct elf_symbols table;
	const char *name;
	GElf_Sym symbol;

	if (!tcsi_elf_has_symbols(file)) {
		tcsi_image_need_names(image, NEED_SYMBOLS);
		file = image->names;
	}
	table = tcsi_elf_symbols(file, SHT_SYMTAB);
	for (size_t i = 0; (name = tcsi_elf_symbol(&table, i, &symbol)); i++)
		visit(data, name, symbol_address(file, i, &symbol));
	for (size_t i = 0; i < image->listed.count; i++)
		visit(data, image->listed.items[i].name, image->listed.items[i].start);
}

static void offer(void *data, const char *name, uint64_t address)
{
	uint64_t *symbols = data;

	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		if (name[0] == landmark_names[i][0] && strcmp(name, landmark_names[i]) == 0)
			symbols[i] = address;
}

void tcsi_find_landmarks(struct tcs_image *image, uint64_t symbols[LANDMARK_COUNT])
{
	memset(symbols, 0, LANDMARK_COUNT * sizeof(*symbols));
	tcsi_visit_symbols(image, offer, symbols);
}

static bool make_table(struct linked_table *table, struct cursor bytes, uint64_t address)
{
	*table = (struct linked_table){ bytes.next, (size_t)(bytes.end - bytes.next), address,
					NULL };
	table->targets = calloc(table->size / 4 + 1, sizeof(*table->targets));
	return table->targets != NULL;
}

static void relocate_module_table(const struct elf_file *file, const struct elf_section *section,
				  struct linked_table *table)
{
	struct elf_symbols symbols = tcsi_elf_symbols(file, SHT_SYMTAB);

	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *target;
		Elf_Data *entries = tcsi_module_relocations(file, i, &target);
		GElf_Rela entry;
		GElf_Sym symbol;

		for (int j = 0; entries && target == section && gelf_getrela(entries, j, &entry);
		     j++) {
			size_t index = (size_t)GELF_R_SYM(entry.r_info);

			if (entry.r_offset < table->size &&
			    tcsi_elf_symbol(&symbols, index, &symbol))
				table->targets[entry.r_offset / 4] =
					symbol_address(file, index, &symbol) +
					(uint64_t)entry.r_addend;
		}
	}
}

/* A kernel that can be moved has zeros for its pointers, unless it was linked with RELR. */
static void relocate_kernel_table(const struct elf_file *file, struct linked_table *table)
{
	const struct elf_section *section = tcsi_elf_section_of_type(file, SHT_RELA);
	struct cursor entries = tcsi_elf_section_bytes(file, section);

	for (; entries.end - entries.next >= (ptrdiff_t)sizeof(Elf64_Rela);
	     entries.next += sizeof(Elf64_Rela)) {
		uint64_t offset = load64(entries.next) - table->address;

		if (offset < table->size && load32(entries.next + 8) == R_AARCH64_RELATIVE)
			table->targets[offset / 4] = load64(entries.next + 16);
	}
}

bool tcsi_linked_section(const struct tcs_image *image, const char *name,
			 struct linked_table *table)
{
	const struct elf_section *section = tcsi_elf_section(image->code, name);

	if (!make_table(table, tcsi_elf_section_bytes(image->code, section),
			section ? section->header.sh_addr : 0))
		return false;
	if (section && image->code->header.e_type == ET_REL)
		relocate_module_table(image->code, section, table);
	return true;
}

bool tcsi_linked_between(const struct tcs_image *image, uint64_t start, uint64_t end,
			 struct linked_table *table)
{
	struct cursor bytes = { 0 };

	if (start && end > start)
		bytes = tcsi_elf_bytes_at(image->code, start, end - start);
	if (!make_table(table, bytes, start))
		return false;
	if (table->size)
		relocate_kernel_table(image->code, table);
	return true;
}

void tcsi_linked_clear(struct linked_table *table)
{
	free(table->targets);
}

/* A module's fields are zero, so that one whose relocation gives 0 is right too. */
uint64_t tcsi_linked_relative(const struct linked_table *table, size_t offset, unsigned size)
{
	const uint8_t *field = table->bytes + offset;
	uint64_t distance = size == 8 ? load64(field) : sign_extend(load32(field), 32);

	return distance ? table->address + offset + distance : table->targets[offset / 4];
}

uint64_t tcsi_linked_pointer(const struct linked_table *table, size_t offset)
{
	return table->targets[offset / 4] ? table->targets[offset / 4]
					  : load64(table->bytes + offset);
}

bool tcsi_code_word(const struct tcs_image *image, uint64_t address, uint32_t *word)
{
	const struct image_segment *segment = tcsi_image_segment_at(image, address);
	struct cursor bytes = { 0 };

	/* The segments of a vmlinux may be those of kcore. */
	if (image->is_live)
		bytes = tcsi_elf_bytes_at(image->code, address, 4);
	else if (segment)
		bytes = (struct cursor){ segment->bytes + (address - segment->address),
					 segment->bytes + segment->size, false };
	if (address % 4 || bytes.end - bytes.next < 4)
		return false;
	*word = load32(bytes.next);
	return true;
}

bool tcsi_is_unplaced(const struct tcs_image *image, uint64_t address)
{
	return image->code->header.e_type == ET_REL && address >= MODULE_NOWHERE &&
	       address < IMPORTS;
}
