// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/go_lines.h"

#include <stdlib.h>

#include "image/elf/go_table.h"
#include "image/image_private.h"

struct go_row {
	uint64_t start;
	struct image_line line;
};

struct function_rows {
	bool loaded;
	ARRAY(struct go_row) rows;
};

struct go_lines {
	struct go_table table;
	const struct tcs_image *image;
	struct string_set *paths;
	struct function_rows functions[];
};

struct go_lines *tcsi_go_lines_new(const struct tcs_image *image, struct string_set *paths)
{
	struct go_lines *lines;
	struct go_table table;

	if (!image->code || !tcsi_go_table_open(&table, image->code))
		return NULL;
	lines = calloc(1, sizeof(*lines) + table.count * sizeof(*lines->functions));
	if (lines)
		*lines = (struct go_lines){ table, image, paths };
	return lines;
}

void tcsi_go_lines_free(struct go_lines *lines)
{
	for (size_t i = 0; lines && i < lines->table.count; i++)
		free(lines->functions[i].rows.items);
	free(lines);
}

static const char *path_of(struct go_lines *lines, const struct go_function *function,
			   uint32_t number)
{
	const char *name = tcsi_go_file(&lines->table, function, number);

	return name ? tcsi_intern(lines->paths,
				  tcsi_source_map_apply(lines->image->source_map, strdup(name)))
		    : NULL;
}

/* The file and the line change at addresses of their own. */
static void load_function(struct go_lines *lines, size_t number)
{
	struct go_function function = tcsi_go_function(&lines->table, number);
	struct go_value file = { function.file_numbers, function.start, UINT32_MAX, false };
	struct go_value line = { function.lines, function.start, UINT32_MAX, false };
	struct function_rows *made = &lines->functions[number];
	const char *path = NULL;

	made->loaded = true;
	for (uint64_t start = function.start; start < function.end;) {
		struct go_row row = { .start = start };

		if (file.end <= start) {
			if (!tcsi_go_next_value(&file))
				return;
			path = path_of(lines, &function, file.value);
		}
		if (line.end <= start && !tcsi_go_next_value(&line))
			return;
		row.line.end = start = MIN(MIN(file.end, line.end), function.end);
		if (path && line.value && line.value <= INT32_MAX)
			row.line = (struct image_line){ path, line.value, start };
		if (start <= row.start || !ARRAY_PUSH(&made->rows, row))
			return;
	}
}

struct image_line tcsi_go_line(struct go_lines *lines, uint64_t address)
{
	size_t number = tcsi_go_functions_up_to(&lines->table, address), count;
	struct image_line none = { .end = UINT64_MAX };
	struct function_rows *function;

	if (number < lines->table.count)
		none.end = MAX(tcsi_go_function(&lines->table, number).start,
			       saturating_end(address, 1));
	if (!number)
		return none;
	function = &lines->functions[number - 1];
	if (!function->loaded)
		load_function(lines, number - 1);
	count = COUNT_UP_TO(&function->rows, address);
	return count && address < function->rows.items[count - 1].line.end
		       ? function->rows.items[count - 1].line
		       : none;
}
