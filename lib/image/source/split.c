// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/split.h"

#include <dwarf.h>
#include <stdlib.h>

#include "image/image_private.h"
#include "image/source/package.h"

/* What joins a skeleton to its split unit. */
struct joint {
	struct full_unit *full;
	Dwarf_Die *skeleton;
	const struct elf_file *binary;
	uint64_t id;
};

/* An attribute that DWARF 5 took over from GNU's extension, under another number. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
			       Dwarf_Attribute *result)
{
	return dwarf_attr(die, standard, result) ? result : dwarf_attr(die, gnu, result);
}

static const char *split_name(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(either(unit, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
}

/* Not by its type: before DWARF 5, libdw takes a skeleton with children for a split unit. */
bool tcsi_is_skeleton(Dwarf_Die *unit)
{
	return split_name(unit) != NULL;
}

static uint64_t unit_id(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

/* A section of the binary, from where the skeleton says that its unit's part begins. */
static struct cursor from_base(const struct joint *joint, const char *name, unsigned standard,
			       unsigned gnu)
{
	struct cursor bytes = tcsi_debug_section(joint->binary, name);
	Dwarf_Attribute attribute;
	Dwarf_Word base;

	if (!dwarf_formudata(either(joint->skeleton, standard, gnu, &attribute), &base))
		tcsi_read_block(&bytes, base);
	return bytes;
}

static bool join(const struct joint *joint, const struct elf_file *file,
		 const struct contributions *own)
{
	const struct view_section sections[] = {
		{ ".debug_info.dwo", own->info },
		{ ".debug_abbrev.dwo", own->abbreviations },
		{ ".debug_str_offsets.dwo", own->string_offsets },
		{ ".debug_rnglists.dwo", own->range_lists },
		{ ".debug_str.dwo", tcsi_debug_section(file, ".debug_str.dwo") },
		{ ".debug_addr.dwo",
		  from_base(joint, ".debug_addr", DW_AT_addr_base, DW_AT_GNU_addr_base) },
		{ ".debug_ranges.dwo",
		  from_base(joint, ".debug_ranges", DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base) },
	};
	struct full_unit *full = joint->full;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	if (tcsi_dwarf_view_open(&full->view, file, sections, COUNT_OF(sections)))
		while (!dwarf_get_units(full->view.dwarf, unit, &unit, NULL, &type, &die, NULL))
			if (type != DW_UT_split_type && unit_id(unit) == joint->id) {
				full->die = die;
				full->range_lists = own->range_lists;
				return true;
			}
	tcsi_dwarf_view_close(&full->view);
	return false;
}

static bool join_package(const struct joint *joint, const struct elf_file *file)
{
	struct contributions own;

	return file && tcsi_package_find(file, joint->id, &own) && join(joint, file, &own);
}

/* GCC gives each type unit a section of the same name as that of the compilation unit. */
static const char *join_split_file(const struct debug_part *part, struct elf_file *file)
{
	const char *problem = tcsi_load_debug_sections(file);
	struct contributions own = {
		.abbreviations = tcsi_debug_section(file, ".debug_abbrev.dwo"),
		.string_offsets = tcsi_debug_section(file, ".debug_str_offsets.dwo"),
		.range_lists = tcsi_debug_section(file, ".debug_rnglists.dwo"),
	};

	for (size_t i = file->section_count; !problem && i--;) {
		if (!tcsi_is_debug_section(&file->sections[i], ".debug_info.dwo"))
			continue;
		own.info = tcsi_section_contents(&file->sections[i]);
		if (join(part->context, file, &own))
			return NULL;
	}
	return problem ? problem : "belongs to another build";
}

static const char *package_misfit(const struct debug_part *part, struct elf_file *file)
{
	const char *problem = tcsi_load_debug_sections(file);
	struct contributions own;
	Dwarf_CU *unit = NULL;

	while (!problem && !dwarf_get_units(part->context, unit, &unit, NULL, NULL, NULL, NULL))
		if (tcsi_package_find(file, unit_id(unit), &own))
			return NULL;
	return problem ? problem : "has none of its units";
}

static void seek_package(struct package *package, struct tcs_image *image, Dwarf *dwarf)
{
	package->sought = malloc(sizeof(*package->sought));
	if (!package->sought)
		return;
	*package->sought = (struct debug_part){ .kind = PART_PACKAGE,
						.misfit = package_misfit,
						.context = dwarf };
	package->file = tcsi_image_find_part(image, package->sought);
	if (package->file)
		tcsi_path_format(package->sought->refusal, "%s has only some of its units",
				 package->file->path);
}

void tcsi_full_unit_open(struct full_unit *full, Dwarf_Die *unit, struct tcs_image *image,
			 struct package *package)
{
	struct joint joint = { full, unit, image->names, unit_id(unit->cu) };
	struct debug_part part = { .kind = PART_SPLIT_UNIT,
				   .name = split_name(unit),
				   .misfit = join_split_file,
				   .context = &joint };
	Dwarf_Attribute attribute;

	*full = (struct full_unit){ .die = *unit };
	if (!part.name)
		return;
	dwarf_formaddr(dwarf_attr(unit, DW_AT_low_pc, &attribute), &full->base);
	if (!package->sought)
		seek_package(package, image, dwarf_cu_getdwarf(unit->cu));
	if (join_package(&joint, package->file))
		return;
	part.directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	full->file = tcsi_image_find_part(image, &part);
	if (full->file)
		return;
	if (!*part.refusal && package->sought)
		tcsi_path_format(part.refusal, "%s", package->sought->refusal);
	tcsi_image_lacks_part(image, &part);
}

void tcsi_full_unit_close(struct full_unit *full)
{
	tcsi_dwarf_view_close(&full->view);
	tcsi_elf_free(full->file);
}

void tcsi_package_close(struct package *package)
{
	tcsi_elf_free(package->file);
	free(package->sought);
}

/* Where the list with that number begins (DWARF 5, section 7.28); -1 if there is none. */
static ptrdiff_t list_offset(const struct full_unit *full, const struct elf_file *file,
			     uint64_t number)
{
	struct cursor table = full->range_lists;
	unsigned size = tcsi_elf_number(file, &table, 4) == UINT32_MAX ? 8 : 4;
	uint64_t offset;

	tcsi_read_block(&table, size == 8 ? 16 : 8);
	offset = (uint64_t)(table.next - full->range_lists.next);
	tcsi_read_block(&table, MIN(number, UINT32_MAX) * size);
	offset += tcsi_elf_number(file, &table, size);
	return table.overrun || offset > INT32_MAX ? -1 : (ptrdiff_t)offset;
}

/*
 * libdw does not know the skeleton, so it begins a list with a base of 0. A list of DWARF 5 may
 * also have absolute ranges, and is entered as if it were being continued, with the right base.
 */
ptrdiff_t tcsi_entry_ranges(const struct full_unit *full, const struct elf_file *file,
			    Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start,
			    Dwarf_Addr *end)
{
	Dwarf_Attribute list;
	Dwarf_Word number;

	if (next || !full->view.dwarf || !dwarf_attr(die, DW_AT_ranges, &list))
		return dwarf_ranges(die, next, base, start, end);
	if (full->range_lists.next == full->range_lists.end) {
		next = dwarf_ranges(die, 0, base, start, end);
		if (next > 0 && !*base) {
			*base = full->base;
			*start += full->base;
			*end += full->base;
		}
		return next;
	}
	if (dwarf_formudata(&list, &number))
		return -1;
	next = list.form == DW_FORM_rnglistx ? list_offset(full, file, number) : (ptrdiff_t)number;
	*base = full->base;
	return next > 0 ? dwarf_ranges(die, next, base, start, end) : -1;
}
