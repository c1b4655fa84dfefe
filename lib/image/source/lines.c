// SPDX-License-Identifier: BSD-3-Clause
/* Source lines. Units are indexed by their own ranges, since .debug_aranges may be missing. */
#include "image/image_private.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/kernel/module.h"
#include "image/source/go_lines.h"
#include "image/source/line_files.h"
#include "image/source/rows.h"
#include "image/source/supplement.h"
#include "image/source/units.h"
#include "image/source_map.h"
#include "util/strings.h"

/* All of a kernel's rows would take 150 MiB. */
#define ROWS_PER_TRIM 200000

struct unit {
	Dwarf_Die die; /* first, so that its address leads to the unit */
	struct full_unit full; /* opened on first use */
	bool loaded, has_paths;
	bool singles_out_statements;
	bool used; /* its rows, since they were last trimmed */
	struct line_rows rows; /* sorted; without the sequences that start at address 0 */
	const char **paths; /* one for each file */
	size_t file_count;
};

struct unit_range {
	uint64_t start;
	uint64_t end;
	uint64_t reach; /* the highest end of this range and those before it */
	size_t unit;
};

struct line_index {
	Dwarf *dwarf;
	struct supplement supplement;
	struct package package;
	struct go_lines *go; /* NULL unless it is a Go program without DWARF */
	Elf_Data *programs;
	ARRAY(struct unit) units;
	ARRAY(struct unit_range) ranges;
	size_t new_rows; /* since they were last trimmed */
	struct string_set paths;
	struct unit *zero_unit; /* the owner of zero_rows */
	struct line_rows zero_rows; /* the sequence that really is at address 0 */
};

static char *full_path(Dwarf_Die *unit, const char *name)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	size_t length = directory ? strlen(directory) : 0;
	char *path;

	/* libdw may have joined the files of directory 0 already, which shows if that is relative.
	 */
	if (!length || name[0] == '/' || (!strncmp(name, directory, length) && name[length] == '/'))
		return strdup(name);
	if (asprintf(&path, "%s%s%s", directory, directory[length - 1] == '/' ? "" : "/", name) < 0)
		return NULL;
	return path;
}

const char *tcsi_image_source_path(struct tcs_image *image, Dwarf_Die *unit, const char *name)
{
	char *path = tcsi_source_map_apply(image->source_map, name ? full_path(unit, name) : NULL);

	return tcsi_intern(&image->lines->paths, path);
}

static bool open_program(const struct tcs_image *image, struct unit *unit,
			 struct line_program *program)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	return !dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) &&
	       tcsi_line_program_open(program, image->names, image->lines->programs, offset);
}

static void read_paths(struct tcs_image *image, struct unit *unit)
{
	struct line_files table = { 0 };
	struct line_program program;

	unit->has_paths = true;
	if (open_program(image, unit, &program) && tcsi_line_files_open(&table, &program))
		unit->paths = calloc(table.count + 1, sizeof(*unit->paths));
	for (; unit->paths && unit->file_count < table.count; unit->file_count++)
		unit->paths[unit->file_count] = tcsi_image_source_path(
			image, &unit->die,
			dwarf_filesrc(table.files, unit->file_count, NULL, NULL));
	tcsi_line_files_close(&table);
}

static const char *unit_path(struct tcs_image *image, struct unit *unit, uint32_t file)
{
	if (!unit->has_paths)
		read_paths(image, unit);
	return file < unit->file_count ? unit->paths[file] : NULL;
}

const char *tcsi_image_unit_file(struct tcs_image *image, Dwarf_Die *die, uint32_t number)
{
	return unit_path(image, (struct unit *)die, number);
}

struct full_unit *tcsi_image_full_unit(struct tcs_image *image, Dwarf_Die *die)
{
	struct full_unit *full = &((struct unit *)die)->full;

	if (!full->die.addr)
		tcsi_full_unit_open(full, die, image, &image->lines->package);
	return full;
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->order, b->order);
}

static void load_unit(const struct tcs_image *image, struct unit *unit)
{
	struct line_rows *rows = &unit->rows;
	struct line_program program;

	unit->loaded = true;
	if (!open_program(image, unit, &program))
		return;
	for (size_t first = 0; tcsi_line_program_next(&program, rows); first = rows->count)
		if (rows->count > first && (!rows->items[first].start ||
					    !tcsi_image_is_code(image, rows->items[first].start)))
			rows->count = first;
	image->lines->new_rows += rows->count;
	for (size_t i = 0; i < rows->count; i++)
		unit->singles_out_statements |= !rows->items[i].statement;
	if (rows->count)
		qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
}

struct found_line {
	struct image_line line;
	struct unit *unit;
	const struct line_rows *rows;
	const struct line_row *row; /* NULL if no row holds the address */
};

/* Lowers the line's end to where these rows next change, and takes their line if it has none. */
static void consult(struct tcs_image *image, struct unit *unit, const struct line_rows *rows,
		    uint64_t address, struct found_line *found)
{
	struct image_line *line = &found->line;
	size_t count = COUNT_UP_TO(rows, address);
	const struct line_row *row = count ? &rows->items[count - 1] : NULL;

	if (count < rows->count)
		line->end = MIN(line->end, rows->items[count].start);
	if (!row || row->end <= address)
		return;
	line->end = MIN(line->end, row->end);
	if (line->file)
		return;
	line->file = row->line ? unit_path(image, unit, row->file) : NULL;
	line->line = line->file ? row->line : 0;
	*found = (struct found_line){ *line, unit, rows, row };
}

static struct found_line find_line(struct tcs_image *image, uint64_t address)
{
	struct line_index *index = image->lines;
	size_t count = COUNT_UP_TO(&index->ranges, address);
	struct found_line found = { .line.end = UINT64_MAX };

	if (count < index->ranges.count)
		found.line.end = index->ranges.items[count].start;
	if (index->zero_unit)
		consult(image, index->zero_unit, &index->zero_rows, address, &found);
	for (; count && !found.line.file && index->ranges.items[count - 1].reach > address;
	     count--) {
		const struct unit_range *range = &index->ranges.items[count - 1];
		struct unit *unit = &index->units.items[range->unit];

		if (range->end <= address)
			continue;
		if (!unit->loaded)
			load_unit(image, unit);
		unit->used = true;
		found.line.end = MIN(found.line.end, range->end);
		consult(image, unit, &unit->rows, address, &found);
	}
	return found;
}

struct name_search {
	const char *symbol;
	bool any;
	bool found;
};

static int match_function_at_zero(Dwarf_Die *die, void *argument)
{
	struct name_search *search = argument;
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(tcsi_inherited_attribute(die, DW_AT_name, &attribute));
	const char *place;
	Dwarf_Addr start;

	if (!name || dwarf_lowpc(die, &start) || start > 1)
		return DWARF_CB_OK;
	place = strstr(search->symbol, name);
	search->any = true;
	search->found |= place && (place == search->symbol || strchr(": ", place[-1])) &&
			 strchr(".(<[", place[strlen(name)]);
	return DWARF_CB_OK;
}

/* False if the unit has functions at address 0 and none of them is the symbol that is there. */
static bool may_define(struct tcs_image *image, struct unit *unit, const char *symbol)
{
	struct name_search search = { .symbol = symbol };

	dwarf_getfuncs(&tcsi_image_full_unit(image, &unit->die)->die, match_function_at_zero,
		       &search, 0);
	return search.found || !search.any;
}

/* How well a sequence from 0 to `end` fits: 0 not at all, 2 if it ends where a function does. */
static int fit_at_zero(struct tcs_image *image, uint64_t end)
{
	const struct tcs_function *last = tcsi_image_function(image, end - 1, false);

	for (uint64_t address = 0; last && address < end;) {
		struct image_line line = find_line(image, address).line;

		if (line.file)
			return 0;
		address = line.end;
	}
	return last ? 1 + (last->end == end) : 0;
}

/*
 * Linkers leave the sequences of discarded code at address 0, where firmware may have real code.
 * One is believed only if it agrees with the symbols better than any other.
 */
static void choose_sequence_at_zero(struct tcs_image *image)
{
	const struct tcs_function *function = tcsi_image_function(image, 0, false);
	struct line_index *index = image->lines;
	struct line_rows rows = { 0 };
	struct unit *owner = NULL;
	int best = 0;

	if (!function || function->origin != TCS_FUNCTION_SYMBOL)
		return;
	for (size_t i = 0; i < index->ranges.count && !index->ranges.items[i].start; i++) {
		size_t number = index->ranges.items[i].unit;
		struct unit *unit = &index->units.items[number];
		struct line_program program;

		if (!may_define(image, unit, function->name) ||
		    !open_program(image, unit, &program))
			continue;
		for (rows.count = 0; tcsi_line_program_next(&program, &rows); rows.count = 0) {
			struct line_rows spare = index->zero_rows;
			int fit = 0;

			if (rows.count && !rows.items[0].start)
				fit = fit_at_zero(image, rows.items[rows.count - 1].end);
			if (fit == best)
				owner = NULL;
			if (fit <= best)
				continue;
			best = fit;
			owner = unit;
			index->zero_rows = rows;
			rows = spare;
		}
	}
	index->zero_unit = owner;
	free(rows.items);
}

/* A unit's ranges at address 0 become one. */
static bool add_unit(const struct tcs_image *image, Dwarf_Die *die)
{
	struct line_index *index = image->lines;
	struct unit_range range = { .unit = index->units.count };
	uint64_t zero_end = 0;
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	if (!ARRAY_PUSH(&index->units, (struct unit){ .die = *die }))
		return false;
	while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
		range.start = elf_code_address(image->names, range.start);
		if (!range.start)
			zero_end = MAX(zero_end, range.end);
		else if (range.start < range.end && !ARRAY_PUSH(&index->ranges, range))
			return false;
	}
	range.start = 0;
	range.end = zero_end;
	return zero_end <= 1 || !tcsi_image_is_code(image, 0) || ARRAY_PUSH(&index->ranges, range);
}

static bool index_units(struct tcs_image *image)
{
	struct line_index *index = image->lines;
	const struct elf_section *section = tcsi_elf_section(image->names, ".debug_line");
	Dwarf_CU *unit = NULL;
	uint64_t reach = 0;
	Dwarf_Die die;
	uint8_t type;

	if (!section)
		section = tcsi_elf_section(image->names, ".zdebug_line");
	if (!tcsi_elf_load_dwarf(image->names))
		return true;
	if (image->names->header.e_type == ET_REL) {
		if (image->machine != IMAGE_MACHINE_AARCH64)
			return true;
		tcsi_module_relocate_dwarf(image->names);
	}
	if (section)
		index->dwarf = dwarf_begin_elf(image->names->elf, DWARF_C_READ, NULL);
	/* By now libdw has replaced compressed sections with their contents. */
	if (section && index->dwarf)
		index->programs = elf_getdata(section->handle, NULL);
	if (!index->programs)
		return true;
	if (!tcsi_supplement_open(&index->supplement, image, index->dwarf))
		return false;
	while (!dwarf_get_units(index->dwarf, unit, &unit, NULL, &type, &die, NULL))
		if ((type == DW_UT_compile || tcsi_is_skeleton(&die)) && !add_unit(image, &die))
			return false;
	SORT_BY_ADDRESS(&index->ranges);
	for (size_t i = 0; i < index->ranges.count; i++) {
		reach = MAX(reach, index->ranges.items[i].end);
		index->ranges.items[i].reach = reach;
	}
	if (index->ranges.count && !index->ranges.items[0].start)
		choose_sequence_at_zero(image);
	return true;
}

static bool need_index(struct tcs_image *image)
{
	if (image->names && !image->lines) {
		tcsi_image_need_names(image, NEED_LINES);
		image->lines = calloc(1, sizeof(*image->lines));
		if (image->lines && !index_units(image)) {
			tcsi_line_index_free(image->lines);
			image->lines = NULL;
		}
		if (image->lines && !image->lines->ranges.count)
			image->lines->go = tcsi_go_lines_new(image, &image->lines->paths);
	}
	return image->lines;
}

struct image_line tcsi_image_line(struct tcs_image *image, uint64_t address)
{
	if (!need_index(image))
		return (struct image_line){ .end = UINT64_MAX };
	return image->lines->go ? tcsi_go_line(image->lines->go, address)
				: find_line(image, address).line;
}

bool tcsi_image_has_lines(struct tcs_image *image)
{
	return need_index(image) && image->lines->ranges.count;
}

/* The row that was found, after the marks at its address. */
static bool add_rows(struct tcs_image *image, const struct found_line *found, uint64_t address,
		     uint64_t end, struct source_rows *rows)
{
	const struct line_row *row = found->row;

	while (row > found->rows->items && row[-1].start == address && row[-1].end == address)
		row--;
	for (; row <= found->row; row++) {
		const char *file = row->line ? unit_path(image, found->unit, row->file) : NULL;

		if (!ARRAY_PUSH(rows, (struct source_row){ address, MIN(row->end, end), file,
							   &found->unit->die, row->line,
							   row->column, row->statement }))
			return false;
	}
	return true;
}

bool tcsi_image_rows(struct tcs_image *image, uint64_t start, uint64_t end,
		     struct source_rows *rows)
{
	while (start < end && need_index(image)) {
		struct found_line found = find_line(image, start);

		if (found.row && !add_rows(image, &found, start, MIN(found.line.end, end), rows))
			return false;
		start = found.line.end;
	}
	return true;
}

bool tcsi_unit_singles_out_statements(const Dwarf_Die *die)
{
	return ((const struct unit *)die)->singles_out_statements;
}

void tcsi_image_trim_rows(struct tcs_image *image)
{
	if (!image->lines || image->lines->new_rows < ROWS_PER_TRIM)
		return;
	image->lines->new_rows = 0;
	for (size_t i = 0; i < image->lines->units.count; i++) {
		struct unit *unit = &image->lines->units.items[i];

		if (!unit->used) {
			free(unit->rows.items);
			unit->rows = (struct line_rows){ 0 };
			unit->loaded = false;
		}
		unit->used = false;
	}
}

struct image_unit tcsi_image_unit(struct tcs_image *image, uint64_t address)
{
	struct image_unit found = { .end = UINT64_MAX };
	struct line_index *index;
	size_t count;

	if (!need_index(image) || !image->lines->ranges.count)
		return found;
	index = image->lines;
	count = COUNT_UP_TO(&index->ranges, address);
	if (count < index->ranges.count)
		found.end = index->ranges.items[count].start;
	for (; count && index->ranges.items[count - 1].reach > address; count--) {
		const struct unit_range *range = &index->ranges.items[count - 1];
		struct unit *unit = &index->units.items[range->unit];

		if (range->end > address && (range->start || unit == index->zero_unit))
			return (struct image_unit){ &unit->die, range->unit,
						    MIN(found.end, range->end) };
	}
	return found;
}

Dwarf_Die *tcsi_image_unit_at(struct tcs_image *image, size_t number)
{
	return need_index(image) && number < image->lines->units.count
		       ? &image->lines->units.items[number].die
		       : NULL;
}

void tcsi_line_index_free(struct line_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; i < index->units.count; i++) {
		free(index->units.items[i].rows.items);
		free(index->units.items[i].paths);
		tcsi_full_unit_close(&index->units.items[i].full);
	}
	tcsi_go_lines_free(index->go);
	tcsi_string_set_clear(&index->paths);
	dwarf_end(index->dwarf);
	tcsi_supplement_close(&index->supplement);
	tcsi_package_close(&index->package);
	free(index->zero_rows.items);
	free(index->units.items);
	free(index->ranges.items);
	free(index);
}
