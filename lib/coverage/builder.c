// SPDX-License-Identifier: BSD-3-Clause
/* Gives each instruction of an object to its file, line and function. */
#include "coverage/builder.h"

#include <stdlib.h>

#include "image/image_private.h"
#include "pass/pass.h"
#include "util/error.h"

static bool add_cases(struct builder *builder, const struct body_instruction *jump,
		      struct covered_instruction *instruction)
{
	struct tcs_coverage *coverage = builder->coverage;

	if (jump->case_count)
		instruction->cases = (uint32_t)coverage->cases.count + 1;
	for (uint32_t i = 0; i < jump->case_count; i++) {
		const struct body_case *one = &builder->body.cases.items[jump->first_case + i];

		if (!ARRAY_PUSH(&coverage->cases,
				(struct covered_case){ one->target, one->count,
						       i + 1 == jump->case_count }))
			return false;
	}
	return true;
}

static uint32_t object_index(const struct builder *builder)
{
	return (uint32_t)(builder->object - builder->coverage->objects.list.items);
}

static bool add_instruction(struct builder *builder, const struct body_instruction *from,
			    struct chain *chain, struct covered_file *file,
			    struct covered_function *function)
{
	struct tcs_coverage *coverage = builder->coverage;
	bool is_traced = from->hides && from->has_outcomes;
	struct covered_instruction instruction = {
		.address = from->address,
		.count = from->count,
		.taken = is_traced ? from->passed : from->taken,
		.object = object_index(builder),
		.isa = (uint8_t)from->isa,
		.size = from->size,
		.condition = from->condition,
		.is_branch = is_traced || is_conditional_branch(&from->flow),
		.hides = from->hides && !is_traced,
	};

	if (!add_cases(builder, from, &instruction) ||
	    !tcsi_store_instruction(coverage, chain, &instruction))
		return false;
	tcsi_totals_add_instruction(coverage, &file->totals, &instruction);
	tcsi_totals_add_instruction(coverage, &function->totals, &instruction);
	return true;
}

static uint64_t entries(const struct body *body)
{
	uint64_t count = body->code.items[0].count;

	if (!count && body->ran)
		return tcsi_body_untraced_entries(body);
	return count - MIN(count, body->blocks.items[0].jumps_in);
}

/* The PLT, whose header has no name; and 32-bit code that nothing describes. */
static bool is_uncounted(const struct builder *builder, enum tcs_isa isa)
{
	const struct tcs_function *function = builder->body.function;
	const struct elf_section *plt = builder->plt;

	if (function->origin == TCS_FUNCTION_GUESS && isa != TCS_ISA_A64)
		return true;
	return strstr(function->name, "@plt") ||
	       (plt && function->start - plt->header.sh_addr < plt->header.sh_size);
}

/* Gives NULL if code without source is not wanted. False when memory runs out. */
static bool begin_without_source(struct builder *builder, enum tcs_isa isa,
				 struct covered_function **function)
{
	const struct tcs_function *own = builder->body.function;
	struct covered_file *file = builder->without_source;

	if (!file)
		file = builder->without_source =
			tcsi_covered_code(builder->coverage, builder->object);
	*function = NULL;
	if (!file || !file->wanted)
		return file;
	*function = tcsi_add_function(
		builder->coverage,
		&(struct covered_function){ .file = file,
					    .name = own->name,
					    .symbol = own->name,
					    .address = own->start,
					    .uncounted = is_uncounted(builder, isa) });
	return *function;
}

static bool add_without_source(struct builder *builder)
{
	const struct body *body = &builder->body;
	struct covered_function *function;

	if (!begin_without_source(builder, body->code.items[0].isa, &function))
		return false;
	if (!function)
		return true;
	function->count = entries(body);
	function->ran = body->ran;
	for (size_t i = 0; i < body->code.count; i++)
		if (!add_instruction(builder, &body->code.items[i], &function->code, function->file,
				     function))
			return false;
	return true;
}

static bool add_scanned(struct builder *builder)
{
	const struct a64_scan *scan = &builder->scan;
	struct covered_function *function = NULL;

	if (scan->pieces.count && !begin_without_source(builder, TCS_ISA_A64, &function))
		return false;
	if (!function)
		return true;
	function->count = scan->entries;
	function->ran = scan->ran;
	for (size_t i = 0; i < scan->pieces.count; i++) {
		const struct scanned_piece *piece = &scan->pieces.items[i];
		const uint8_t *traits = scan->traits.items + piece->first;
		struct covered_instruction first = {
			.address = function->address + 4 * (uint64_t)piece->first,
			.count = piece->count,
			.taken = piece->taken,
			.object = object_index(builder),
			.isa = TCS_ISA_A64,
			.size = 4,
			.condition = -1,
		};

		if (!tcsi_store_run(builder->coverage, &function->code, &first, traits,
				    piece->end - piece->first))
			return false;
		tcsi_totals_add_run(&function->totals, &first, traits, piece->end - piece->first);
	}
	tcsi_totals_add(&function->file->totals, &function->totals);
	return true;
}

/* `file` and `line` are a place in the function, for when DWARF does not say where it begins. */
static struct covered_function *function_of(struct builder *builder,
					    const struct inline_scope *scope, const char *file,
					    unsigned line)
{
	struct known_scope *known = tcsi_table_get(&builder->scopes, &scope);
	struct covered_function wanted = { .name = builder->body.function->name, .line = line };

	if (!known || known->function)
		return known ? known->function : NULL;
	/* What the compiler makes for a local class has no line, and only its symbol tells it
	 * apart. */
	if (scope &&
	    (scope->line || scope != builder->real || strcmp(scope->name, scope->symbol) != 0))
		wanted.name = scope->name;
	wanted.symbol = scope && is_mangled(scope->symbol) ? scope->symbol : wanted.name;
	if (scope && scope->file && scope->line) {
		file = scope->file;
		wanted.line = wanted.declared = scope->line;
	}
	wanted.file = tcsi_covered_file(builder->coverage, file);
	known->function = wanted.file ? tcsi_covered_function(builder->coverage, &wanted) : NULL;
	return known->function;
}

/* Returns the innermost function that an instruction lies in. NULL when memory runs out. */
static struct covered_function *add_inlined(struct builder *builder,
					    struct body_instruction *instruction,
					    const struct source_row *row,
					    struct covered_function *real)
{
	struct image_inline found =
		tcsi_image_inline_until_trim(builder->object->image, instruction->address);
	struct covered_function *innermost = NULL;
	const char *file = row->file;
	unsigned line = row->line;

	instruction->scope = found.scope;
	for (const struct inline_scope *scope = found.scope; scope; scope = scope->outer) {
		struct covered_function *function = function_of(builder, scope, file, line);

		if (!function)
			return NULL;
		if (!innermost)
			innermost = function;
		if (scope->call_file) {
			file = scope->call_file;
			line = scope->call_line;
		}
	}
	return innermost ? innermost : real;
}

/* Code that belongs to no line is shown with its block, or else at the start of the function. */
static const struct source_row *first_row_of(const struct body *body, uint32_t first, uint32_t end)
{
	for (; first < end; first++)
		if (body->code.items[first].row)
			return body->code.items[first].row;
	return NULL;
}

static bool add_marks(struct builder *builder, const struct body_instruction *instruction)
{
	for (uint32_t i = 0; i < instruction->mark_count; i++) {
		const struct source_row *row =
			&builder->body.rows.items[instruction->first_mark + i];
		struct covered_file *file =
			row->file ? tcsi_covered_file(builder->coverage, row->file) : NULL;

		if (row->file &&
		    (!file || (tcsi_takes_line(builder->coverage, file, row->line) &&
			       !tcsi_covered_line(builder->coverage, file, row->line))))
			return false;
	}
	return true;
}

static bool add_block(struct builder *builder, const struct body_block *block,
		      const struct source_row *row, struct covered_function *real)
{
	const struct source_row *own = first_row_of(&builder->body, block->first, block->end);

	if (own)
		row = own;
	for (uint32_t i = block->first; i < block->end; i++) {
		struct body_instruction *instruction = &builder->body.code.items[i], counted;
		struct covered_function *function;
		struct covered_file *file;
		struct covered_line *line;

		if (instruction->row)
			row = instruction->row;
		file = tcsi_covered_file(builder->coverage, row->file);
		function = add_inlined(builder, instruction, row, real);
		if (!file || !function || !add_marks(builder, instruction))
			return false;
		tcsi_check_row(file, row,
			       instruction->flow.branch == TCS_BRANCH_RETURN && instruction->row);
		if (!tcsi_takes_line(builder->coverage, file, row->line))
			continue;
		counted = *instruction;
		if (line_flags(file, row->line) & LINE_BRANCHES_EXCLUDED) {
			counted.flow.conditional = counted.hides = false;
			counted.case_count = 0;
		}
		line = tcsi_covered_line(builder->coverage, file, row->line);
		if (!line || !add_instruction(builder, &counted, &line->code, file, function))
			return false;
		tcsi_check_owner(line, function);
		if (!line->function && function->file == file && function->line <= row->line)
			line->function = function;
		builder->unit->in_scope = true;
	}
	return true;
}

/* Entering the part that a compiler has moved out of a function is no call of it. */
static bool is_part(const struct tcs_function *function)
{
	return strstr(function->name, ".cold") || strstr(function->name, ".part.") ||
	       strstr(function->name, "+0x");
}

/* The method that a C++ thunk stands for, or NULL. */
static const char *thunk_target(const struct tcs_function *function)
{
	static const char words[] = " thunk to ";
	const char *found = strstr(function->name, words);

	return found ? found + strlen(words) : NULL;
}

static bool add_with_source(struct builder *builder, const struct source_row *row)
{
	const struct body *body = &builder->body;
	const struct inline_scope *scope =
		tcsi_image_inline_until_trim(builder->object->image, body->code.items[0].address)
			.function;
	struct covered_unit *unit =
		tcsi_covered_unit(builder->coverage, builder->object, row->unit);
	struct covered_function none = { 0 }, *real = &none;
	struct thunk thunk = { thunk_target(body->function), entries(body) };

	tcsi_table_clear(&builder->scopes);
	builder->inlined.count = 0;
	builder->real = scope;
	/* Assembler code between functions has lines, but is not one itself. Nor is a thunk. */
	if (!thunk.target && (scope || body->function->origin != TCS_FUNCTION_GUESS))
		real = function_of(builder, scope, row->file, row->line);
	if (!unit || !real ||
	    (thunk.target && thunk.count && !ARRAY_PUSH(&builder->coverage->thunks, thunk)))
		return false;
	builder->unit = unit;
	builder->compilation = tcsi_compilation_of(unit, body);
	builder->calls = (struct own_calls){ entries(body), true };
	if (scope && body->ran &&
	    !tcsi_folding_own_calls(&builder->folding, body->function, scope, &builder->calls))
		return false;
	if (!real->unit && scope && scope->file == unit->name)
		real->unit = unit->die;
	real->ran |= body->ran && builder->calls.proves_lines;
	if (!scope || !is_part(body->function))
		*calls_of(real, scope ? scope->symbol : "") += builder->calls.count;
	for (size_t i = 0; i < body->blocks.count; i++)
		if (!add_block(builder, &body->blocks.items[i], row, real))
			return false;
	if (builder->coverage->flags & TCS_COVERAGE_MCDC_PATHS && unit->in_scope &&
	    !tcsi_add_decisions(builder))
		return false;
	return !body->ran || (tcsi_count_lines(builder) &&
			      (!builder->calls.proves_lines || tcsi_count_inlined(builder)));
}

/*
 * Firmware often has its vectors and constants in .text, and Clang gives those no mapping symbol.
 * Unnamed code would have one of its own.
 */
static bool is_unmarked_data(const struct body *body, const struct code_marks *marks)
{
	const struct body_instruction *last = &body->code.items[body->code.count - 1];
	struct code_mark mark = tcsi_code_mark_at(marks, last->address);

	return marks->list.count && !body->ran && last->isa != TCS_ISA_A64 &&
	       body->function->origin == TCS_FUNCTION_GUESS &&
	       (mark.kind == MARK_NONE || mark.start < body->function->start);
}

static bool add_function(struct builder *builder, const struct code_marks *marks,
			 const struct tcs_function *function)
{
	struct body *body = &builder->body;
	const struct source_row *row;

	if (!tcsi_body_begin(body, builder->object, function))
		return false;
	if (!body->rows.count && tcsi_a64_scan(&builder->scan, builder->object, marks, function))
		return add_scanned(builder);
	if (!tcsi_body_read_code(body, builder->object, marks))
		return false;
	if (!body->code.count)
		return true;
	row = first_row_of(body, 0, (uint32_t)body->code.count);
	if (row)
		return add_with_source(builder, row);
	return is_unmarked_data(body, marks) || add_without_source(builder);
}

static bool add_functions(struct builder *builder, const struct code_marks *marks)
{
	struct tcs_image *image = builder->object->image;
	bool aarch64 = tcsi_object_isa(builder->object, 0) == TCS_ISA_A64;

	for (size_t i = 0; i < image->segments.count; i++) {
		const struct image_segment *segment = &image->segments.items[i];

		for (uint64_t address = segment->address;
		     address - segment->address < segment->size;) {
			const struct tcs_function *function =
				tcsi_image_function(image, address, aarch64);

			if (!function || !add_function(builder, marks, function))
				return false;
			address = function->end;
			tcsi_image_trim_rows(image);
			tcsi_image_trim_inlines(image);
		}
	}
	return true;
}

struct tcs_error *tcsi_coverage_add_object(struct tcs_coverage *coverage, struct binary *object)
{
	const struct elf_file *file = object->image->code;
	struct builder builder = { .coverage = coverage,
				   .object = object,
				   .plt = file ? tcsi_elf_section(file, ".plt") : NULL,
				   .scopes = TABLE_OF(struct known_scope, const void *),
				   .sources = tcsi_source_text_new(NULL),
				   .flows = TABLE_OF(struct known_flow, struct line_key) };
	bool mcdc = coverage->flags & TCS_COVERAGE_MCDC_PATHS;
	struct tcs_error *error = tcsi_disassembler_new(&builder.disassembler);
	struct code_marks marks = { 0 };

	if (!error && (!builder.sources || (mcdc && !tcsi_gather_paths(&builder))))
		error = tcsi_error_memory();
	if (!error && (!tcsi_code_marks_read(object->image, &marks) ||
		       !tcsi_folding_begin(&builder.folding, object, &builder.body, &marks) ||
		       !add_functions(&builder, &marks)))
		error = tcsi_error_memory();
	if (!error)
		tcsi_count_implied(&builder);
	tcsi_flows_clear(&builder.flows);
	object->estimated = !marks.list.count;
	free(marks.list.items);
	tcsi_disassembler_free(builder.disassembler);
	tcsi_folding_clear(&builder.folding);
	tcsi_a64_scan_clear(&builder.scan);
	tcsi_body_clear(&builder.body);
	tcsi_table_clear(&builder.scopes);
	free(builder.clues.items);
	free(builder.inlined.items);
	free(builder.set.items);
	free(builder.paths.items);
	if (builder.sources && mcdc)
		tcsi_source_text_note(builder.sources, tcsi_pass_notes(coverage->decoder));
	else if (builder.unread_source)
		tcsi_note(tcsi_pass_notes(coverage->decoder),
			  "without sources such as %s, optimised code that several lines share may "
			  "count for the wrong one; give --source-map OLD=NEW",
			  builder.unread_source);
	tcsi_source_text_free(builder.sources);
	return error;
}
