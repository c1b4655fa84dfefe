// SPDX-License-Identifier: BSD-3-Clause
/*
 * Where the kernel put a module's code. Its loader lays the code sections out in the file's order,
 * but sizes the PLT and raises alignments by rules that depend on its version, its configuration
 * and the CPU. So a place is taken from kallsyms, or where the least and the most that those rules
 * can give agree.
 */
#include "image/kernel/module.h"

#include <stdlib.h>

#include "image/elf/tables.h"

#define UNKNOWN UINT64_MAX
#define LARGEST_SECTION (UINT64_C(1) << 31)

#define PLT_ALIGNMENT 64
#define LONG_PLT_ENTRY 16

Elf_Data *tcsi_module_relocations(const struct elf_file *file, size_t index,
				  struct elf_section **target)
{
	const GElf_Shdr *header = &file->sections[index].header;

	if (header->sh_type != SHT_RELA || header->sh_info >= file->section_count ||
	    header->sh_size > INT32_MAX)
		return NULL;
	*target = &file->sections[header->sh_info];
	return elf_getdata(file->sections[index].handle, NULL);
}

static bool is_filled_by_loader(const struct elf_section *section)
{
	return !strcmp(section->name, ".plt") || !strcmp(section->name, ".text.ftrace_trampoline");
}

/* Code that is freed after loading lies elsewhere. */
static bool stays_loaded(const struct elf_section *section, bool can_unload)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR &&
	       strncmp(section->name, ".init", 5) != 0 &&
	       (can_unload || strncmp(section->name, ".exit", 5) != 0);
}

static bool has_own_code(const struct elf_section *section)
{
	return stays_loaded(section, true) && section_is_code(section) &&
	       section->header.sh_type != SHT_NOBITS && !is_filled_by_loader(section);
}

static bool is_unloadable(const struct elf_file *file)
{
	struct cursor info = tcsi_elf_section_bytes(file, tcsi_elf_section(file, ".modinfo"));

	return info.next && memmem(info.next, (size_t)(info.end - info.next), " mod_unload", 11);
}

/* Whether it was built for a kernel whose PLT tcsi_module_link_plt() can make again. */
static bool has_known_plt(const struct elf_file *file)
{
	static const char key[] = "vermagic=";
	struct cursor info = tcsi_elf_section_bytes(file, tcsi_elf_section(file, ".modinfo"));
	const uint8_t *found =
		info.next ? memmem(info.next, (size_t)(info.end - info.next), key, strlen(key))
			  : NULL;
	char release[8] = "", *rest;
	unsigned long major;

	if (!found)
		return false;
	found += strlen(key);
	memcpy(release, found, MIN(sizeof(release) - 1, (size_t)(info.end - found)));
	major = strtoul(release, &rest, 10);
	return major > 5 || (major == 5 && *rest == '.' && strtoul(rest + 1, NULL, 10) >= 10);
}

/* The alignment that keeps an ADRP out of a page's last two words (Cortex-A53 erratum 843419). */
static uint64_t safe_alignment(uint64_t offset)
{
	uint64_t bit = 8;

	while (bit < SMALLEST_PAGE && offset & bit)
		bit *= 2;
	return 2 * bit;
}

/* The most PLT entries that the loader may reserve, and each section's highest alignment. */
static uint64_t survey_relocations(const struct elf_file *file, uint64_t *alignments)
{
	uint64_t entries = 0;

	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *target;
		Elf_Data *table = tcsi_module_relocations(file, i, &target);
		uint8_t seen[8192] = { 0 };
		GElf_Rela entry;

		if (!table || !stays_loaded(target, true))
			continue;
		for (int j = 0; gelf_getrela(table, j, &entry); j++) {
			uint64_t *alignment = &alignments[target - file->sections];
			uint64_t symbol = GELF_R_SYM(entry.r_info);
			uint64_t type = GELF_R_TYPE(entry.r_info);
			unsigned bit = type == R_AARCH64_CALL26 ? 1 : 2;

			if (type == R_AARCH64_ADR_PREL_PG_HI21 ||
			    type == R_AARCH64_ADR_PREL_PG_HI21_NC) {
				if (safe_alignment(entry.r_offset) > SMALLEST_PAGE)
					entries++;
				else
					*alignment =
						MAX(*alignment, safe_alignment(entry.r_offset));
			} else if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26) {
				bool shared = !entry.r_addend && symbol < sizeof(seen);

				entries += !shared || !(seen[symbol] & bit);
				if (shared)
					seen[symbol] |= (uint8_t)bit;
			}
		}
		/* Slack for entries that the erratum makes it skip. */
		entries += 1 + entries / (SMALLEST_PAGE / LONG_PLT_ENTRY);
	}
	return entries + 1;
}

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return alignment > 1 ? (value + alignment - 1) / alignment * alignment : value;
}

bool tcsi_module_pack(const struct elf_section *section, uint64_t *offset)
{
	if (!has_own_code(section) || section->header.sh_size > LARGEST_SECTION)
		return false;
	*offset += align_up(section->header.sh_size, 4);
	return true;
}

static void pack(const struct elf_file *file, uint64_t *offsets)
{
	uint64_t next = 0;

	for (size_t i = 0; i < file->section_count; i++) {
		uint64_t offset = next;

		if (tcsi_module_pack(&file->sections[i], &next))
			offsets[i] = offset;
	}
}

/* Fills in the offsets that are certain and still unknown. False when memory runs out. */
static bool follow_loader(struct module *module, uint64_t *offsets)
{
	const struct elf_file *file = module->file;
	uint64_t *alignments = calloc(file->section_count + 1, sizeof(*alignments));
	bool can_unload = is_unloadable(file);
	struct module_bounds next = { 0 };
	uint64_t plt_entries;

	if (!alignments)
		return false;
	plt_entries = survey_relocations(file, alignments);
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];
		const GElf_Shdr *header = &section->header;
		struct module_bounds alignment = { header->sh_addralign,
						   MAX(header->sh_addralign, alignments[i]) };
		struct module_bounds size = { header->sh_size, header->sh_size };

		if (!strcmp(section->name, ".plt")) {
			module->has_plt = !module->packed && has_known_plt(file);
			module->plt = (struct module_bounds){ align_up(next.least, PLT_ALIGNMENT),
							      align_up(next.most, PLT_ALIGNMENT) };
			alignment = (struct module_bounds){ PLT_ALIGNMENT, 2 * PLT_ALIGNMENT };
			size = (struct module_bounds){ PLT_ENTRY_SIZE,
						       plt_entries * LONG_PLT_ENTRY };
		} else if (is_filled_by_loader(section)) {
			alignment = (struct module_bounds){ 1, 16 };
			size = (struct module_bounds){ 0, 2 * LONG_PLT_ENTRY };
		} else if (!stays_loaded(section, can_unload)) {
			continue;
		}
		if (size.most > LARGEST_SECTION || alignment.most > LARGEST_SECTION)
			break;
		next.least = align_up(next.least, alignment.least);
		next.most = align_up(next.most, alignment.most);
		if (offsets[i] != UNKNOWN)
			next.least = next.most = offsets[i];
		else if (next.least == next.most)
			offsets[i] = next.least;
		next.least += size.least;
		next.most += size.most;
	}
	free(alignments);
	return true;
}

/* False if two functions of one section disagree on where it is. */
static bool follow_kallsyms(const struct module *module, uint64_t *offsets)
{
	const struct elf_file *file = module->file;
	struct elf_symbols symbols = tcsi_elf_symbols(file, SHT_SYMTAB);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = tcsi_elf_symbol(&symbols, i, &symbol)); i++) {
		uint64_t offset;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    symbol.st_shndx >= file->section_count ||
		    !has_own_code(&file->sections[symbol.st_shndx]))
			continue;
		offset = elf_code_address(
			file, tcsi_kallsyms_in_module(module->loaded, name, module->name));
		if (!offset)
			continue;
		offset -= module->start + elf_code_address(file, symbol.st_value);
		if (offset >= module->size ||
		    (offsets[symbol.st_shndx] != UNKNOWN && offsets[symbol.st_shndx] != offset))
			return false;
		offsets[symbol.st_shndx] = offset;
	}
	return true;
}

static const char *assign(struct module *module, const uint64_t *offsets)
{
	struct elf_file *file = module->file;
	uint64_t reached = 0;

	for (size_t i = 0; i < file->section_count; i++) {
		struct elf_section *section = &file->sections[i];
		GElf_Shdr *header = &section->header;

		if (has_own_code(section) && offsets[i] != UNKNOWN) {
			reached = saturating_end(offsets[i], header->sh_size);
			if (reached > module->size)
				return "is larger than the module that was loaded";
			header->sh_addr = offsets[i];
			continue;
		}
		/* Exit code runs only when the module goes. */
		module->unplaced += has_own_code(section) && stays_loaded(section, false);
		header->sh_addr =
			header->sh_flags & SHF_ALLOC ? MODULE_NOWHERE + i * LARGEST_SECTION : 0;
		header->sh_flags &= ~(uint64_t)SHF_ALLOC;
	}
	return reached ? NULL
		       : "has its code at an offset that only the kernel knew: give --kallsyms, "
			 "from the same boot";
}

const char *tcsi_module_lay_out(struct module *module)
{
	static const char no_memory[] = "cannot be laid out, for lack of memory";
	const struct elf_file *file = module->file;
	uint64_t *offsets = calloc(file->section_count + 1, sizeof(*offsets));
	const char *problem;

	if (!offsets)
		return no_memory;
	for (size_t i = 0; i < file->section_count; i++)
		offsets[i] = UNKNOWN;
	if (module->packed)
		pack(file, offsets);
	if (module->loaded && !follow_kallsyms(module, offsets))
		problem = "does not have its functions where kallsyms lists them";
	else if (elf_machine(file) == IMAGE_MACHINE_AARCH64 && !follow_loader(module, offsets))
		problem = no_memory;
	else
		problem = assign(module, offsets);
	free(offsets);
	return problem;
}
