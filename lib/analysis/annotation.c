// SPDX-License-Identifier: BSD-3-Clause
/* Lists one function. */
#include "analysis/annotator.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "flow/cycle_shares.h"
#include "image/instructions/outline.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/notes.h"

/* More data than this in a row is given only by its size. */
#define LONGEST_DATA 1024

struct lister {
	struct annotator *annotator;
	struct tcs_image *image;
	struct outline outline;
	struct table executed; /* struct annotated_row, with only the counts set */
	enum tcs_isa usual; /* of the lowest instruction that ran */
};

static bool count_run(struct lister *lister, const struct counted_run *run)
{
	enum tcs_isa isa = run->key.isa;
	uint64_t address = run->key.start;
	struct annotated_row *row = NULL;

	for (uint32_t i = 0; i < run->key.count && address < run->key.function->end; i++) {
		struct instruction instruction;
		unsigned size =
			tcsi_outline_instruction(&lister->outline, isa, address, &instruction);

		row = tcsi_table_get(&lister->executed, &address);
		if (!row)
			return false;
		row->size = size ? size : isa == TCS_ISA_T32 ? 2 : 4;
		row->count += run->times;
		row->cycles += even_share(run->cycles, i, i + 1, run->key.count);
		if (run->key.flags & TCS_RANGE_SUSPECT)
			row->suspect += run->times;
		tcsi_outline_ran(&lister->outline, isa, address, (unsigned)row->size);
		address += row->size;
	}
	if (row && run->key.flags & TCS_RANGE_CONDITIONAL)
		row->conditional = true;
	if (row && (run->key.flags & (TCS_RANGE_TAKEN | TCS_RANGE_SUSPECT)) == TCS_RANGE_TAKEN)
		row->taken += run->times;
	return true;
}

static bool count_runs(struct lister *lister, const struct function_runs *function)
{
	uint64_t lowest = UINT64_MAX;
	const struct counted_run *run;

	for (size_t number = function->last; number; number = run->previous) {
		run = table_entry(&lister->annotator->runs, number - 1);
		if (!count_run(lister, run))
			return false;
		if (run->key.start < lowest)
			lister->usual = run->key.isa;
		lowest = MIN(lowest, run->key.start);
	}
	return true;
}

PRINTF_LIKE(2, 3) static void set_text(struct annotated_row *row, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&row->text, format, arguments) < 0)
		row->text = NULL;
	va_end(arguments);
}

static void name_target(const struct outline *outline, struct annotated_row *row, const char *text)
{
	uint64_t target = row->target + outline->bias;
	const struct tcs_mapping *mapping =
		row->has_target ? tcsi_space_find(outline->space, target) : NULL;
	const struct tcs_function *function =
		mapping ? tcs_mapping_function(mapping, target) : NULL;

	row->target_name = function ? function->name : NULL;
	row->target_name_at = strlen(text) + strlen(" <");
	if (!function)
		set_text(row, "%s", text);
	else if (target - mapping->bias == function->start)
		set_text(row, "%s <%s>", text, function->name);
	else
		set_text(row, "%s <%s+0x%" PRIx64 ">", text, function->name,
			 target - mapping->bias - function->start);
}

static void describe_instruction(struct lister *lister, enum tcs_isa isa, struct annotated_row *row)
{
	const struct outline *outline = &lister->outline;
	const struct annotated_row *executed = tcsi_table_find(&lister->executed, &row->address);
	uint64_t address = row->address + outline->bias;
	struct image_line line = tcsi_image_line(lister->image, row->address);
	struct instruction instruction;
	struct instruction_text text;
	uint8_t bytes[4] = { 0 };
	int condition = -1;

	row->size = tcsi_outline_instruction(outline, isa, row->address, &instruction);
	if (executed)
		*row = *executed;
	row->conditional |= instruction.conditional;
	row->taken = row->conditional ? row->taken : 0;
	row->not_taken = row->conditional ? row->count - row->suspect - row->taken : 0;
	row->image = lister->image;
	row->file = line.file;
	row->line = line.line;
	row->scope = tcsi_image_inline(lister->image, row->address).scope;
	if (isa == TCS_ISA_T32)
		condition = tcsi_t32_condition(outline->space,
					       outline->function->start + outline->bias, address);
	tcsi_space_read(outline->space, address, bytes, (size_t)row->size);
	tcsi_disassemble(lister->annotator->disassembler, isa, bytes, (unsigned)row->size,
			 row->address, condition, &text);
	row->has_target = text.has_target;
	row->target = text.target;
	name_target(outline, row, text.text);
}

static bool begins_instruction(uint8_t cell)
{
	return cell & CELL_BEGINS && (cell & CELL_RAN || !(cell & CELL_DATA));
}

/* How many bytes from an address on are data, or how many are not, before the next instruction. */
static uint64_t extent(const struct outline *outline, uint64_t start)
{
	uint8_t data = *outline_cell(outline, start) & CELL_DATA;
	uint64_t end = start + 1;

	while (end < outline->function->end && !begins_instruction(*outline_cell(outline, end)) &&
	       (*outline_cell(outline, end) & CELL_DATA) == data)
		end++;
	return end - start;
}

static void describe_bytes(const struct outline *outline, struct annotated_row *row)
{
	uint8_t bytes[4] = { 0 };

	row->kind = *outline_cell(outline, row->address) & CELL_DATA ? ROW_DATA : ROW_UNKNOWN;
	row->size = extent(outline, row->address);
	if (row->kind == ROW_DATA && row->size <= LONGEST_DATA) {
		uint64_t left = row->size;

		for (row->size = 4; row->size > left || row->address & (row->size - 1);)
			row->size /= 2;
		if (tcsi_space_read(outline->space, row->address + outline->bias, bytes,
				    (size_t)row->size) == row->size) {
			set_text(row, ".%s 0x%0*" PRIx32,
				 row->size == 4   ? "word"
				 : row->size == 2 ? "short"
						  : "byte",
				 2 * (int)row->size, load32(bytes));
			return;
		}
	}
	set_text(row, "%" PRIu64 " byte%s of %s", row->size, plural(row->size),
		 row->kind == ROW_DATA ? "data" : "data, or of code that did not run");
}

static bool make_rows(struct lister *lister, struct annotation *result)
{
	const struct outline *outline = &lister->outline;
	uint64_t covered = outline->function->start;

	/* Wrong code can make instructions seem to overlap; each is listed, so that counts add up.
	 */
	for (uint64_t address = covered; address < outline->function->end; address++) {
		uint8_t cell = *outline_cell(outline, address);
		struct annotated_row row = { .address = address };

		if (address < covered && !(cell & CELL_RAN))
			continue;
		if (begins_instruction(cell))
			describe_instruction(lister, cell_isa(cell), &row);
		else
			describe_bytes(outline, &row);
		if (!row.text || !ARRAY_PUSH(&result->rows, row)) {
			free(row.text);
			return false;
		}
		covered = MAX(covered, address + row.size);
	}
	return true;
}

static const struct code_marks *marks_of(struct annotator *annotator, struct tcs_image *image)
{
	struct image_marks *entry = tcsi_table_get(&annotator->marks, &image);

	if (entry && !entry->read) {
		entry->marks.list.count = 0;
		entry->read = tcsi_code_marks_read(image, &entry->marks);
	}
	return entry && entry->read ? &entry->marks : NULL;
}

struct tcs_error *tcsi_annotate(struct annotator *annotator, struct tcs_image *image,
				const struct tcs_function *function, struct annotation *result)
{
	const struct function_runs *runs = tcsi_table_find(&annotator->functions, &function);
	const struct code_marks *marks = marks_of(annotator, image);
	struct lister lister = {
		.annotator = annotator,
		.image = image,
		.outline = { function, runs->space, runs->bias,
			     calloc((size_t)(function->end - function->start), 1) },
		.executed = TABLE_OF(struct annotated_row, uint64_t),
	};
	bool ok = marks && lister.outline.cells && count_runs(&lister, runs);

	*result = (struct annotation){ 0 };
	if (ok)
		tcsi_outline_complete(&lister.outline, marks, lister.usual);
	ok = ok && make_rows(&lister, result);
	tcsi_table_clear(&lister.executed);
	free(lister.outline.cells);
	return ok ? NULL : tcsi_error_memory();
}

void tcsi_annotation_clear(struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->rows.count; i++)
		free(annotation->rows.items[i].text);
	free(annotation->rows.items);
	*annotation = (struct annotation){ 0 };
}
