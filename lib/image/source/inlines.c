// SPDX-License-Identifier: BSD-3-Clause
/* Inlined functions. A unit's tree of scopes is flattened once into spans that do not overlap. */
#include "image/source/inlines.h"

#include <dwarf.h>
#include <stdlib.h>

#include "image/image_private.h"
#include "image/source/scope_names.h"
#include "image/source/supplement.h"
#include "image/source/units.h"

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
	struct scope_names names;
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
	const struct container *container; /* around the entry that is being read */
	bool is_cplusplus;
	bool failed;
};

static void describe(struct tcs_image *image, struct scope *scope, uint64_t address)
{
	for (; scope && !scope->described; scope = scope->outer) {
		struct inline_scope *shown = &scope->public;
		struct entry entry = scope->entry;
		const struct tcs_function *real =
			scope->outer ? NULL : tcsi_image_function(image, address, false);

		scope->described = true;
		*shown = (struct inline_scope){ 0 };
		if (scope->outer && scope->outer->outer)
			shown->outer = &scope->outer->public;
		tcsi_scope_name(&image->inlines->names, image, entry.unit, &entry.die,
				real ? real->name : "[inlined]", shown);
		tcsi_scope_locate_call(image, entry.unit, &entry.die, shown);
	}
}

/* Linkers leave discarded functions at address 0, where firmware may have a real one. */
static bool is_function_at_zero(struct tcs_image *image, Dwarf_Die *die, uint64_t end)
{
	const struct tcs_function *function = tcsi_image_function(image, 0, false);
	Dwarf_Attribute found;
	const char *name = dwarf_formstring(tcsi_inherited_attribute(die, DW_AT_name, &found));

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

/* NULL if it has no code. */
static struct scope *add_function(struct reader *reader, Dwarf_Die *die, bool is_declaration)
{
	size_t first = reader->extents.count;
	struct scope *scope = is_declaration ? NULL : add_scope(reader, die, NULL);

	if (reader->is_cplusplus)
		tcsi_scope_names_meet(&reader->image->inlines->names, die, reader->container,
				      scope ? reader->extents.items[first].start : 0);
	return scope;
}

/* `outer` is NULL outside the functions that have code in the image. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void read_children(struct reader *reader, Dwarf_Die *parent, struct scope *outer,
			  unsigned depth)
{
	const struct container *around = reader->container;
	Dwarf_Die die;
	struct container container = { &die, around };

	if (++depth > DEEPEST || dwarf_child(parent, &die))
		return;
	do {
		struct scope *function;
		bool is_declaration;

		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			is_declaration = dwarf_hasattr(&die, DW_AT_declaration);
			function = add_function(reader, &die, is_declaration);
			/* One without code may still hold a lambda or nested function that has. */
			if (!is_declaration)
				read_children(reader, &die, function, depth);
			break;
		case DW_TAG_inlined_subroutine:
			if (outer)
				read_children(reader, &die, add_scope(reader, &die, outer), depth);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_module:
			read_children(reader, &die, outer, depth);
			break;
		case DW_TAG_namespace:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			reader->container = &container;
			read_children(reader, &die, outer, depth);
			reader->container = around;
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
	int language = dwarf_srclang(&reader.unit->die);

	reader.is_cplusplus = language == DW_LANG_C_plus_plus ||
			      language == DW_LANG_C_plus_plus_11 ||
			      language == DW_LANG_C_plus_plus_14;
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
	tcsi_scope_names_clear(&index->names);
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
