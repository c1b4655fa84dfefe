// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/supplement.h"

#include <dwarf.h>

#include "image/image_private.h"

/* An inlined copy leads to its origin, and that to a declaration. More may be a loop. */
#define LONGEST_CHAIN 16

static const char *read_string(struct cursor *bytes)
{
	const char *text = (const char *)bytes->next;

	while (cursor_byte(bytes))
		continue;
	return text;
}

static struct build_id id_of(struct cursor bytes)
{
	struct build_id id = { 0 };

	while (bytes.next < bytes.end && id.size < BUILD_ID_LONGEST)
		id.bytes[id.size++] = cursor_byte(&bytes);
	return id;
}

/* DWARF 5, section 7.3.6. Both the supplement and the files that refer to it have this section. */
static bool read_debug_sup(const struct elf_file *file, bool is_supplement, struct debug_part *part)
{
	struct cursor bytes = tcsi_debug_section(file, ".debug_sup");

	tcsi_read_block(&bytes, 2); /* the version */
	if (cursor_byte(&bytes) != is_supplement)
		return false;
	part->name = read_string(&bytes);
	part->id = id_of(tcsi_read_block(&bytes, tcsi_read_uleb128(&bytes)));
	return !bytes.overrun;
}

static bool read_altlink(const struct elf_file *file, struct debug_part *part)
{
	struct cursor bytes = tcsi_debug_section(file, ".gnu_debugaltlink");

	part->name = read_string(&bytes);
	part->id = id_of(bytes);
	return !bytes.overrun;
}

static const char *misfit(const struct debug_part *part, struct elf_file *file)
{
	struct debug_part own = { .id = file->build_id };
	const char *problem = NULL;

	if (!own.id.size)
		problem = tcsi_load_debug_sections(file);
	if (!problem && !own.id.size && !read_debug_sup(file, true, &own))
		return "is no supplementary file";
	if (!problem && memcmp(&own.id, &part->id, sizeof(own.id)) != 0)
		return "belongs to another build";
	return problem ? problem : tcsi_load_debug_sections(file);
}

/*
 * libdw refuses a file that has only strings, as a supplement may, so it is given an empty table of
 * frames too. It gets a supplement even if none was found, or it would take one from the host
 * without checking its build ID.
 */
static bool open_view(struct supplement *supplement, const struct elf_file *like)
{
	static const uint8_t terminator[4];
	struct view_section sections[] = {
		{ ".debug_frame", { terminator, terminator + sizeof(terminator), false } },
		{ .name = ".debug_info" },
		{ .name = ".debug_abbrev" },
		{ .name = ".debug_str" },
		{ .name = ".debug_line" },
		{ .name = ".debug_line_str" },
	};

	for (size_t i = 1; supplement->file && i < COUNT_OF(sections); i++)
		sections[i].bytes = tcsi_debug_section(supplement->file, sections[i].name);
	return tcsi_dwarf_view_open(&supplement->view, supplement->file ? supplement->file : like,
				    sections, COUNT_OF(sections));
}

struct elf_file *tcsi_supplement_find(const struct tcs_image *image)
{
	struct debug_part part = { .kind = PART_SUPPLEMENT, .misfit = misfit };

	return tcsi_elf_load_dwarf(image->names) && read_altlink(image->names, &part)
		       ? tcsi_image_find_part(image, &part)
		       : NULL;
}

bool tcsi_supplement_open(struct supplement *supplement, struct tcs_image *image, Dwarf *dwarf)
{
	struct debug_part part = { .kind = PART_SUPPLEMENT, .misfit = misfit };

	if (!read_altlink(image->names, &part) && !read_debug_sup(image->names, false, &part))
		return true;
	supplement->file = tcsi_image_find_part(image, &part);
	if (!supplement->file)
		tcsi_image_lacks_part(image, &part);
	if (!open_view(supplement, image->names))
		return false;
	dwarf_setalt(dwarf, supplement->view.dwarf);
	return true;
}

void tcsi_supplement_close(struct supplement *supplement)
{
	tcsi_dwarf_view_close(&supplement->view);
	tcsi_elf_free(supplement->file);
}

Dwarf_Attribute *tcsi_inherited_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result)
{
	Dwarf_Die origin;

	for (unsigned i = 0; die && i < LONGEST_CHAIN; i++) {
		if (dwarf_attr(die, name, result))
			return result;
		if (!dwarf_attr(die, DW_AT_abstract_origin, result) &&
		    !dwarf_attr(die, DW_AT_specification, result))
			break;
		/* GNU's form has the same bytes, and libdw seeks its target in the right file. */
		if (result->form == DW_FORM_ref_sup4 || result->form == DW_FORM_ref_sup8)
			result->form = DW_FORM_GNU_ref_alt;
		die = dwarf_formref_die(result, &origin);
	}
	return NULL;
}
