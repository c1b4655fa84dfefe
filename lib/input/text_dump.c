// SPDX-License-Identifier: BSD-3-Clause
#include "input/text_dump.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "input/text_line.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text_reader.h"
#include "util/text_sample.h"

#define BLOCK_SIZE 65536
/* A few lines with `*` could otherwise fill the disk. */
#define MOST_REPEATED (UINT64_C(256) << 20)
/* Other text may have a few numbers, such as a version or a hash. */
#define FEWEST_DUMPED 64

enum stepping {
	STEPPING_UNKNOWN,
	STEPPING_MEMORY,
	STEPPING_REGISTER, /* one address, read again and again */
};

/* The first pass checks the lines and settles the byte order; the second writes. */
struct pass {
	struct text_reader *reader;
	const char *unread;
	size_t unread_size;
	uint64_t number;
	bool from_od; /* so its addresses need not be hex */
	uint64_t first_data; /* these five are line numbers, or 0 */
	uint64_t stray, repeat, not_swapped, not_as_written;
	bool has_column, ended;
	enum stepping stepping;
	size_t width;
	uint64_t repeated;
	uint64_t accepted; /* bytes of data in the lines so far */
	struct text_line last;
};

struct converter {
	const struct blob *text;
	struct blob *result; /* NULL in the first pass */
	struct tcs_error *error;
	bool swap;
	int od_radix;
	struct pass pass;
	struct text_line line;
	size_t pending;
	char characters[LONGEST_TEXT_LINE];
	uint8_t output[BLOCK_SIZE];
};

static void refuse(struct converter *converter, uint64_t line, const char *why)
{
	if (!converter->error)
		converter->error = tcsi_error(TCS_ERROR_FORMAT, "%s: line %" PRIu64 " %s",
					      converter->text->name, line, why);
}

static int next_byte(struct converter *converter)
{
	struct pass *pass = &converter->pass;

	if (!pass->unread_size)
		converter->error =
			tcsi_text_reader_next(pass->reader, &pass->unread, &pass->unread_size);
	if (!pass->unread_size)
		return -1;
	pass->unread_size--;
	return (uint8_t)*pass->unread++;
}

/* Passes over the sequences, such as ESC [ 3 1 m, that give a terminal's log its colours. */
static int next_shown(struct converter *converter)
{
	int byte = next_byte(converter);

	while (byte == '\033' && (byte = next_byte(converter)) == '[') {
		do
			byte = next_byte(converter);
		while (byte >= ' ' && byte < '@');
		if (byte >= '@')
			byte = next_byte(converter);
	}
	return byte;
}

/* A serial line adds NULs and noise, and files that were joined have more byte order marks. */
static bool read_line(struct converter *converter)
{
	char *text = converter->characters;
	size_t length = 0;
	int byte;

	converter->pass.number++;
	while ((byte = next_shown(converter)) >= 0 && byte != '\n') {
		if (!byte || (!length && byte >= 0x80))
			continue;
		if (length == LONGEST_TEXT_LINE - 1) {
			refuse(converter, converter->pass.number,
			       "is too long for a hex dump; give the binary contents of the "
			       "buffer");
			return false;
		}
		if (length && text[length - 1] == NO_BREAK_SPACE[0] &&
		    (char)byte == NO_BREAK_SPACE[1])
			text[length - 1] = ' ';
		else
			text[length++] = (char)byte;
	}
	while (length && strchr(" \t", text[length - 1]))
		length--;
	text[length] = '\0';
	return !converter->error && (byte >= 0 || length);
}

static void flush(struct converter *converter)
{
	if (!converter->error)
		converter->error =
			tcsi_blob_append(converter->result, converter->output, converter->pending);
	converter->pending = 0;
}

static void emit(struct converter *converter, const struct text_line *line)
{
	if (!converter->result)
		return;
	if (BLOCK_SIZE - converter->pending < line->size)
		flush(converter);
	memcpy(converter->output + converter->pending, line->bytes, line->size);
	converter->pending += line->size;
}

static void repeat_up_to(struct converter *converter, uint64_t address)
{
	struct pass *pass = &converter->pass;
	uint64_t distance = address - pass->last.address;

	if (address <= pass->last.address || distance % pass->last.size)
		refuse(converter, pass->number, "has an address that the * before it cannot reach");
	else if (distance > MOST_REPEATED - pass->repeated)
		refuse(converter, pass->repeat,
		       "makes more than 256 MiB of repeats; give the binary contents of the "
		       "buffer");
	pass->repeated += distance;
	for (uint64_t i = 1; !converter->error && i < distance / pass->last.size; i++)
		emit(converter, &pass->last);
	pass->repeat = 0;
}

static void check_address(struct converter *converter, uint64_t address)
{
	struct pass *pass = &converter->pass;
	const struct text_line *last = &pass->last;
	enum stepping stepping = STEPPING_UNKNOWN;

	if (pass->repeat) {
		repeat_up_to(converter, address);
		return;
	}
	if (address == last->address + last->size)
		stepping = STEPPING_MEMORY;
	else if (address == last->address && last->size == sizeof(uint32_t))
		stepping = STEPPING_REGISTER;
	if (!stepping || (pass->stepping && stepping != pass->stepping))
		refuse(converter, pass->number,
		       "has an address that does not follow from the line before, so lines are "
		       "missing or repeated; save the dump again");
	pass->stepping = stepping;
}

static uint64_t address_value(const struct converter *converter, const char *digits)
{
	return strtoull(digits, NULL, converter->pass.from_od ? converter->od_radix : 16);
}

/* od and hexdump end with the address after the last byte. */
static bool take_final_address(struct converter *converter)
{
	const char *text = converter->characters;
	struct pass *pass = &converter->pass;
	size_t length = strlen(text);

	if (!pass->last.has_address || pass->ended || length < 6 || length > 16 ||
	    strspn(text, "0123456789abcdef") != length)
		return false;
	check_address(converter, address_value(converter, text));
	pass->ended = true;
	return true;
}

static void check_sequence(struct converter *converter, const struct text_line *line)
{
	struct pass *pass = &converter->pass;
	bool may_be_short = line->column || pass->width > sizeof(uint64_t);

	if (pass->ended || line->has_address != pass->last.has_address ||
	    line->width > pass->width ||
	    (!may_be_short && (line->width < pass->width || line->size % pass->width)))
		refuse(converter, pass->number,
		       "is not in the form of the lines before it; leave one whole dump in the "
		       "file");
	else if (line->has_address)
		check_address(converter, line->address);
	if (pass->stray && pass->stepping != STEPPING_MEMORY)
		refuse(converter, pass->stray,
		       "is not hex data, and may stand for trace that is missing; remove it if "
		       "not");
	pass->stray = 0;
	pass->ended = line->size % pass->width != 0;
}

static void consult_column(struct converter *converter, struct text_line *line)
{
	struct pass *pass = &converter->pass;

	pass->has_column = true;
	if (!tcsi_text_line_matches_column(line))
		pass->not_as_written = pass->number;
	tcsi_text_line_swap(line);
	if (!tcsi_text_line_matches_column(line))
		pass->not_swapped = pass->number;
	if (pass->not_as_written && pass->not_swapped)
		refuse(converter, pass->number,
		       "has hex digits that disagree with its characters; save the dump again");
}

static void take_data(struct converter *converter, struct text_line *line)
{
	struct pass *pass = &converter->pass;

	if (!pass->first_data)
		pass->from_od = line->bare_digits == OD_DIGITS;
	if (line->has_address)
		line->address = address_value(converter, line->address_digits);
	if (pass->first_data) {
		check_sequence(converter, line);
	} else {
		pass->first_data = pass->number;
		pass->width = line->width;
		pass->stray = 0;
		pass->ended = line->size % line->width != 0;
	}
	if (!converter->result && line->column)
		consult_column(converter, line);
	else if (converter->swap)
		tcsi_text_line_swap(line);
	pass->accepted += converter->error ? 0 : line->size;
	emit(converter, line);
	memcpy(&pass->last, line, offsetof(struct text_line, bytes) + line->size);
}

static void read_lines(struct converter *converter)
{
	struct byte_source source = tcsi_blob_source(converter->text);
	struct pass *pass = &converter->pass;
	struct text_line *line = &converter->line;

	memset(pass, 0, sizeof(*pass));
	converter->error = tcsi_text_reader_new(&source, &pass->reader);
	while (!converter->error && read_line(converter)) {
		if (take_final_address(converter))
			continue;
		tcsi_text_line_parse(converter->characters, pass->last.bare_digits != 0, line);
		if (line->kind == LINE_DATA)
			take_data(converter, line);
		else if (line->kind == LINE_BROKEN)
			refuse(converter, pass->number,
			       "is not whole hex words of one size; correct it, or save the dump "
			       "again");
		else if (line->kind == LINE_OCTAL)
			refuse(converter, pass->number,
			       "shows its data in octal; dump it with od -tx1");
		else if (line->kind == LINE_REPEAT && pass->first_data)
			pass->repeat = pass->number;
		else if (line->kind == LINE_OTHER && !pass->stray)
			pass->stray = pass->number;
	}
	tcsi_text_reader_free(pass->reader);
	if (pass->repeat)
		refuse(converter, pass->repeat,
		       "is a * with no address after it, so the number of repeats is unknown; dump "
		       "every line (od -v)");
}

/*
 * Nothing marks the radix of od's addresses, but only one makes them follow from the data. If none
 * does, the fault is where the one that lasted longest failed.
 */
static void check_lines(struct converter *converter)
{
	static const int radixes[] = { 8, 10, 16 };
	struct tcs_error *latest = NULL;
	uint64_t reached = 0;

	for (size_t i = 0; i < COUNT_OF(radixes); i++) {
		converter->od_radix = radixes[i];
		read_lines(converter);
		if (!converter->error || !converter->pass.from_od) {
			tcs_error_free(latest);
			return;
		}
		latest = converter->pass.number > reached
				 ? tcsi_first_error(converter->error, latest)
				 : tcsi_first_error(latest, converter->error);
		reached = MAX(reached, converter->pass.number);
	}
	converter->error = latest;
}

/* Debuggers show words as numbers, and trace memory is little-endian. xxd can show either. */
static void choose_order(struct converter *converter)
{
	const struct pass *pass = &converter->pass;

	if (pass->width == 1 || (pass->width > sizeof(uint64_t) && !pass->has_column))
		converter->swap = false;
	else if (pass->has_column && (pass->not_as_written || pass->not_swapped))
		converter->swap = pass->not_as_written != 0;
	else if (!pass->has_column && (pass->width == 4 || pass->width == 8 ||
				       (pass->width == 2 && pass->last.prefixed)))
		converter->swap = true;
	else
		refuse(converter, pass->first_data,
		       "begins groups whose byte order is ambiguous; dump 32-bit words or single "
		       "bytes");
}

bool tcsi_text_is_no_dump(const struct blob *text)
{
	struct converter *converter = calloc(1, sizeof(*converter));
	bool result;

	if (!converter)
		return false;
	converter->text = text;
	converter->od_radix = 16;
	read_lines(converter);
	/* Addresses in another radix fail at once. */
	result = converter->pass.accepted < FEWEST_DUMPED && !converter->pass.from_od;
	tcs_error_free(converter->error);
	free(converter);
	return result;
}

struct tcs_error *tcsi_text_dump_read(const struct blob *text, struct blob **bytes,
				      const char **form)
{
	struct converter *converter = calloc(1, sizeof(*converter));
	struct tcs_error *error;

	if (!converter)
		return tcsi_error_memory();
	converter->text = text;
	check_lines(converter);
	if (!converter->error && !converter->pass.first_data)
		converter->error = tcsi_error(TCS_ERROR_FORMAT,
					      "%s: the file is text, and no hex dump; give the "
					      "contents of the trace buffer",
					      text->name);
	choose_order(converter);
	if (!converter->error)
		converter->error = tcsi_blob_temporary(text->name, &converter->result);
	if (!converter->error)
		read_lines(converter);
	flush(converter);
	error = converter->error;
	if (error)
		tcsi_blob_free(converter->result);
	else
		*bytes = converter->result;
	*form = converter->swap ? "a text dump of little-endian words" : "a text dump of bytes";
	free(converter);
	return error;
}
