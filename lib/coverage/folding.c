// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/folding.h"

#include <dwarf.h>
#include <stdlib.h>

#include "image/functions/claims.h"
#include "image/source/supplement.h"
#include "image/source/units.h"

/* It bounds the recursion on damaged input. */
#define DEEPEST 400
/* The jump of a folded function may follow a landing pad. */
#define LATEST_JUMP 4

/* gold drops the symbols of what it folds, but leads their DWARF to the code that stays. */
struct function_start {
	uint64_t address;
	unsigned line;
	bool has_several;
};

struct reader {
	const struct binary *object;
	struct named_functions *list;
	struct table *starts; /* NULL while call sites are read */
	bool ok;
};

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute found;
	const char *name =
		dwarf_formstring(tcsi_inherited_attribute(die, DW_AT_linkage_name, &found));

	return name ? name : dwarf_formstring(tcsi_inherited_attribute(die, DW_AT_name, &found));
}

static uint64_t address_of(const struct reader *reader, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute found;
	Dwarf_Addr address;

	return dwarf_formaddr(dwarf_attr(die, name, &found), &address)
		       ? 0
		       : elf_code_address(reader->object->image->names, address);
}

static uint64_t times_taken(const struct reader *reader, uint64_t address)
{
	const struct taken_branch *taken = tcsi_table_find(&reader->object->taken, &address);

	return taken ? taken->count : 0;
}

static void add_call_site(struct reader *reader, Dwarf_Die *die)
{
	bool standard = dwarf_tag(die) == DW_TAG_call_site;
	uint64_t next = address_of(reader, die, standard ? DW_AT_call_return_pc : DW_AT_low_pc);
	struct named_function site = { 0 };
	Dwarf_Attribute found;
	Dwarf_Die callee;

	/* A direct call has four bytes, and a tail call may have two. */
	site.calls = next ? times_taken(reader, next - 2)
			  : times_taken(reader, address_of(reader, die, DW_AT_call_pc));
	if (next && !site.calls)
		site.calls = times_taken(reader, next - 4);
	if (site.calls &&
	    dwarf_formref_die(
		    dwarf_attr(die, standard ? DW_AT_call_origin : DW_AT_abstract_origin, &found),
		    &callee))
		site.symbol = symbol_of(&callee);
	reader->ok &= !site.symbol || ARRAY_PUSH(reader->list, site);
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void add_call_sites(struct reader *reader, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST || dwarf_child(parent, &die))
		return;
	do
		if (dwarf_tag(&die) == DW_TAG_call_site || dwarf_tag(&die) == DW_TAG_GNU_call_site)
			add_call_site(reader, &die);
		else if (dwarf_tag(&die) != DW_TAG_subprogram)
			add_call_sites(reader, &die, depth + 1);
	while (reader->ok && !dwarf_siblingof(&die, &die));
}

static bool note_start(const struct reader *reader, const struct named_function *definition)
{
	struct function_start *start = tcsi_table_get(reader->starts, &definition->start);

	if (!start)
		return false;
	start->has_several |= definition->start && start->line && start->line != definition->line;
	start->line = definition->line;
	return true;
}

static int add_function(Dwarf_Die *die, void *argument)
{
	struct reader *reader = argument;
	struct named_function definition = { .symbol = symbol_of(die),
					     .start = address_of(reader, die, DW_AT_low_pc) };
	Dwarf_Attribute found;
	Dwarf_Word line = 0;

	dwarf_formudata(tcsi_inherited_attribute(die, DW_AT_decl_line, &found), &line);
	definition.line = (unsigned)line;
	if (!tcsi_image_is_code(reader->object->image, definition.start))
		definition.start = 0;
	if (!reader->starts)
		add_call_sites(reader, die, 0);
	else if (definition.symbol)
		reader->ok &=
			ARRAY_PUSH(reader->list, definition) && note_start(reader, &definition);
	return reader->ok ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int compare_symbols(const void *a, const void *b)
{
	return strcmp(((const struct named_function *)a)->symbol,
		      ((const struct named_function *)b)->symbol);
}

static bool need_list(struct folding *folding, struct named_functions *list)
{
	struct reader reader = { folding->object, list,
				 list == &folding->definitions ? &folding->starts : NULL, true };
	struct tcs_image *image = folding->object->image;
	Dwarf_Die *unit;

	if (list->listed)
		return true;
	list->listed = true;
	for (size_t i = 0; reader.ok && (unit = tcsi_image_unit_at(image, i)); i++)
		dwarf_getfuncs(&tcsi_image_full_unit(image, unit)->die, add_function, &reader, 0);
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_symbols);
	return reader.ok;
}

/* Those with one symbol. */
static struct named_functions find(const struct named_functions *list, const char *symbol)
{
	struct named_function key = { .symbol = symbol }, *first = NULL, *end;

	if (list->count)
		first = bsearch(&key, list->items, list->count, sizeof(key), compare_symbols);
	if (!first)
		return (struct named_functions){ 0 };
	for (end = first; end < list->items + list->count && !compare_symbols(end, &key);)
		end++;
	while (first > list->items && !compare_symbols(first - 1, &key))
		first--;
	return (struct named_functions){ .items = first, .count = (size_t)(end - first) };
}

/*
 * Whether a symbol at the function's start has a definition that has lost its code. An alias has no
 * definition, and the instances of a template have their lines in common with `source`.
 */
static bool has_folded_symbol(struct folding *folding, const struct tcs_function *function,
			      const struct inline_scope *source, bool *found)
{
	struct claims symbols = { 0 };

	*found = false;
	if (!tcsi_function_symbols(folding->object->image, function, &symbols))
		return false;
	if (source && symbols.count < 2)
		return true;
	if (!need_list(folding, &folding->definitions))
		return false;
	for (size_t i = 0; i < symbols.count; i++) {
		struct named_functions all = find(&folding->definitions, symbols.items[i].name);

		if (source && !strcmp(symbols.items[i].name, source->symbol))
			continue;
		for (size_t j = 0; j < all.count; j++)
			*found |= (!all.items[j].start || all.items[j].start == function->start) &&
				  (!source || all.items[j].line != source->line);
	}
	return true;
}

static bool note_jump(struct folding *folding, const struct taken_branch *taken, struct body *body,
		      const struct code_marks *marks)
{
	struct tcs_image *image = folding->object->image;
	const struct tcs_function *function = tcsi_image_function(image, taken->address, false);
	const struct body_instruction *jump;
	struct taken_branch *sum;
	bool folded;

	if (!function || function->origin != TCS_FUNCTION_SYMBOL ||
	    taken->address - function->start > LATEST_JUMP ||
	    !tcsi_image_line(image, function->start).file ||
	    tcsi_image_inline_until_trim(image, function->start).function)
		return true;
	if (!has_folded_symbol(folding, function, NULL, &folded) ||
	    (folded && !body_read(body, folding->object, marks, function)))
		return false;
	jump = folded ? tcsi_body_at(body, taken->address) : NULL;
	if (!jump || jump->flow.branch != TCS_BRANCH_JUMP)
		return true;
	sum = tcsi_table_get(&folding->jumps, &jump->flow.target);
	if (sum)
		sum->count += taken->count;
	return sum;
}

bool tcsi_folding_begin(struct folding *folding, struct binary *object, struct body *body,
			const struct code_marks *marks)
{
	*folding = (struct folding){ .object = object,
				     .starts = TABLE_OF(struct function_start, uint64_t),
				     .jumps = TABLE_OF(struct taken_branch, uint64_t) };
	for (size_t i = 0; object->has_lines && i < object->taken.count; i++)
		if (!note_jump(folding, table_entry(&object->taken, i), body, marks))
			return false;
	return true;
}

bool tcsi_folding_own_calls(struct folding *folding, const struct tcs_function *function,
			    const struct inline_scope *source, struct own_calls *own)
{
	const struct taken_branch *jumps = tcsi_table_find(&folding->jumps, &function->start);
	const struct function_start *start;
	uint64_t entries = own->count, named = 0;
	struct named_functions sites;
	bool folded;

	if (jumps)
		own->count -= MIN(own->count, jumps->count);
	own->proves_lines = own->count == entries;
	/* A kernel is not linked with folding, and its DWARF takes long to read. */
	if ((!image_is_kernel(folding->object->image) &&
	     !need_list(folding, &folding->definitions)) ||
	    !has_folded_symbol(folding, function, source, &folded))
		return false;
	start = tcsi_table_find(&folding->starts, &function->start);
	if (start && start->has_several)
		own->proves_lines = false;
	else if (!folded)
		return true;
	/* A call through a pointer may have meant any of them. */
	if (!need_list(folding, &folding->call_sites))
		return false;
	sites = find(&folding->call_sites, source->symbol);
	for (size_t i = 0; i < sites.count; i++)
		named += sites.items[i].calls;
	own->count = MIN(own->count, named);
	own->proves_lines &= own->count == entries;
	return true;
}

void tcsi_folding_clear(struct folding *folding)
{
	free(folding->definitions.items);
	free(folding->call_sites.items);
	tcsi_table_clear(&folding->starts);
	tcsi_table_clear(&folding->jumps);
}
