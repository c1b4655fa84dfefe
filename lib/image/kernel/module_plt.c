// SPDX-License-Identifier: BSD-3-Clause
/*
 * The PLT that the loader of Linux 5.10 and later makes for a module's calls of code that is out of
 * reach, as with KASLR the kernel mostly is. Entries are given out in the order in which the loader
 * comes to the relocations, so that order is worked out again here.
 */
#include "image/kernel/module_link.h"

#include <stdio.h>
#include <stdlib.h>

#include "image/instructions/isa.h"

#define A64_ADD_X16_X16 UINT32_C(0x91000210)
#define A64_BR_X16 UINT32_C(0xd61f0200)
#define X16 16

struct relocations {
	ARRAY(GElf_Rela) list;
	const struct linker *linker;
	size_t section;
};

static bool is_long_branch(const GElf_Rela *entry)
{
	return GELF_R_TYPE(entry->r_info) == R_AARCH64_CALL26 ||
	       GELF_R_TYPE(entry->r_info) == R_AARCH64_JUMP26;
}

static bool leaves_section(const struct relocations *all, size_t index)
{
	const GElf_Rela *entry = &all->list.items[index];
	GElf_Sym symbol;

	return is_long_branch(entry) &&
	       tcsi_elf_symbol(&all->linker->symbols, (size_t)GELF_R_SYM(entry->r_info), &symbol) &&
	       symbol.st_shndx != all->section;
}

static int compare_targets(const void *left, const void *right)
{
	const GElf_Rela *a = left, *b = right;

	return FIRST_ORDER(COMPARE(GELF_R_TYPE(a->r_info), GELF_R_TYPE(b->r_info)),
			   COMPARE(GELF_R_SYM(a->r_info), GELF_R_SYM(b->r_info)),
			   COMPARE(a->r_addend, b->r_addend));
}

/*
 * The loader gathers the branches that leave the section at the front, from both ends inwards, and
 * sorts them by target. It never looks at the one where the ends meet, which so stays unsorted.
 */
static void order_as_loader(struct relocations *all)
{
	GElf_Rela *items = all->list.items;
	size_t front = 0;

	for (size_t back = all->list.count; front + 1 < back;) {
		GElf_Rela passed = items[front];

		if (leaves_section(all, front)) {
			front++;
		} else if (leaves_section(all, back - 1)) {
			items[front] = items[back - 1];
			items[back - 1] = passed;
		} else {
			back--;
		}
	}
	if (front)
		qsort(items, front, sizeof(*items), compare_targets);
}

/* No ADRP may lie in the last two words of a page, on a CPU with erratum 843419. */
static bool is_unsafe_for_adrp(uint64_t offset)
{
	return offset % SMALLEST_PAGE >= SMALLEST_PAGE - 8;
}

static bool add_stub(struct linker *linker, uint64_t offset, uint64_t target, const char *name)
{
	struct module_links *links = linker->links;

	linker->plt_certain &= !is_unsafe_for_adrp(offset);
	return ARRAY_PUSH(&links->stubs,
			  (struct module_stub){ offset, target + linker->module->start, name,
						linker->plt_certain });
}

static bool link_branch(struct linker *linker, const struct elf_section *section,
			const GElf_Rela *entry)
{
	struct module_links *links = linker->links;
	uint64_t here = section_is_code(section) ? section->header.sh_addr + entry->r_offset : 0;
	size_t count = links->stubs.count;
	const char *name;
	uint64_t target;

	switch (tcsi_module_target(linker, entry, &target, &name)) {
	case TARGET_IMPORTED:
		break;
	case TARGET_UNKNOWN:
		/* It may have taken an entry. */
		linker->plt_certain = false;
		return true;
	default:
		return true;
	}
	if (a64_reaches(here, target))
		return true;
	if ((!count || links->stubs.items[count - 1].target != target + linker->module->start) &&
	    !add_stub(linker, linker->module->plt.least + count * PLT_ENTRY_SIZE, target, name))
		return false;
	if (section_is_code(section) &&
	    saturating_end(entry->r_offset, 4) <= section->header.sh_size)
		store32(linker->module->file->map.bytes + section->header.sh_offset +
				entry->r_offset,
			a64_branch(here, links->stubs.items[links->stubs.count - 1].offset,
				   GELF_R_TYPE(entry->r_info) == R_AARCH64_CALL26));
	return true;
}

static bool link_section(struct linker *linker, const struct elf_section *section, Elf_Data *table)
{
	struct relocations all = { .linker = linker,
				   .section = (size_t)(section - linker->module->file->sections) };
	GElf_Rela entry;
	bool ok = true;

	for (int i = 0; ok && gelf_getrela(table, i, &entry); i++)
		ok = ARRAY_PUSH(&all.list, entry);
	order_as_loader(&all);
	for (size_t i = 0; ok && i < all.list.count; i++) {
		const GElf_Rela *next = &all.list.items[i];
		uint64_t type = GELF_R_TYPE(next->r_info),
			 here = section->header.sh_addr + next->r_offset;

		if (leaves_section(&all, i)) {
			linker->plt_reserved +=
				!i || next->r_addend || compare_targets(next, next - 1);
			ok = link_branch(linker, section, next);
		} else if ((type == R_AARCH64_ADR_PREL_PG_HI21 ||
			    type == R_AARCH64_ADR_PREL_PG_HI21_NC) &&
			   is_unsafe_for_adrp(here)) {
			linker->plt_certain = false;
			ok = !section_is_code(section) || ARRAY_PUSH(&linker->links->veneers, here);
		}
	}
	free(all.list.items);
	return ok;
}

/* The way to ftrace_caller follows the PLT, whose size depends on the erratum. */
static bool link_ftrace(struct linker *linker)
{
	const struct module *module = linker->module;
	uint64_t caller = module->exports
				  ? tcsi_kallsyms_exported(module->exports, "ftrace_caller", false)
				  : 0;

	if (!caller)
		return true;
	linker->links->ftrace_caller = caller - module->start;
	if (a64_reaches(0, caller - module->start))
		return true;
	linker->plt_certain = false;
	linker->links->ftrace_caller =
		module->plt.least + (linker->plt_reserved + 1) * PLT_ENTRY_SIZE;
	return add_stub(linker, linker->links->ftrace_caller, caller - module->start,
			"ftrace_caller");
}

bool tcsi_module_link_plt(struct linker *linker)
{
	const struct module *module = linker->module;
	bool ok = true;

	linker->plt_certain = module->plt.least == module->plt.most;
	for (size_t i = 0; ok && i < module->file->section_count; i++) {
		struct elf_section *target;
		Elf_Data *table = tcsi_module_relocations(module->file, i, &target);

		if (table && target->header.sh_flags & SHF_EXECINSTR &&
		    strncmp(target->name, ".init", 5) != 0)
			ok = link_section(linker, target, table);
	}
	return ok && link_ftrace(linker);
}

static bool name_stub(struct tcs_image *image, const struct module_stub *stub)
{
	char *name;
	bool ok;

	if (asprintf(&name, "%s@plt", stub->name) < 0)
		return false;
	ok = tcsi_image_list_symbol(image, stub->offset, PLT_ENTRY_SIZE, name, false);
	free(name);
	return ok;
}

bool tcsi_module_add_plt(const struct module *module, struct tcs_image *image)
{
	struct module_links *links = image->links;
	uint64_t size;

	if (!links->stubs.count)
		return true;
	size = links->stubs.items[links->stubs.count - 1].offset + PLT_ENTRY_SIZE -
	       module->plt.least;
	links->plt = calloc(1, (size_t)size);
	for (size_t i = 0; links->plt && i < links->stubs.count; i++) {
		const struct module_stub *stub = &links->stubs.items[i];
		uint8_t *bytes = links->plt + (stub->offset - module->plt.least);

		store32(bytes, a64_with_pages(A64_ADRP | X16,
					      (stub->target >> 12) -
						      ((module->start + stub->offset) >> 12)));
		store32(bytes + 4, A64_ADD_X16_X16 | (uint32_t)(stub->target & 0xfff) << 10);
		store32(bytes + 8, A64_BR_X16);
		if (!name_stub(image, stub))
			return false;
	}
	return links->plt &&
	       ARRAY_PUSH(&image->segments,
			  (struct image_segment){ module->plt.least, size, 0, links->plt });
}
