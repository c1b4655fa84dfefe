// SPDX-License-Identifier: BSD-3-Clause
#include "export/foreign/pprof_tables.h"

#include <errno.h>
#include <stdlib.h>

#include "export/names.h"
#include "image/image.h"

enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};

enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

/* A function of pprof's has one file, but a frame's lines can come from several. */
struct function_key {
	const struct tcs_frame *frame;
	const char *file;
};

struct location_key {
	uint64_t function;
	uint64_t line;
	uint64_t outer;
};

/* The key's number, from 1. `fresh` tells that it has yet to be written. */
static uint64_t number(struct pprof_tables *tables, struct table *table, const void *key,
		       bool *fresh)
{
	size_t known = table->count;
	const uint8_t *entry = tcsi_table_get(table, key);

	*fresh = table->count > known;
	if (!entry)
		tables->file.out->failure = ENOMEM;
	return entry ? table_index(table, entry) + 1 : 0;
}

static void put_string(struct pprof_tables *tables, const char *text)
{
	tcsi_put_name(&tables->text, text);
	tcsi_proto_file_move(&tables->file, PROFILE_STRING, &tables->text);
}

uint64_t tcsi_pprof_string(struct pprof_tables *tables, const char *text)
{
	bool fresh = false;
	uint64_t index = text ? number(tables, &tables->strings, &text, &fresh) : 0;

	if (fresh)
		put_string(tables, text);
	return index;
}

/* For text that does not last: the key is an address that no string has. */
static uint64_t put_build_id(struct pprof_tables *tables, const struct build_id *id)
{
	bool fresh = false;
	uint64_t index = id->size ? number(tables, &tables->strings, &id, &fresh) : 0;

	if (fresh)
		put_string(tables, tcsi_build_id_text(id).text);
	return index;
}

uint64_t tcsi_pprof_mapping(struct pprof_tables *tables, const struct tcs_image *image)
{
	struct writer *entry = &tables->entry;
	const struct image_segment *segments;
	bool fresh = false;
	uint64_t id = image ? number(tables, &tables->mappings, &image, &fresh) : 0;
	size_t count;

	if (!fresh)
		return id;
	segments = tcsi_image_segments(image, &count);
	tcsi_proto_number(entry, MAPPING_ID, id);
	tcsi_proto_number(entry, MAPPING_START, segments[0].address);
	tcsi_proto_number(entry, MAPPING_LIMIT,
			  segments[count - 1].address + segments[count - 1].size);
	tcsi_proto_number(entry, MAPPING_FILE_OFFSET, segments[0].file_offset);
	tcsi_proto_number(entry, MAPPING_FILE, tcsi_pprof_string(tables, tcs_image_path(image)));
	tcsi_proto_number(entry, MAPPING_BUILD_ID,
			  put_build_id(tables, tcsi_image_build_id(image)));
	/* All that can be known is here: pprof need not look for the file, or for a cross
	 * addr2line. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		tcsi_proto_number(entry, field, true);
	tcsi_proto_file_move(&tables->file, PROFILE_MAPPING, entry);
	return id;
}

static const struct inline_scope *declaration(const struct pprof_place *place)
{
	const struct tcs_frame *frame = place->frame;
	union {
		const struct tcs_image *given;
		struct tcs_image *image; /* its DWARF is read on first use */
	} own = { frame->image };

	return frame->function ? tcsi_image_inline(own.image, frame->function->start).function
			       : place->scope;
}

/* pprof adds up functions of one name, so an address must say in which object it is. */
static uint64_t name_of(struct pprof_tables *tables, const struct tcs_frame *frame)
{
	bool fresh;
	uint64_t index;

	if (!name_is_address(frame->name))
		return tcsi_pprof_string(tables, frame->name);
	index = number(tables, &tables->strings, &frame->name, &fresh);
	if (fresh) {
		tcsi_put_frame_name(&tables->text, frame->name, frame->image);
		tcsi_proto_file_move(&tables->file, PROFILE_STRING, &tables->text);
	}
	return index;
}

/* Without a system name, pprof keeps the name as it is, so overloads stay apart. */
static uint64_t function_id(struct pprof_tables *tables, const struct pprof_place *place)
{
	const struct inline_scope *declared = declaration(place);
	struct function_key key = { place->frame,
				    place->file || !declared ? place->file : declared->file };
	struct writer *entry = &tables->entry;
	bool fresh;
	uint64_t id = number(tables, &tables->functions, &key, &fresh);

	if (!fresh)
		return id;
	tcsi_proto_number(entry, FUNCTION_ID, id);
	tcsi_proto_number(entry, FUNCTION_NAME, name_of(tables, place->frame));
	tcsi_proto_number(entry, FUNCTION_FILE, tcsi_pprof_string(tables, key.file));
	if (declared && declared->file == key.file)
		tcsi_proto_number(entry, FUNCTION_START_LINE, declared->line);
	tcsi_proto_file_move(&tables->file, PROFILE_FUNCTION, entry);
	return id;
}

uint64_t tcsi_pprof_location(struct pprof_tables *tables, const struct pprof_place *place)
{
	uint64_t mapping = tcsi_pprof_mapping(tables, place->frame->image);
	struct location_key key = { function_id(tables, place), place->file ? place->line : 0,
				    place->outer };
	bool fresh;
	uint64_t id = number(tables, &tables->locations, &key, &fresh);

	if (!fresh)
		return id;
	tcsi_proto_number(&tables->entry, LOCATION_ID, id);
	tcsi_proto_number(&tables->entry, LOCATION_MAPPING, mapping);
	for (uint64_t next = id; next; next = key.outer) {
		key = *(struct location_key *)table_entry(&tables->locations, (size_t)next - 1);
		tcsi_proto_number(&tables->line, LINE_FUNCTION, key.function);
		tcsi_proto_number(&tables->line, LINE_NUMBER, key.line);
		tcsi_proto_move(&tables->entry, LOCATION_LINE, &tables->line);
	}
	tcsi_proto_file_move(&tables->file, PROFILE_LOCATION, &tables->entry);
	return id;
}

bool tcsi_pprof_open(struct pprof_tables *tables, struct writer *out)
{
	*tables = (struct pprof_tables){
		.strings = TABLE_OF(const void *, const void *),
		.mappings = TABLE_OF(const void *, const void *),
		.functions = TABLE_OF(struct function_key, struct function_key),
		.locations = TABLE_OF(struct location_key, struct location_key),
	};
	if (!tcsi_proto_file_open(&tables->file, out))
		return false;
	put_string(tables, "");
	return true;
}

void tcsi_pprof_close(struct pprof_tables *tables)
{
	tcsi_proto_file_close(&tables->file);
	tcsi_table_clear(&tables->strings);
	tcsi_table_clear(&tables->mappings);
	tcsi_table_clear(&tables->functions);
	tcsi_table_clear(&tables->locations);
	free(tables->text.text.items);
	free(tables->entry.text.items);
	free(tables->line.text.items);
}
