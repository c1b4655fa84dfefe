// SPDX-License-Identifier: BSD-3-Clause
#include "image/hex_records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/image_private.h"
#include "util/text.h"
#include "util/text_reader.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define SPACE " \t"
/* Up to 255 bytes of data, and in Intel HEX a count, an address, a type and a checksum. */
#define LONGEST_RECORD 260
#define SHORTEST_RECORD_DIGITS 8
#define LARGEST_FILE (UINT32_C(1) << 30)

enum intel_type {
	INTEL_DATA,
	INTEL_END,
	INTEL_SEGMENT,
	INTEL_SEGMENT_ENTRY,
	INTEL_LINEAR,
	INTEL_LINEAR_ENTRY,
};

/* The data of one record. */
struct piece {
	uint64_t address;
	size_t offset; /* in the parser's data */
	size_t size;
	size_t line;
};

struct parser {
	const char *path;
	size_t line;
	uint64_t base; /* which Intel HEX adds to its 16-bit addresses */
	bool needs_end;
	uint8_t record[LONGEST_RECORD];
	size_t size;
	uint8_t sum;
	ARRAY(uint8_t) data;
	ARRAY(struct piece) pieces;
};

/* Some tools write comments. */
static bool is_remark(const char *line)
{
	return !*line || strchr("\n;#/", *line);
}

bool tcsi_has_hex_records(const struct text_sample *sample)
{
	const char *line = sample->text + strspn(sample->text, SPACE);

	while (*line && is_remark(line)) {
		line += strcspn(line, "\n");
		line += strspn(line, SPACE "\n");
	}
	return sample->is_text && (*line == ':' || *line == 'S') &&
	       strspn(line + 1, HEX_DIGITS) >= SHORTEST_RECORD_DIGITS;
}

static struct tcs_error *bad_line(const struct parser *parser, const char *why)
{
	return tcsi_error(TCS_ERROR_FORMAT, "%s: line %zu %s; copy or build the file again",
			  parser->path, parser->line, why);
}

static bool read_digits(struct parser *parser, const char *digits)
{
	size_t length = strspn(digits, HEX_DIGITS);

	if (!length || length % 2 || length / 2 > LONGEST_RECORD ||
	    digits[length + strspn(digits + length, SPACE)])
		return false;
	parser->sum = 0;
	for (parser->size = 0; parser->size < length / 2; digits += 2) {
		uint8_t byte = (uint8_t)(hex_value(digits[0]) << 4 | hex_value(digits[1]));

		parser->record[parser->size++] = byte;
		parser->sum += byte;
	}
	return true;
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

/* The data runs from `first` in the record up to its checksum. */
static struct tcs_error *add_data(struct parser *parser, uint64_t address, size_t first)
{
	struct piece piece = { address, parser->data.count, parser->size - 1 - first,
			       parser->line };

	if (!piece.size)
		return NULL;
	if (!ARRAY_RESERVE(&parser->data, piece.size) || !ARRAY_PUSH(&parser->pieces, piece))
		return tcsi_error_memory();
	memcpy(parser->data.items + piece.offset, parser->record + first, piece.size);
	parser->data.count += piece.size;
	return NULL;
}

static struct tcs_error *read_intel(struct parser *parser, const char *line)
{
	const uint8_t *record = parser->record;

	if (!read_digits(parser, line + 1) || parser->size != record[0] + 5U)
		return bad_line(parser, "is not a whole Intel HEX record");
	if (parser->sum)
		return bad_line(parser, "has a wrong checksum");
	parser->needs_end = record[3] != INTEL_END;
	if (record[3] == INTEL_DATA)
		return add_data(parser, parser->base + big_endian(record + 1, 2), 4);
	if ((record[3] == INTEL_SEGMENT || record[3] == INTEL_LINEAR) && record[0] == 2)
		parser->base = big_endian(record + 4, 2) << (record[3] == INTEL_LINEAR ? 16 : 4);
	else if (record[3] == INTEL_END)
		parser->base = 0; /* Another file may be joined to this one. */
	else if (record[3] != INTEL_SEGMENT_ENTRY && record[3] != INTEL_LINEAR_ENTRY)
		return bad_line(parser, "is of no known Intel HEX type");
	return NULL;
}

/* Only S1, S2 and S3 hold data. Many tools write no last record, so none is asked for. */
static struct tcs_error *read_motorola(struct parser *parser, const char *line)
{
	size_t address_size = line[1] >= '1' && line[1] <= '3' ? (size_t)(line[1] - '0') + 1 : 0;

	if (line[1] < '0' || line[1] > '9' || !read_digits(parser, line + 2) ||
	    parser->size != parser->record[0] + 1U || parser->size < address_size + 2)
		return bad_line(parser, "is not a whole S-record");
	if (parser->sum != UINT8_MAX)
		return bad_line(parser, "has a wrong checksum");
	return address_size ? add_data(parser, big_endian(parser->record + 1, address_size),
				       1 + address_size)
			    : NULL;
}

static struct tcs_error *read_lines(struct parser *parser, char *text, size_t size)
{
	struct tcs_error *error = NULL;

	for (char *rest = text, *line; !error && (line = strsep(&rest, "\n"));) {
		parser->line++;
		line += strspn(line, SPACE);
		if (!rest && line + strlen(line) != text + size)
			error = bad_line(parser, "is not text");
		else if (*line == ':')
			error = read_intel(parser, line);
		else if (*line == 'S')
			error = read_motorola(parser, line);
		else if (!is_remark(line))
			error = bad_line(parser, "is neither Intel HEX nor an S-record");
	}
	if (!error && parser->needs_end)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: it has no end-of-file record, so it is cut short; copy or "
				  "build the file again",
				  parser->path);
	return error;
}

/* Records come in any order, and may repeat bytes. Those that touch make one segment. */
static struct tcs_error *join_pieces(struct parser *parser, struct tcs_image *image)
{
	struct image_segment *last = NULL;
	size_t filled = 0;

	SORT_BY_ADDRESS(&parser->pieces);
	for (size_t i = 0; i < parser->pieces.count; i++) {
		const struct piece *piece = &parser->pieces.items[i];
		const uint8_t *data = parser->data.items + piece->offset;
		size_t known;

		if (!last || piece->address > last->address + last->size) {
			if (!ARRAY_PUSH(&image->segments,
					(struct image_segment){ piece->address, 0, filled,
								image->raw.bytes + filled }))
				return tcsi_error_memory();
			last = &image->segments.items[image->segments.count - 1];
		}
		known = (size_t)MIN(last->address + last->size - piece->address, piece->size);
		if (memcmp(last->bytes + (piece->address - last->address), data, known) != 0)
			return tcsi_error(
				TCS_ERROR_FORMAT,
				"%s: line %zu and another give different bytes at 0x%" PRIx64
				"; keep only the code that ran",
				parser->path, piece->line, piece->address);
		memcpy(image->raw.bytes + filled, data + known, piece->size - known);
		filled += piece->size - known;
		last->size += piece->size - known;
	}
	return NULL;
}

struct tcs_error *tcsi_hex_records_read(struct tcs_image *image)
{
	struct byte_source source = tcsi_file_map_source(&image->raw, image->path);
	struct parser parser = { .path = image->path };
	struct tcs_error *error;
	size_t size;
	char *text;

	if (source.size > LARGEST_FILE)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: a text file may have up to 1 GiB; give the code in binary",
				  image->path);
	error = tcsi_text_decode(&source, &text, &size);
	if (!error)
		error = read_lines(&parser, text, size);
	free(text);
	tcsi_file_map_close(&image->raw);
	if (!error && !parser.data.count)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s: none of its records holds data; build the file again",
				   image->path);
	if (!error)
		error = tcsi_file_map_new(&image->raw, parser.data.count)
				? join_pieces(&parser, image)
				: tcsi_error_memory();
	free(parser.data.items);
	free(parser.pieces.items);
	return error;
}
