// SPDX-License-Identifier: BSD-3-Clause
#include "input/saved.h"

#include <inttypes.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "input/capture.h"
#include "util/bytes.h"

/* Far above any real count, and low enough that no sum in any report overflows. */
#define HEAVIEST (UINT64_C(1) << 60)

struct parser {
	struct tcs_capture *capture;
	struct saved saved;
	struct cursor cursor; /* `overrun` stands for any fault */
	uint64_t version;
	bool too_heavy;
	bool out_of_memory;
};

bool tcsi_saved_has_magic(const struct blob *blob)
{
	size_t size = (size_t)MIN(blob->size, SAVED_MAGIC_SIZE);
	char magic[SAVED_MAGIC_SIZE];
	struct tcs_error *error = tcsi_blob_read(blob, 0, magic, size);
	bool matches = !error && size && !memcmp(magic, SAVED_MAGIC, size);

	tcs_error_free(error);
	return matches;
}

void tcsi_saved_clear(struct saved *saved)
{
	free(saved->builds.items);
	free(saved->counts.items);
	free(saved->paths.items);
}

bool tcsi_saved_range_is_sound(const struct tcs_range *range)
{
	uint64_t size = range->end - range->start, least = range->isa == TCS_ISA_T32 ? 2 : 4;

	return range->end > range->start && range->isa <= TCS_ISA_T32 &&
	       range->branch <= SHAPE_BRANCH_MASK && !(range->flags & ~SAVED_FLAGS) &&
	       size % least == 0 && size >= least * range->count &&
	       size <= 4 * (uint64_t)range->count &&
	       (range->last_size == 4 || range->last_size == least) && range->last_size <= size;
}

void tcsi_health_add(struct tcs_health *sum, const struct tcs_health *more)
{
	sum->complete &= more->complete;
	sum->suspect += more->suspect;
	sum->suspect_instructions += more->suspect_instructions;
	for (size_t i = 0; i < COUNT_OF(sum->gaps); i++)
		sum->gaps[i] += more->gaps[i];
}

static bool is_well(const struct parser *parser)
{
	return !parser->cursor.overrun && !parser->too_heavy && !parser->out_of_memory;
}

static uint64_t read_number(struct parser *parser, uint64_t limit)
{
	uint64_t value = tcsi_read_uleb128(&parser->cursor);

	parser->cursor.overrun |= value > limit;
	return value > limit ? 0 : value;
}

/* A number of things, each of which weighs `each`. */
static uint64_t read_amount(struct parser *parser, uint64_t each)
{
	uint64_t value = read_number(parser, UINT64_MAX);

	if (value > (HEAVIEST - parser->saved.weight) / MAX(each, 1))
		parser->too_heavy = true;
	else
		parser->saved.weight += value * each;
	return value;
}

/* The capture keeps it, because the finder remembers paths by their address. */
static const char *read_text(struct parser *parser)
{
	struct cursor bytes =
		tcsi_read_block(&parser->cursor, read_number(parser, SAVED_LONGEST_TEXT));
	size_t size = (size_t)(bytes.end - bytes.next);
	const char *text;

	parser->cursor.overrun |= size && memchr(bytes.next, 0, size);
	if (!size || !is_well(parser))
		return NULL;
	text = tcsi_intern(&parser->capture->saved_texts, strndup((const char *)bytes.next, size));
	parser->out_of_memory |= !text;
	return text;
}

static void read_health(struct parser *parser)
{
	struct tcs_health *health = &parser->saved.health;

	health->suspect = read_amount(parser, 1);
	health->complete = !health->suspect;
	for (int reason = 0; reason < SAVED_GAP_REASONS; reason++) {
		health->gaps[reason] = read_amount(parser, 1);
		health->complete &= reason <= TCS_GAP_BEFORE_SYNC || !health->gaps[reason];
	}
}

static void read_ranges(struct parser *parser)
{
	struct saved_count count = { .build = parser->saved.builds.count - 1,
				     .command = read_text(parser) };
	struct tcs_range *range = &count.range;

	if (parser->version > 1)
		count.test = read_text(parser);
	for (uint64_t left = read_number(parser, UINT64_MAX); left && is_well(parser); left--) {
		unsigned shape;

		range->start += read_number(parser, UINT64_MAX - range->start);
		range->end = range->start + read_number(parser, UINT64_MAX - range->start);
		range->count = (uint32_t)read_number(parser, UINT32_MAX);
		shape = (unsigned)read_number(parser, 2 * SHAPE_SHORT - 1);
		range->isa = shape & SHAPE_ISA_MASK;
		range->branch = shape >> SHAPE_BRANCH_SHIFT & SHAPE_BRANCH_MASK;
		range->last_size = shape & SHAPE_SHORT ? 2 : 4;
		range->flags = (uint8_t)read_number(parser, SAVED_FLAGS);
		count.times = read_amount(parser, range->count);
		parser->cursor.overrun |=
			!count.times || !tcsi_saved_range_is_sound(range) ||
			(range->flags & TCS_RANGE_SUSPECT && parser->saved.health.complete);
		parser->out_of_memory |= !ARRAY_PUSH(&parser->saved.counts, count);
	}
}

static void read_paths(struct parser *parser)
{
	struct saved_path path = { .build = parser->saved.builds.count - 1 };

	for (uint64_t left = read_number(parser, UINT64_MAX); left && is_well(parser); left--) {
		path.address += read_number(parser, UINT64_MAX - path.address);
		path.ways = read_number(parser, UINT64_MAX);
		path.times = read_amount(parser, 1);
		parser->cursor.overrun |= path.ways < 2 || !path.times;
		parser->out_of_memory |= !ARRAY_PUSH(&parser->saved.paths, path);
	}
}

static void read_build(struct parser *parser)
{
	struct build build = { 0 };
	struct build_id *id = &build.identity.build_id;

	id->size = (uint8_t)read_number(parser, BUILD_ID_LONGEST);
	for (size_t i = 0; i < id->size; i++)
		id->bytes[i] = cursor_byte(&parser->cursor);
	if (!id->size)
		build.identity.digest = cursor_number(&parser->cursor, 8);
	build.kind = (enum build_kind)read_number(parser, BUILD_MEMORY);
	build.machine = (enum image_machine)read_number(parser, IMAGE_MACHINE_ARM);
	build.path = read_text(parser);
	if (build.kind == BUILD_MEMORY) {
		build.address = read_number(parser, UINT64_MAX);
		build.file_offset = read_number(parser, UINT64_MAX);
		build.size = read_number(parser, UINT64_MAX);
	}
	parser->cursor.overrun |= !build.path || (id->size && !tcsi_build_id_known(id));
	parser->out_of_memory |= !ARRAY_PUSH(&parser->saved.builds, build);
	for (uint64_t left = read_number(parser, UINT64_MAX); left && is_well(parser); left--)
		read_ranges(parser);
	if (parser->saved.has_paths)
		read_paths(parser);
}

static struct tcs_error *damaged(const struct blob *blob)
{
	return tcsi_error(
		TCS_ERROR_FORMAT,
		"%s: these saved counts are truncated or damaged; copy the file again, or "
		"save them again",
		blob->name);
}

static struct tcs_error *parse(struct parser *parser, const uint8_t *bytes, size_t size)
{
	const struct blob *blob = parser->saved.blob;

	if (size <= SAVED_MAGIC_SIZE + SAVED_CHECKSUM_SIZE)
		return damaged(blob);
	size -= SAVED_CHECKSUM_SIZE;
	if (lzma_crc64(bytes, size, 0) != load64(bytes + size))
		return damaged(blob);
	parser->cursor = (struct cursor){ bytes + SAVED_MAGIC_SIZE, bytes + size, false };
	parser->version = read_number(parser, UINT64_MAX);
	if (!parser->version || parser->version > SAVED_VERSION)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: these saved counts have version %" PRIu64
				  ", and this libtracecs reads up to %d; use a later one",
				  blob->name, parser->version, SAVED_VERSION);
	parser->saved.has_paths = parser->version > 1 && read_number(parser, 1);
	read_health(parser);
	for (uint64_t left = read_number(parser, UINT64_MAX); left && is_well(parser); left--)
		read_build(parser);
	if (parser->out_of_memory)
		return tcsi_error_memory();
	if (parser->too_heavy)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: with these saved counts the total passes 2^60; check that "
				  "no file was merged into itself again and again",
				  blob->name);
	return parser->cursor.overrun || parser->cursor.next != parser->cursor.end ||
			       !parser->saved.counts.count
		       ? damaged(blob)
		       : NULL;
}

struct tcs_error *tcsi_saved_read(struct tcs_capture *capture, const struct blob *blob)
{
	struct parser parser = { .capture = capture, .saved.blob = blob };
	uint8_t *bytes = blob->size < SIZE_MAX / 2 ? malloc((size_t)blob->size) : NULL;
	struct tcs_error *error =
		bytes ? tcsi_blob_read(blob, 0, bytes, (size_t)blob->size) : tcsi_error_memory();

	if (capture->saved.count)
		parser.saved.weight = capture->saved.items[capture->saved.count - 1].weight;
	if (!error)
		error = parse(&parser, bytes, (size_t)blob->size);
	if (!error && !ARRAY_PUSH(&capture->saved, parser.saved))
		error = tcsi_error_memory();
	if (error)
		tcsi_saved_clear(&parser.saved);
	free(bytes);
	return error;
}
