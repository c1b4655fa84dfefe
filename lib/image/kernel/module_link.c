// SPDX-License-Identifier: BSD-3-Clause
/* A module's relocations. Of those in its code, only branches decide where execution goes. */
#include "image/kernel/module_link.h"

#include <stdlib.h>

#include "image/instructions/isa.h"

/* Where a branch keeps its distance, in words. */
struct field {
	unsigned shift;
	unsigned bits;
};

static struct field field_of(uint64_t type)
{
	switch (type) {
	case R_AARCH64_CALL26:
	case R_AARCH64_JUMP26:
		return (struct field){ 0, 26 };
	case R_AARCH64_CONDBR19:
		return (struct field){ 5, 19 };
	case R_AARCH64_TSTBR14:
		return (struct field){ 5, 14 };
	default:
		return (struct field){ 0 };
	}
}

/* False if the distance does not fit. */
static bool set_distance(uint8_t *instruction, struct field field, uint64_t distance)
{
	uint32_t mask = ((UINT32_C(1) << field.bits) - 1) << field.shift;

	if (distance % 4 || sign_extend(distance, field.bits + 2) != distance)
		return false;
	store32(instruction,
		(load32(instruction) & ~mask) | ((uint32_t)(distance >> 2) << field.shift & mask));
	return true;
}

enum target_kind tcsi_module_target(const struct linker *linker, const GElf_Rela *entry,
				    uint64_t *offset, const char **name)
{
	const struct module *module = linker->module;
	const struct elf_file *file = module->file;
	uint64_t address;
	GElf_Sym symbol;

	*name = tcsi_elf_symbol(&linker->symbols, (size_t)GELF_R_SYM(entry->r_info), &symbol);
	if (!*name)
		return TARGET_DAMAGED;
	if (symbol.st_shndx != SHN_UNDEF) {
		if (symbol.st_shndx >= file->section_count ||
		    !section_is_code(&file->sections[symbol.st_shndx]))
			return TARGET_UNPLACED;
		*offset = file->sections[symbol.st_shndx].header.sh_addr + symbol.st_value +
			  (uint64_t)entry->r_addend;
		return TARGET_OWN;
	}
	address = module->exports ? tcsi_kallsyms_exported(module->exports, *name, module->loaded)
				  : 0;
	*offset = address + (uint64_t)entry->r_addend - module->start;
	return address ? TARGET_IMPORTED : TARGET_UNKNOWN;
}

/* False if the instruction could be made neither right nor harmless. */
static bool relocate_branch(const struct linker *linker, const struct elf_section *section,
			    const GElf_Rela *entry)
{
	struct module *module = linker->module;
	struct field field = field_of(GELF_R_TYPE(entry->r_info));
	uint64_t here = section->header.sh_addr + entry->r_offset, target;
	enum target_kind kind;
	uint8_t *instruction;
	const char *name;

	if (!field.bits)
		return true;
	kind = tcsi_module_target(linker, entry, &target, &name);
	if (kind == TARGET_DAMAGED || saturating_end(entry->r_offset, 4) > section->header.sh_size)
		return false;
	instruction = module->file->map.bytes + section->header.sh_offset + entry->r_offset;
	/* The loader turns these calls off, and they stay so unless ftrace is in use. */
	if (linker->has_ftrace_sites && !strcmp(name, "_mcount")) {
		store32(instruction, A64_NOP);
		return true;
	}
	if (kind == TARGET_UNKNOWN || kind == TARGET_UNPLACED)
		module->unresolved++;
	else if (set_distance(instruction, field, target - here) ||
		 (module->has_plt && kind == TARGET_IMPORTED && field.bits == 26))
		return true;
	/* A far call went through a PLT entry, whose BR makes the trace give the real target. */
	return set_distance(instruction, field, linker->links->hole - here);
}

static uint64_t first_offset_without_code(const struct module *module,
					  const struct module_links *links)
{
	const struct elf_file *file = module->file;
	uint64_t end = 0;

	if (links->stubs.count)
		end = links->stubs.items[links->stubs.count - 1].offset + PLT_ENTRY_SIZE;
	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if (section_is_code(&file->sections[i]))
			end = MAX(end, (header->sh_addr + header->sh_size + 3) / 4 * 4);
	}
	return end;
}

bool tcsi_module_relocate(struct module *module, struct tcs_image *image)
{
	struct elf_file *file = module->file;
	struct linker linker = { .module = module,
				 .links = calloc(1, sizeof(struct module_links)),
				 .symbols = tcsi_elf_symbols(file, SHT_SYMTAB),
				 .has_ftrace_sites = tcsi_elf_section(file, "__mcount_loc") };

	image->links = linker.links;
	if (!linker.links || (module->has_plt && !tcsi_module_link_plt(&linker)))
		return false;
	linker.links->hole = first_offset_without_code(module, linker.links);
	if (!linker.links->ftrace_caller)
		linker.links->ftrace_caller = linker.links->hole;
	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *target;
		Elf_Data *table = tcsi_module_relocations(file, i, &target);
		GElf_Rela entry;

		for (int j = 0; table && section_is_code(target) && gelf_getrela(table, j, &entry);
		     j++) {
			if (relocate_branch(&linker, target, &entry))
				continue;
			target->header.sh_flags &= ~(uint64_t)SHF_ALLOC;
			module->unplaced++;
		}
	}
	return true;
}

void tcsi_module_links_free(struct module_links *links)
{
	if (!links)
		return;
	free(links->stubs.items);
	free(links->veneers.items);
	free(links->plt);
	free(links);
}

static void relocate_number(const struct elf_file *file, const struct elf_symbols *symbols,
			    const GElf_Rela *entry, const Elf_Data *data)
{
	uint64_t type = GELF_R_TYPE(entry->r_info);
	unsigned size = type == R_AARCH64_ABS64 ? 8 : 4;
	bool big = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	GElf_Sym symbol;
	uint64_t value;

	if ((type != R_AARCH64_ABS64 && type != R_AARCH64_ABS32) ||
	    saturating_end(entry->r_offset, size) > data->d_size ||
	    !tcsi_elf_symbol(symbols, (size_t)GELF_R_SYM(entry->r_info), &symbol))
		return;
	value = symbol.st_value + (uint64_t)entry->r_addend;
	if (symbol.st_shndx < file->section_count)
		value += file->sections[symbol.st_shndx].header.sh_addr;
	for (unsigned i = 0; i < size; i++)
		((uint8_t *)data->d_buf)[entry->r_offset + (big ? size - 1 - i : i)] =
			(uint8_t)(value >> 8 * i);
}

void tcsi_module_relocate_dwarf(const struct elf_file *file)
{
	struct elf_symbols symbols = tcsi_elf_symbols(file, SHT_SYMTAB);

	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *target;
		Elf_Data *table = tcsi_module_relocations(file, i, &target);
		const Elf_Data *data;
		GElf_Rela entry;

		if (!table || strncmp(target->name, ".debug_", 7) != 0)
			continue;
		if (target->header.sh_flags & SHF_COMPRESSED)
			elf_compress(target->handle, 0, 0);
		data = elf_getdata(target->handle, NULL);
		for (int j = 0; data && data->d_buf && gelf_getrela(table, j, &entry); j++)
			relocate_number(file, &symbols, &entry, data);
	}
}
