// SPDX-License-Identifier: BSD-3-Clause
/* The file header, the events' attributes and the feature sections, or their forms in a pipe. */
#include "input/perf/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FEATURE_BITMAP 72
#define SECTION_SIZE 16
#define SMALLEST_ATTR 64
#define LARGEST_SECTION (UINT64_C(1) << 28)

struct section {
	uint64_t offset, size;
};

static struct section section_at(const uint8_t *bytes)
{
	return (struct section){ load64(bytes), load64(bytes + 8) };
}

static bool is_in_file(const struct perf_file *file, struct section section)
{
	return section.offset <= file->blob->size &&
	       section.size <= file->blob->size - section.offset;
}

/* The caller frees `bytes`, even after an error. */
static struct tcs_error *load_section(const struct perf_file *file, struct section section,
				      uint8_t **bytes)
{
	*bytes = NULL;
	if (!is_in_file(file, section) || section.size > LARGEST_SECTION)
		return tcsi_perf_damaged(file, MIN(section.offset, file->blob->size),
					 "a section does not fit in the file");
	*bytes = malloc((size_t)section.size + 1);
	if (!*bytes)
		return tcsi_error_memory();
	return tcsi_blob_read(file->blob, section.offset, *bytes, (size_t)section.size);
}

static bool add_id(struct perf_file *file, uint64_t id, size_t attr, uint64_t target)
{
	struct perf_id *entry = tcsi_table_get(&file->ids, &id);

	if (entry)
		*entry = (struct perf_id){ id, attr, target };
	return entry != NULL;
}

static struct tcs_error *add_attr(struct perf_file *file, const uint8_t *bytes, const uint8_t *ids,
				  size_t ids_size)
{
	struct perf_attr attr = { load32(bytes), load64(bytes + 8), load64(bytes + 24),
				  load64(bytes + 40) };
	bool ok = ARRAY_PUSH(&file->attrs, attr);

	/* perf lists IDs by CPU and then by thread, so lists of one length match place by place. */
	for (uint64_t i = 0, count = ids_size / 8; ok && i < count; i++)
		ok = add_id(file, load64(ids + 8 * i), file->attrs.count - 1, count << 32 | i);
	if (ok && tcsi_perf_trailer_fields(&attr) != tcsi_perf_trailer_fields(file->attrs.items))
		file->trailers_differ = true;
	return memory_error_unless(ok);
}

struct tcs_error *tcsi_perf_on_attr(struct perf_file *file, struct perf_record *record)
{
	size_t size = load32(record->body + 4);

	if (size < SMALLEST_ATTR || size > record->size)
		return tcsi_perf_damaged(file, record->offset, "an event has an impossible size");
	return add_attr(file, record->body, record->body + size, record->size - size);
}

struct tcs_error *tcsi_perf_on_event_ids(struct perf_file *file, struct perf_record *record)
{
	for (size_t at = 8; at + 16 <= record->size; at += 16) {
		uint64_t attr = load64(record->body + at);

		if (attr < file->attrs.count &&
		    !add_id(file, load64(record->body + at + 8), (size_t)attr, 0))
			return tcsi_error_memory();
	}
	return NULL;
}

static struct tcs_error *read_attrs(struct perf_file *file, struct section section, uint64_t size)
{
	uint64_t ids_left = file->blob->size;
	struct tcs_error *error;
	uint8_t *bytes;

	if (size < SMALLEST_ATTR + SECTION_SIZE || size > section.size)
		return tcsi_perf_damaged(file, 16, "the header describes no event");
	error = load_section(file, section, &bytes);
	for (uint64_t at = 0; !error && bytes && section.size - at >= size; at += size) {
		struct section list = section_at(bytes + at + size - SECTION_SIZE);
		uint8_t *ids = NULL;

		/* Lists that overlap could make a small file take for ever. */
		if (list.size > ids_left) {
			error = tcsi_perf_damaged(file, section.offset + at,
						  "an event has too many IDs");
			break;
		}
		error = load_section(file, list, &ids);
		if (!error && ids)
			error = add_attr(file, bytes + at, ids, (size_t)list.size);
		ids_left -= list.size;
		free(ids);
	}
	free(bytes);
	return error;
}

static const char *take_string(struct perf_file *file, struct cursor *cursor)
{
	struct cursor text = tcsi_read_block(cursor, cursor_number(cursor, 4));

	return perf_string(file, text.next, (size_t)(text.end - text.next));
}

static void add_event_name(struct perf_file *file, const char *name, size_t length)
{
	tcsi_append(file->event_names, sizeof(file->event_names), "%s%.*s",
		    *file->event_names ? ", " : "", (int)MIN(length, sizeof(file->event_names)),
		    name);
}

static bool read_event_names(struct perf_file *file, struct cursor cursor)
{
	uint64_t count = cursor_number(&cursor, 4), attr_size = cursor_number(&cursor, 4);

	while (count-- && !cursor.overrun) {
		const char *name;
		uint64_t ids;

		tcsi_read_block(&cursor, attr_size);
		ids = cursor_number(&cursor, 4);
		name = take_string(file, &cursor);
		if (!name)
			return false;
		if (!cursor.overrun)
			add_event_name(file, name, strlen(name));
		tcsi_read_block(&cursor, 8 * ids);
	}
	return true;
}

/* Among simpleperf's keys and values is a list of lines "name,type,config". */
static bool read_simpleperf_info(struct perf_file *file, struct cursor cursor)
{
	static const char key[] = "event_type_info";
	const uint8_t *found =
		memmem(cursor.next, (size_t)(cursor.end - cursor.next), key, sizeof(key));
	const char *line;

	if (!found)
		return true;
	found += sizeof(key);
	line = perf_string(file, found, (size_t)(cursor.end - found));
	while (line && *line) {
		add_event_name(file, line, strcspn(line, ",\n"));
		line += strcspn(line, "\n");
		line += *line != '\0';
	}
	return line != NULL;
}

static bool read_machine(struct perf_file *file, struct cursor cursor)
{
	const char *name = take_string(file, &cursor);

	if (!name)
		return false;
	/* "armv8l" is what a 64-bit kernel calls itself before a 32-bit program. */
	if (strncmp(name, "aarch64", 7) == 0 || strcmp(name, "arm64") == 0 ||
	    strcmp(name, "armv8l") == 0)
		file->recording->hints.machine = IMAGE_MACHINE_AARCH64;
	else if (strncmp(name, "arm", 3) == 0)
		file->recording->hints.machine = IMAGE_MACHINE_ARM;
	return true;
}

static struct tcs_error *read_build_ids(struct perf_file *file, struct cursor cursor,
					uint64_t offset)
{
	struct tcs_error *error = NULL;

	while (!error && cursor.next < cursor.end) {
		struct perf_record record = { .type = RECORD_BUILD_ID, .offset = offset };
		uint64_t header = cursor_number(&cursor, RECORD_HEADER_SIZE);

		record.misc = (uint16_t)(header >> 32);
		record.size = (size_t)(header >> 48) - RECORD_HEADER_SIZE;
		record.body = tcsi_read_block(&cursor, record.size).next;
		error = cursor.overrun ? tcsi_perf_damaged(file, offset,
							   "a build ID has an impossible size")
				       : tcsi_perf_on_record(file, &record);
	}
	return error;
}

static struct tcs_error *read_feature(struct perf_file *file, uint64_t feature,
				      struct cursor cursor, uint64_t offset)
{
	switch (feature) {
	case FEATURE_BUILD_ID:
		return read_build_ids(file, cursor, offset);
	case FEATURE_OS_RELEASE:
		file->recording->hints.kernel_release = take_string(file, &cursor);
		return memory_error_unless(file->recording->hints.kernel_release != NULL);
	case FEATURE_CPUID:
		file->recording->hints.cpu = take_string(file, &cursor);
		return memory_error_unless(file->recording->hints.cpu != NULL);
	case FEATURE_ARCH:
		return memory_error_unless(read_machine(file, cursor));
	case FEATURE_EVENT_DESC:
		return memory_error_unless(read_event_names(file, cursor));
	case FEATURE_SIMPLEPERF_INFO:
		return memory_error_unless(read_simpleperf_info(file, cursor));
	default:
		return NULL;
	}
}

struct tcs_error *tcsi_perf_on_feature(struct perf_file *file, struct perf_record *record)
{
	struct cursor cursor = { record->body + 8, record->body + record->size, false };

	return read_feature(file, load64(record->body), cursor, record->offset);
}

static struct tcs_error *load_feature(struct perf_file *file, unsigned feature,
				      struct section section)
{
	struct tcs_error *error;
	uint8_t *bytes;

	if (feature == FEATURE_SIMPLEPERF_MAPS)
		return tcsi_perf_walk(file, section.offset, section.offset + section.size);
	if (feature > FEATURE_EVENT_DESC && feature != FEATURE_SIMPLEPERF_INFO)
		return NULL;
	error = load_section(file, section, &bytes);
	if (!error)
		error = read_feature(file, feature,
				     (struct cursor){ bytes, bytes + section.size, false },
				     section.offset);
	free(bytes);
	return error;
}

static bool has_feature(const uint8_t *header, unsigned feature)
{
	return header[FEATURE_BITMAP + feature / 8] >> feature % 8 & 1;
}

static struct tcs_error *read_features(struct perf_file *file, const uint8_t *header,
				       uint64_t table)
{
	struct tcs_error *error = NULL;

	for (unsigned feature = 0; !error && feature < FEATURE_COUNT; feature++) {
		uint8_t entry[SECTION_SIZE];

		if (!has_feature(header, feature))
			continue;
		if (file->blob->size - table < SECTION_SIZE) {
			file->cut_short = true;
			break;
		}
		error = tcsi_blob_read(file->blob, table, entry, SECTION_SIZE);
		table += SECTION_SIZE;
		if (!error && is_in_file(file, section_at(entry)))
			error = load_feature(file, feature, section_at(entry));
		else
			file->cut_short = true;
	}
	return error;
}

struct tcs_error *tcsi_perf_read_sections(struct perf_file *file)
{
	uint8_t header[FILE_HEADER_SIZE] = { 0 };
	uint64_t size = file->blob->size;
	struct tcs_error *error =
		tcsi_blob_read(file->blob, 0, header, (size_t)MIN(size, sizeof(header)));
	struct section data = section_at(header + 40);

	if (error)
		return error;
	if (header[0] != 'P')
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: a big-endian machine recorded this file, and only "
				  "little-endian ones can be read; decode it with perf",
				  file->blob->name);
	if (size >= PIPE_HEADER_SIZE && load64(header + 8) == PIPE_HEADER_SIZE)
		return tcsi_perf_walk(file, PIPE_HEADER_SIZE, size);
	if (size < FILE_HEADER_SIZE || load64(header + 8) < FILE_HEADER_SIZE)
		return tcsi_perf_damaged(file, 8, "the header is incomplete");
	if (data.offset < FILE_HEADER_SIZE || data.offset > size)
		return tcsi_perf_damaged(file, 40, "the records do not begin within the file");
	file->simpleperf = has_feature(header, FEATURE_SIMPLEPERF_INFO);
	file->unfinished = !data.size || load64(header + UNFINISHED_MARK_OFFSET) == UNFINISHED_MARK;
	file->cut_short = !is_in_file(file, data);
	error = read_attrs(file, section_at(header + 24), load64(header + 16));
	if (error)
		return error;
	if (file->unfinished || file->cut_short)
		return tcsi_perf_walk(file, data.offset, size);
	error = read_features(file, header, data.offset + data.size);
	return error ? error : tcsi_perf_walk(file, data.offset, data.offset + data.size);
}
