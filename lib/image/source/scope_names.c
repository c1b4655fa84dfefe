// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/scope_names.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "image/functions/namesakes.h"
#include "image/image_private.h"
#include "image/source/supplement.h"
#include "image/source/units.h"
#include "util/files.h"

/* From an inlined copy to its abstract entry, and from there to the declaration; with room. */
#define MOST_REFERENCES 8

struct unlinked {
	const void *declaration;
	const char *qualified; /* without parameters; NULL if nothing surrounds it */
	uint64_t start; /* of a copy that is not inlined, or 0 */
};

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(tcsi_inherited_attribute(die, name, &attribute));
}

static unsigned number_of(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;

	return dwarf_formudata(attribute, &value) || value > UINT32_MAX ? 0 : (unsigned)value;
}

/* The number counts in the table of the attribute's own unit, which after LTO is another. */
static const char *file_of(struct tcs_image *image, Dwarf_Die *holder, Dwarf_Attribute *attribute)
{
	unsigned number = number_of(attribute);
	Dwarf_Half version;
	Dwarf_Files *files;
	const char *name;
	Dwarf_Die unit;

	if (!attribute ||
	    !dwarf_cu_die(attribute->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!number && version < 5))
		return NULL;
	if (attribute->cu == holder->cu || tcsi_is_skeleton(holder))
		return tcsi_image_unit_file(image, holder, number);
	if (dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	name = dwarf_filesrc(files, number, NULL, NULL);
	return name ? tcsi_image_source_path(image, &unit, name) : NULL;
}

static bool follow(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(tcsi_inherited_attribute(die, name, &attribute), die);
}

/*
 * GCC gives a lambda that no other unit can see neither a line nor a linkage name, so all would be
 * "operator()". The class that its `this` points to has a place. NULL for other functions.
 */
static char *name_lambda(struct tcs_image *image, Dwarf_Die *unit, Dwarf_Die entry,
			 const char *method)
{
	Dwarf_Die *die = &entry;
	Dwarf_Attribute found;
	const char *file;
	char *name;

	if (!starts_with(method, "operator()") ||
	    tcsi_inherited_attribute(die, DW_AT_decl_line, &found) ||
	    !follow(die, DW_AT_object_pointer) || !follow(die, DW_AT_type) ||
	    dwarf_peel_type(die, die) || !follow(die, DW_AT_type) || dwarf_peel_type(die, die))
		return NULL;
	file = file_of(image, unit, dwarf_attr(die, DW_AT_decl_file, &found));
	if (!file || asprintf(&name, "{lambda at %s:%u:%u}::%s", base_name(file),
			      number_of(dwarf_attr(die, DW_AT_decl_line, &found)),
			      number_of(dwarf_attr(die, DW_AT_decl_column, &found)), method) < 0)
		return NULL;
	return name;
}

static const char *linkage_name(Dwarf_Die *die)
{
	const char *name = string_of(die, DW_AT_linkage_name);

	return name ? name : string_of(die, DW_AT_MIPS_linkage_name);
}

static const void *declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute found;

	for (int i = 0; i < MOST_REFERENCES; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &found), &die) &&
		    !dwarf_formref_die(dwarf_attr(&die, DW_AT_specification, &found), &die))
			break;
	return die.addr;
}

/* NULL when memory runs out, and within a class without a name, such as a lambda's. */
static char *qualify(const char *plain, const struct container *container)
{
	char *name = strdup(plain);

	for (; name && container; container = container->outer) {
		const char *part = dwarf_diename(container->die);
		char *inner = name;

		if (!part && dwarf_tag(container->die) == DW_TAG_namespace)
			part = "(anonymous namespace)";
		if (!part || asprintf(&name, "%s::%s", part, inner) < 0)
			name = NULL;
		free(inner);
	}
	return name;
}

void tcsi_scope_names_meet(struct scope_names *names, Dwarf_Die *die,
			   const struct container *container, uint64_t start)
{
	bool declares = container && dwarf_hasattr(die, DW_AT_name);
	const void *declaration;
	struct unlinked *known;
	const char *plain;

	if ((!declares && !start) || linkage_name(die))
		return;
	if (!names->unlinked.key_size)
		names->unlinked = TABLE_OF(struct unlinked, const void *);
	declaration = declaration_of(*die);
	plain = string_of(die, DW_AT_name);
	known = plain ? tcsi_table_get(&names->unlinked, &declaration) : NULL;
	if (known && start)
		known->start = start;
	if (known && declares)
		known->qualified = tcsi_intern(&names->texts, qualify(plain, container));
}

/* NULL if the plain name is all that is known. */
static char *name_unlinked(const struct scope_names *names, struct tcs_image *image,
			   const Dwarf_Die *die, const char *plain)
{
	const void *declaration = declaration_of(*die);
	const struct unlinked *known =
		names->unlinked.count ? tcsi_table_find(&names->unlinked, &declaration) : NULL;
	const struct tcs_function *copy =
		known && known->start ? tcsi_image_function(image, known->start, false) : NULL;

	/* Equal code is folded into one function, which may have another's name. */
	if (copy && strchr(copy->name, '(') && strstr(copy->name, plain))
		return strndup(copy->name, tcsi_uncloned_length(copy->name));
	return known && known->qualified ? strdup(known->qualified) : NULL;
}

/* In C a linkage name is an assembler alias, such as __GI_memcpy, which no reader wants. */
void tcsi_scope_name(struct scope_names *names, struct tcs_image *image, Dwarf_Die *unit,
		     Dwarf_Die *die, const char *nameless, struct inline_scope *scope)
{
	const char *linkage = linkage_name(die), *plain = string_of(die, DW_AT_name), *known;
	Dwarf_Attribute found;
	char *name;

	if (!plain)
		plain = linkage ? linkage : nameless;
	name = linkage ? tcsi_demangle(linkage) : name_lambda(image, unit, *die, plain);
	if (!name && !linkage)
		name = name_unlinked(names, image, die, plain);
	known = tcsi_intern(&names->texts, name ? name : strdup(plain));
	scope->name = known ? known : nameless;
	scope->symbol = linkage ? linkage : plain;
	scope->file = file_of(image, unit, tcsi_inherited_attribute(die, DW_AT_decl_file, &found));
	scope->line = number_of(tcsi_inherited_attribute(die, DW_AT_decl_line, &found));
}

void tcsi_scope_locate_call(struct tcs_image *image, Dwarf_Die *unit, Dwarf_Die *die,
			    struct inline_scope *scope)
{
	Dwarf_Attribute found;

	scope->call_file = file_of(image, unit, dwarf_attr(die, DW_AT_call_file, &found));
	scope->call_line = number_of(dwarf_attr(die, DW_AT_call_line, &found));
}

void tcsi_scope_names_clear(struct scope_names *names)
{
	tcsi_string_set_clear(&names->texts);
	tcsi_table_clear(&names->unlinked);
}
