// SPDX-License-Identifier: BSD-3-Clause
/* Inlined functions. A unit's tree of scopes is flattened once into spans that do not overlap. */
#include "image/source/inlines.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "image/image_private.h"
#include "image/source/supplement.h"
#include "image/source/units.h"
#include "util/files.h"
#include "util/strings.h"

/* Far beyond what compilers write; it bounds the recursion on damaged input. */
#define DEEPEST 400
/* All of a kernel's spans and scopes would take 60 MiB. */
#define SPANS_PER_TRIM 100000

/* Names are looked up only for the scopes that are asked for. */
struct scope {
	union {
		struct inline_scope public; /* once it is described */
		struct entry {
			Dwarf_Die die;
			Dwarf_Die *unit; /* or the skeleton, if that is split */
		} entry;
	};
	bool described;
	struct scope *outer; /* NULL only for a real function */
	struct scope *next; /* of its unit */
};

/* One address range of a scope. */
struct extent {
	uint64_t start, end;
	size_t order; /* outer scopes come first */
	struct scope *scope;
};

/* It runs up to the next. */
struct span {
	uint64_t start;
	struct scope *scope;
};

struct unit_spans {
	bool loaded;
	bool kept; /* someone may hold on to its scopes */
	bool used; /* since they were last trimmed */
	struct scope *scopes;
	ARRAY(struct span) spans;
};

struct inline_index {
	ARRAY(struct unit_spans) units; /* by number */
	size_t new_spans; /* since they were last trimmed */
	struct string_set names;
	uint64_t last_address;
	struct image_inline last;
	bool last_is_kept;
};

struct reader {
	struct tcs_image *image;
	struct full_unit *unit;
	Dwarf_Die *holder;
	struct scope *scopes;
	ARRAY(struct extent) extents;
	bool failed;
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
static char *name_lambda(struct tcs_image *image, struct entry entry, const char *method)
{
	Dwarf_Die *die = &entry.die;
	Dwarf_Attribute found;
	const char *file;
	char *name;

	if (!starts_with(method, "operator()") ||
	    tcsi_inherited_attribute(die, DW_AT_decl_line, &found) ||
	    !follow(die, DW_AT_object_pointer) || !follow(die, DW_AT_type) ||
	    dwarf_peel_type(die, die) || !follow(die, DW_AT_type) || dwarf_peel_type(die, die))
		return NULL;
	file = file_of(image, entry.unit, dwarf_attr(die, DW_AT_decl_file, &found));
	if (!file || asprintf(&name, "{lambda at %s:%u:%u}::%s", base_name(file),
			      number_of(dwarf_attr(die, DW_AT_decl_line, &found)),
			      number_of(dwarf_attr(die, DW_AT_decl_column, &found)), method) < 0)
		return NULL;
	return name;
}

/* In C a linkage name is an assembler alias, such as __GI_memcpy, which no reader wants. */
static void name_scope(struct tcs_image *image, struct entry entry, const char *nameless,
		       struct inline_scope *scope)
{
	Dwarf_Die *die = &entry.die;
	const char *linkage = string_of(die, DW_AT_linkage_name);
	const char *plain = string_of(die, DW_AT_name);
	const char *known;
	char *name;

	if (!linkage)
		linkage = string_of(die, DW_AT_MIPS_linkage_name);
	if (!plain)
		plain = linkage ? linkage : nameless;
	name = linkage ? tcsi_demangle(linkage) : name_lambda(image, entry, plain);
	known = tcsi_intern(&image->inlines->names, name ? name : strdup(plain));
	scope->name = known ? known : nameless;
	scope->symbol = linkage ? linkage : plain;
}

static void describe(struct tcs_image *image, struct scope *scope, uint64_t address)
{
	for (; scope && !scope->described; scope = scope->outer) {
		struct inline_scope *shown = &scope->public;
		struct entry entry = scope->entry;
		Dwarf_Die *die = &entry.die;
		const struct tcs_function *real =
			scope->outer ? NULL : tcsi_image_function(image, address, false);
		Dwarf_Attribute found;

		scope->described = true;
		*shown = (struct inline_scope){ 0 };
		if (scope->outer && scope->outer->outer)
			shown->outer = &scope->outer->public;
		name_scope(image, entry, real ? real->name : "[inlined]", shown);
		shown->file = file_of(image, entry.unit,
				      tcsi_inherited_attribute(die, DW_AT_decl_file, &found));
		shown->line = number_of(tcsi_inherited_attribute(die, DW_AT_decl_line, &found));
		shown->call_file =
			file_of(image, entry.unit, dwarf_attr(die, DW_AT_call_file, &found));
		shown->call_line = number_of(dwarf_attr(die, DW_AT_call_line, &found));
	}
}

/* Linkers leave discarded functions at address 0, where firmware may have a real one. */
static bool is_function_at_zero(struct tcs_image *image, Dwarf_Die *die, uint64_t end)
{
	const struct tcs_function *function = tcsi_image_function(image, 0, false);
	const char *name = string_of(die, DW_AT_name);

	return function && name && function->end == end && strstr(function->name, name);
}

/* False if the entry has no code in the image. */
static bool add_extents(struct reader *reader, struct scope *scope)
{
	Dwarf_Die *die = &scope->entry.die;
	struct tcs_image *image = reader->image;
	size_t before = reader->extents.count;
	struct extent extent = { .scope = scope };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = tcsi_entry_ranges(reader->unit, image->names, die, next, &base,
					 &extent.start, &extent.end)) > 0) {
		extent.start = elf_code_address(image->names, extent.start);
		extent.end = elf_code_address(image->names, extent.end);
		extent.order = reader->extents.count;
		if (extent.start >= extent.end)
			continue;
		if (!scope->outer &&
		    (!tcsi_image_is_code(image, extent.start) ||
		     (!extent.start && !is_function_at_zero(image, die, extent.end)))) {
			reader->extents.count = before;
			break;
		}
		reader->failed |= !ARRAY_PUSH(&reader->extents, extent);
	}
	return reader->extents.count > before;
}

/* NULL for a real function that has no code. */
static struct scope *add_scope(struct reader *reader, Dwarf_Die *die, struct scope *outer)
{
	struct scope *scope = malloc(sizeof(*scope));

	if (!scope) {
		reader->failed = true;
		return NULL;
	}
	*scope = (struct scope){ .entry = { *die, reader->holder },
				 .outer = outer,
				 .next = reader->scopes };
	if (!add_extents(reader, scope) && !outer) {
		free(scope);
		return NULL;
	}
	reader->scopes = scope;
	return scope;
}

/* `outer` is NULL outside the functions that have code in the image. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void read_children(struct reader *reader, Dwarf_Die *parent, struct scope *outer,
			  unsigned depth)
{
	Dwarf_Die die;

	if (++depth > DEEPEST || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			/* One without code may still hold a lambda or nested function that has. */
			if (!dwarf_hasattr(&die, DW_AT_declaration))
				read_children(reader, &die, add_scope(reader, &die, NULL), depth);
			break;
		case DW_TAG_inlined_subroutine:
			if (outer)
				read_children(reader, &die, add_scope(reader, &die, outer), depth);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			read_children(reader, &die, outer, depth);
			break;
		default:
			break;
		}
	} while (!reader->failed && !dwarf_siblingof(&die, &die));
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

/*
 * At each address the extent that was read last wins, which is the innermost. Extents need not
 * nest: compilers let an inlined function stick out of the scope around it.
 */
static bool flatten(const struct extent *extents, size_t count, struct unit_spans *unit)
{
	struct extent *open = malloc(count * sizeof(*open)); /* by order */
	const struct scope *previous = NULL;
	size_t next = 0, depth = 0;
	bool good = open;

	while (good && (next < count || depth)) {
		struct span span = { .start = depth ? open[depth - 1].end : UINT64_MAX };

		if (next < count)
			span.start = MIN(span.start, extents[next].start);
		for (; next < count && extents[next].start == span.start; next++) {
			size_t place = depth++;

			for (; place && open[place - 1].order > extents[next].order; place--)
				open[place] = open[place - 1];
			open[place] = extents[next];
		}
		while (depth && open[depth - 1].end <= span.start)
			depth--;
		span.scope = depth ? open[depth - 1].scope : NULL;
		if (span.scope != previous)
			good = ARRAY_PUSH(&unit->spans, span);
		previous = span.scope;
	}
	free(open);
	return good;
}

static void load_unit(struct tcs_image *image, Dwarf_Die *die, struct unit_spans *unit)
{
	struct reader reader = { .image = image,
				 .unit = tcsi_image_full_unit(image, die),
				 .holder = die };

	unit->loaded = true;
	read_children(&reader, &reader.unit->die, NULL, 0);
	if (!reader.failed && reader.extents.count) {
		qsort(reader.extents.items, reader.extents.count, sizeof(struct extent),
		      compare_extents);
		if (!flatten(reader.extents.items, reader.extents.count, unit))
			unit->spans.count = 0;
	}
	unit->scopes = reader.scopes;
	image->inlines->new_spans += unit->spans.count;
	free(reader.extents.items);
}

static struct image_inline find_inline(struct tcs_image *image, uint64_t address, bool keep)
{
	struct image_unit holder = tcsi_image_unit(image, address);
	struct image_inline found = { .end = holder.end };
	struct inline_index *index = image->inlines;
	struct unit_spans *unit;
	struct scope *scope;
	size_t count;

	if (!holder.die)
		return found;
	while (index->units.count <= holder.number)
		if (!ARRAY_PUSH(&index->units, (struct unit_spans){ 0 }))
			return found;
	unit = &index->units.items[holder.number];
	if (!unit->loaded)
		load_unit(image, holder.die, unit);
	unit->used = true;
	unit->kept |= keep;
	count = COUNT_UP_TO(&unit->spans, address);
	if (count < unit->spans.count)
		found.end = MIN(found.end, unit->spans.items[count].start);
	scope = count ? unit->spans.items[count - 1].scope : NULL;
	describe(image, scope, address);
	if (scope && scope->outer)
		found.scope = &scope->public;
	for (; scope; scope = scope->outer)
		found.function = &scope->public;
	return found;
}

static struct image_inline look_up(struct tcs_image *image, uint64_t address, bool keep)
{
	struct inline_index *index;

	if (!image->inlines)
		image->inlines = calloc(1, sizeof(*image->inlines));
	index = image->inlines;
	if (!index)
		return (struct image_inline){ .end = UINT64_MAX };
	if (address < index->last_address || address >= index->last.end ||
	    keep > index->last_is_kept) {
		index->last = find_inline(image, address, keep);
		index->last_is_kept = keep;
		index->last_address = address;
	}
	return index->last;
}

struct image_inline tcsi_image_inline(struct tcs_image *image, uint64_t address)
{
	return look_up(image, address, true);
}

struct image_inline tcsi_image_inline_until_trim(struct tcs_image *image, uint64_t address)
{
	return look_up(image, address, false);
}

static void clear_unit(struct unit_spans *unit)
{
	while (unit->scopes) {
		struct scope *scope = unit->scopes;

		unit->scopes = scope->next;
		free(scope);
	}
	free(unit->spans.items);
	*unit = (struct unit_spans){ 0 };
}

void tcsi_image_trim_inlines(struct tcs_image *image)
{
	struct inline_index *index = image->inlines;

	if (!index || index->new_spans < SPANS_PER_TRIM)
		return;
	index->new_spans = 0;
	index->last.end = 0;
	for (size_t i = 0; i < index->units.count; i++) {
		struct unit_spans *unit = &index->units.items[i];

		if (!unit->used && !unit->kept)
			clear_unit(unit);
		unit->used = false;
	}
}

void tcsi_inline_index_free(struct inline_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; i < index->units.count; i++)
		clear_unit(&index->units.items[i]);
	free(index->units.items);
	tcsi_string_set_clear(&index->names);
	free(index);
}

bool tcs_mapping_inlined(const struct tcs_mapping *mapping, uint64_t address, size_t depth,
			 struct tcs_inlined *inlined)
{
	const struct inline_scope *scope;

	if (address < mapping->start || address >= mapping->end)
		return false;
	scope = tcsi_image_inline(mapping->image, address - mapping->bias).scope;
	for (; scope && depth; depth--)
		scope = scope->outer;
	if (scope)
		*inlined = (struct tcs_inlined){ scope->name, scope->call_file, scope->call_line };
	return scope != NULL;
}
