// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>

#include "analysis/disassembly.h"
#include "export/formats.h"
#include "flow/context.h"
#include "image/kernel/patched.h"
#include "image/source/text.h"
#include "pass/pass.h"
#include "protocol/names.h"
#include "util/bytes.h"

#define SYMBOL_COLUMN 28
/* Ranges overlap, so keeping the text of long ones could take the square of their length. */
#define LONGEST_KEPT 64

struct line_key {
	const struct space *space;
	uint64_t address;
	uint64_t isa;
};

/* Disassembly is slow and the same code runs again and again, so each line is made once. */
struct line {
	struct line_key key;
	size_t start; /* in `texts` */
	size_t length;
	unsigned size; /* of the instruction */
	unsigned number;
	const char *file;
	const struct tcs_image *image;
	size_t next; /* the index of the line after it, plus one; or 0 */
	/* All the lines of the first range that began here, in `range_texts`. */
	size_t range_start, range_length;
	uint32_t range_count;
};

struct listing {
	struct event_writer *writer;
	struct disassembler *disassembler;
	struct source_text *sources; /* NULL without source lines */
	struct table lines;
	struct writer texts, range_texts;
	const char *file; /* the source line shown last */
	unsigned number;
	uint8_t aarch32_isa; /* of the last range that was not A64; 0 before one */
};

static void put_instruction(struct writer *out, const struct space *space,
			    const struct instruction_text *text)
{
	const struct tcs_mapping *target =
		text->has_target ? tcsi_space_find(space, text->target) : NULL;

	tcsi_put_name(out, text->text);
	if (target) {
		put(out, " <");
		tcsi_put_symbol(out, target, text->target);
		put(out, ">");
	}
}

static void put_json(struct writer *out, const struct line *line, const struct tcs_mapping *mapping,
		     const struct instruction_text *text)
{
	tcsi_json_address(out, "address", line->key.address);
	tcsi_json_begin_string(out, "text");
	put_instruction(out, line->key.space, text);
	tcsi_json_end_string(out);
	tcsi_json_begin_string(out, "symbol");
	tcsi_put_symbol(out, mapping, line->key.address);
	tcsi_json_end_string(out);
	tcsi_json_string(out, "object", tcs_image_name(mapping->image));
	if (line->file) {
		tcsi_json_string(out, "file", line->file);
		tcsi_json_number(out, "line", line->number);
	}
}

static void put_text(struct writer *out, const struct line *line, const struct tcs_mapping *mapping,
		     const struct instruction_text *text)
{
	size_t start;

	tcsi_put_hex(out, line->key.address);
	put(out, "  ");
	start = out->text.count;
	tcsi_put_symbol(out, mapping, line->key.address);
	tcsi_put_spaces(out, 2 + SYMBOL_COLUMN - MIN(out->text.count - start, SYMBOL_COLUMN));
	put_instruction(out, line->key.space, text);
}

/* The kernel may have written another word here that makes no difference to the trace. */
static void put_doubt(struct listing *listing, const struct line_key *key)
{
	struct writer *out = &listing->texts;
	struct instruction_text text;
	uint8_t bytes[4];
	uint32_t other;
	enum word_doubt doubt = tcsi_patched_word(key->space, key->address, &other);

	if (doubt == WORD_COMPUTED && out->json)
		tcsi_json_bool(out, "computed", true);
	else if (doubt == WORD_COMPUTED)
		put(out, "  [computed at boot]");
	if (doubt != WORD_OF_TWO)
		return;
	store32(bytes, other);
	tcsi_disassemble(listing->disassembler, TCS_ISA_A64, bytes, sizeof(bytes), key->address, -1,
			 &text);
	if (out->json) {
		tcsi_json_begin_string(out, "or");
		put_instruction(out, key->space, &text);
		tcsi_json_end_string(out);
	} else {
		put(out, "  [or: ");
		put_instruction(out, key->space, &text);
		put(out, "]");
	}
}

static void make_line(struct listing *listing, const struct tcs_range *range, struct line *line)
{
	const struct space *space = line->key.space;
	uint64_t address = line->key.address;
	const struct tcs_mapping *mapping = tcsi_space_find(space, address);
	struct instruction_text text;

	line->size = tcsi_disassemble_in_range(listing->disassembler, space, range, address, &text);
	if (!line->size || !mapping)
		return;
	line->image = mapping->image;
	if (listing->sources)
		tcs_mapping_line(mapping, address, &line->file, &line->number);
	line->start = listing->texts.text.count;
	if (listing->texts.json)
		put_json(&listing->texts, line, mapping, &text);
	else
		put_text(&listing->texts, line, mapping, &text);
	put_doubt(listing, &line->key);

	line->length = listing->texts.text.count - line->start;
}

static void show_source(struct listing *listing, const struct line *line)
{
	struct writer *out = &listing->writer->out;
	const char *text;

	if (line->file == listing->file && line->number == listing->number)
		return;
	listing->file = line->file;
	listing->number = line->number;
	if (!line->file)
		return;
	put(out, "# ");
	tcsi_put_name(out, line->file);
	put(out, ":");
	tcsi_put_decimal(out, line->number);
	text = tcsi_source_text_line(listing->sources, line->image, line->file, line->number);
	if (text) {
		put(out, "  ");
		tcsi_put_name(out, text + strspn(text, " \t"));
	}
	put(out, "\n");
}

/* `number` is the index of the line before, plus one, or 0; it moves on to this line. */
static struct line *find_line(struct listing *listing, const struct line_key *key, size_t *number)
{
	struct line *lines = (void *)listing->lines.entries, *line;
	size_t before = *number;

	if (before && lines[before - 1].next) {
		*number = lines[before - 1].next;
		return &lines[*number - 1];
	}
	line = table_get_sized(&listing->lines, key, sizeof(*key));
	if (!line)
		return NULL;
	lines = (void *)listing->lines.entries;
	*number = (size_t)(line - lines) + 1;
	if (before)
		lines[before - 1].next = *number;
	return line;
}

/* For a range whose lines have all been made. */
static void keep_range(struct listing *listing, struct line *first, uint32_t count)
{
	struct writer *out = &listing->range_texts;
	const struct line *line = first;

	first->range_start = out->text.count;
	for (uint32_t i = 0; i < count; i++) {
		line = i ? table_entry(&listing->lines, line->next - 1) : line;
		put_bytes(out, listing->texts.text.items + line->start, line->length);
		put(out, "\n");
	}
	first->range_length = out->text.count - first->range_start;
	first->range_count = out->failure ? 0 : count;
}

static void write_range(struct listing *listing, const struct tcs_event *event)
{
	const struct tcs_range *range = &event->range;
	struct writer *out = &listing->writer->out;
	bool is_plain = !out->json && !listing->sources && !(range->flags & TCS_RANGE_SUSPECT);
	size_t number = 0, first = 0;
	struct line_key key;
	struct line *line;

	memset(&key, 0, sizeof(key));
	key.space = context_of(event->context)->space;
	key.address = range->start;
	key.isa = range->isa;
	for (uint32_t i = 0; i < range->count; i++) {
		line = find_line(listing, &key, &number);
		first = i ? first : number;
		if (line && !line->size)
			make_line(listing, range, line);
		if (!line || listing->texts.failure) {
			out->failure = ENOMEM;
			return;
		}
		if (!line->length)
			return;
		if (out->json || !i)
			tcsi_begin_line(listing->writer, "insn", event->context);
		if (!i && is_plain && line->range_count == range->count) {
			put_bytes(out, listing->range_texts.text.items + line->range_start,
				  line->range_length);
			return;
		}
		if (!out->json && listing->sources)
			show_source(listing, line);
		put_bytes(out, listing->texts.text.items + line->start, line->length);
		if (range->flags & TCS_RANGE_SUSPECT)
			tcsi_put_suspect(out);
		end_line(out);
		key.address += line->size;
	}
	line = is_plain && first ? table_entry(&listing->lines, first - 1) : NULL;
	if (line && !line->range_count && range->count <= LONGEST_KEPT)
		keep_range(listing, line, range->count);
}

/* It did not run, so it is no line of its own. */
static void put_faulted(struct listing *listing, const struct tcs_event *event)
{
	uint64_t address = event->exception.return_address;
	const struct space *space = context_of(event->context)->space;
	struct tcs_range range = { address, .isa = event->context->aarch64 ? TCS_ISA_A64
									   : listing->aarch32_isa };
	struct writer *out = &listing->writer->out;
	struct instruction_text text;

	if (out->json || !address ||
	    tcsi_exception_class(event->exception.name) != EXCEPTION_IS_FAULT ||
	    !tcsi_disassemble_in_range(listing->disassembler, space, &range, address, &text))
		return;
	put(out, "-- faulted: ");
	tcsi_put_place(out, PLACE_KEYS("address"), event->context, address);
	put(out, "  ");
	put_instruction(out, space, &text);
	put(out, "\n");
}

static void take_event(void *data, const struct tcs_event *event)
{
	struct listing *listing = data;

	if (event->context->source != listing->writer->source)
		listing->file = NULL;
	if (event->type == TCS_EVENT_RANGE)
		write_range(listing, event);
	else
		tcsi_write_event(listing->writer, event);
	if (event->type == TCS_EVENT_RANGE && event->range.isa != TCS_ISA_A64)
		listing->aarch32_isa = event->range.isa;
	if (event->type == TCS_EVENT_EXCEPTION && (event->context->aarch64 || listing->aarch32_isa))
		put_faulted(listing, event);
}

struct tcs_error *tcsi_write_listing(const struct request *request)
{
	struct event_writer *writer = request->writer;
	bool source = request->output.flags & TCS_WRITE_SOURCE;
	struct listing listing = {
		.writer = writer,
		.sources =
			source ? tcsi_source_text_new(tcsi_pass_capture(request->decoder)->finder)
			       : NULL,
		.lines = TABLE_OF(struct line, struct line_key),
		.texts = writer->out.json
				 ? JSON_MEMBERS
				 : (struct writer){ .short_names = writer->out.short_names },
	};
	struct tcs_error *error = source && !listing.sources
					  ? tcsi_error_memory()
					  : tcsi_disassembler_new(&listing.disassembler);

	if (!error)
		error = tcsi_for_each_event(request, take_event, &listing);
	if (!error && source)
		tcsi_source_text_note(listing.sources, tcsi_pass_notes(request->decoder));
	tcsi_disassembler_free(listing.disassembler);
	tcsi_source_text_free(listing.sources);
	tcsi_table_clear(&listing.lines);
	return tcsi_writer_close(&listing.texts, tcsi_writer_close(&listing.range_texts, error));
}
