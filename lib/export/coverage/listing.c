// SPDX-License-Identifier: BSD-3-Clause
/* Source files in the manner of gcov, with each line's instructions below it. */
#include <errno.h>
#include <inttypes.h>

#include "export/coverage/formats.h"
#include "image/image_private.h"
#include "image/kernel/patched.h"
#include "image/source/text.h"
#include "input/capture.h"

#define MISSED "#####"
#define UNPROVEN "?????"

struct listing {
	struct writer *out;
	const struct tcs_coverage *coverage;
	struct disassembler *disassembler;
	struct source_text *sources;
	bool several_objects;
};

void tcsi_put_covered_text(struct writer *out, const struct tcs_coverage *coverage,
			   struct disassembler *disassembler,
			   const struct covered_instruction *instruction)
{
	const struct binary *object = &coverage->objects.list.items[instruction->object];
	struct tcs_image *image = object->image;
	const struct image_segment *segment = tcsi_image_segment_at(image, instruction->address);
	const struct tcs_function *target = NULL;
	struct instruction_text text;

	tcsi_disassemble(disassembler, instruction->isa,
			 tcsi_patched_bytes(object->text, segment) +
				 (instruction->address - segment->address),
			 instruction->size, instruction->address, instruction->condition, &text);
	tcsi_put_name(out, text.text);
	if (text.has_target)
		target = tcsi_image_function(image, text.target, instruction->isa == TCS_ISA_A64);
	if (!target || target->origin != TCS_FUNCTION_SYMBOL || target->start != text.target)
		return;
	put(out, " <");
	tcsi_put_function_name(out, target->name);
	put(out, ">");
}

static void put_count(struct writer *out, uint64_t count, const char *otherwise)
{
	if (count)
		tcsi_put_format(out, "%12" PRIu64, count);
	else
		tcsi_put_format(out, "%12s", otherwise);
}

static void put_outcome(struct writer *out, const char *name, uint64_t count)
{
	put(out, name);
	if (count)
		tcsi_put_decimal(out, count);
	else
		put(out, MISSED);
}

static void put_code(const struct listing *listing, struct chain code)
{
	const struct binary *objects = listing->coverage->objects.list.items;
	struct writer *out = listing->out;

	for (struct covered_instruction instruction = first_instruction(listing->coverage, code);
	     instruction.number; instruction = next_instruction(listing->coverage, &instruction)) {
		put_count(out, instruction.count, MISSED);
		put(out, "        |     ");
		if (listing->several_objects) {
			tcsi_put_name(out, tcs_image_name(objects[instruction.object].image));
			put(out, " ");
		}
		tcsi_put_hex(out, instruction.address);
		put(out, "  ");
		tcsi_put_covered_text(out, listing->coverage, listing->disassembler, &instruction);
		if (instruction.is_branch && instruction.count) {
			put_outcome(out, "  [taken ", instruction.taken);
			put_outcome(out, ", not taken ", instruction.count - instruction.taken);
			put(out, "]");
		}
		put(out, instruction.hides ? "  [hidden condition]\n" : "\n");
		for (const struct covered_case *one = first_case(listing->coverage, &instruction);
		     one; one = next_case(one)) {
			put_count(out, one->count, MISSED);
			put(out, "        |         case at ");
			tcsi_put_hex(out, one->target);
			put(out, "\n");
		}
	}
}

/* `line` is NULL for one without code, and `text` if the source is not there. */
static void put_line(const struct listing *listing, unsigned number, const char *text,
		     const struct covered_line *line)
{
	struct writer *out = listing->out;

	if (line)
		put_count(out, line->count, line_is_unproven(line) ? UNPROVEN : MISSED);
	else
		put_count(out, 0, "-");
	tcsi_put_format(out, ":%7u: ", number);
	tcsi_put_name(out, text ? text : "");
	put(out, line && line_is_unproven(line) ? "  [unproven]\n" : "\n");
	if (line)
		put_code(listing, line->code);
}

static void put_function(struct writer *out, const struct covered_function *function)
{
	put(out, function->uncounted ? "code at " : "function ");
	tcsi_put_function_name(out, function->name);
	if (function->uncounted)
		put(out, "\n");
	else if (function->count)
		tcsi_put_format(out, " called %" PRIu64 "\n", function->count);
	else
		put(out, " never called\n");
}

/* One of the binaries that have code of the file. */
static const struct tcs_image *built_from(const struct tcs_coverage *coverage,
					  const struct covered_file *file)
{
	for (size_t i = 0; i < file->line_count; i++) {
		struct covered_instruction code = first_instruction(coverage, file->lines[i].code);

		if (code.number)
			return coverage->objects.list.items[code.object].image;
	}
	return NULL;
}

static void put_source(const struct listing *listing, const struct covered_file *file)
{
	const struct tcs_image *image = built_from(listing->coverage, file);
	size_t next_line = 0, next_function = 0, next_decision = 0;

	for (unsigned number = 1; number; number++) {
		const char *text =
			tcsi_source_text_line(listing->sources, image, file->path, number);
		const struct covered_line *line =
			next_line < file->line_count ? &file->lines[next_line] : NULL;

		if (!text && !line)
			break;
		if (!text)
			number = (unsigned)line->key.number;
		while (next_function < file->function_count &&
		       file->functions[next_function]->line <= number)
			put_function(listing->out, file->functions[next_function++]);
		if (line && line->key.number != number)
			line = NULL;
		if (!listing->coverage->only_changed || line_flags(file, number) & LINE_CHANGED)
			put_line(listing, number, text, line);
		while (next_decision < file->decision_count &&
		       file->decisions[next_decision].line <= number)
			tcsi_put_decision(listing->out, listing->coverage,
					  &file->decisions[next_decision++]);
		next_line += line != NULL;
	}
}

void tcsi_put_coverage_listing(struct writer *out, const struct tcs_coverage *coverage,
			       struct disassembler *disassembler)
{
	struct listing listing = { out, coverage, disassembler,
				   tcsi_source_text_new(coverage->capture->finder), false };
	size_t objects = 0;

	if (!listing.sources) {
		out->failure = ENOMEM;
		return;
	}
	for (size_t i = 0; i < coverage->objects.list.count; i++)
		objects += coverage->objects.list.items[i].in_scope;
	listing.several_objects = objects > 1;
	tcsi_put_coverage_preamble(out, coverage);
	for (size_t i = 0; i < coverage->reported.count && !out->failure; i++) {
		const struct covered_file *file = coverage->reported.items[i];

		put(out, "\n== ");
		tcsi_put_name(out, file->path ? file->path : tcs_image_name(file->object->image));
		put(out, file->path ? ": " : " (without source): ");
		tcsi_put_coverage_totals(out, &file->totals);
		put(out, "\n");
		if (file->path)
			put_source(&listing, file);
		for (size_t j = 0; !file->path && j < file->function_count; j++) {
			put_function(out, file->functions[j]);
			put_code(&listing, file->functions[j]->code);
		}
	}
	put(out, "\nTotal: ");
	tcsi_put_coverage_totals(out, &coverage->totals);
	put(out, "\n");
	if (coverage->notes->notes)
		tcsi_source_text_note(listing.sources, coverage->notes->notes);
	tcsi_source_text_free(listing.sources);
}
