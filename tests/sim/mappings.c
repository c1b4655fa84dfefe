// SPDX-License-Identifier: BSD-3-Clause
#include "mappings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define LENGTH_TO_OFFSET 4 /* arguments of mmap */

/* Takes both strings. */
static size_t add_image(struct mappings *mappings, char *host_path, char *recorded_path)
{
	struct image image = { .host_path = host_path, .recorded_path = recorded_path };

	for (size_t i = 0; i < mappings->images.count; i++) {
		const struct image *known = &mappings->images.items[i];

		if (strcmp(known->recorded_path, recorded_path) != 0)
			continue;
		if (strcmp(known->host_path, host_path) != 0)
			fail("%s and %s need different names", known->host_path, host_path);
		free(host_path);
		free(recorded_path);
		return i;
	}
	program_load(&image.program, host_path);
	APPEND(&mappings->images, image);
	return mappings->images.count - 1;
}

/* QEMU tries the sysroot, then the host. The host's own folders stay out of the recording. */
static size_t add_library(struct mappings *mappings, const char *path)
{
	if (mappings->sysroot && path[0] == '/') {
		char *inside = format_text("%s%s", mappings->sysroot, path);

		if (access(inside, F_OK) == 0)
			return add_image(mappings, inside, format_text("%s", path));
		free(inside);
	}
	return add_image(mappings, format_text("%s", path),
			 format_text("/usr/lib/%s", last_part(path)));
}

void mappings_begin_run(struct mappings *mappings, const char *path)
{
	size_t image = add_image(mappings, format_text("%s", path),
				 format_text("/usr/bin/%s", last_part(path)));

	APPEND(&mappings->programs, image);
}

static uint16_t add_mapping(struct mappings *mappings, struct mapping mapping)
{
	if (mappings->all.count == UINT16_MAX)
		fail("too many mappings");
	mapping.run = mappings->programs.count - 1;
	mapping.length += -mapping.length % PAGE_BYTES;
	APPEND(&mappings->all, mapping);
	return (uint16_t)mappings->all.count;
}

static void map_segments(struct mappings *mappings, size_t image, uint64_t bias)
{
	const struct program *program = &mappings->images.items[image].program;

	for (size_t i = 0; i < program->segments.count; i++) {
		const struct segment *segment = &program->segments.items[i];
		uint64_t lead = segment->address % PAGE_BYTES;

		add_mapping(mappings, (struct mapping){ .image = image,
							.start = segment->address + bias - lead,
							.length = segment->size + lead,
							.offset = segment->offset - lead,
							.by_exec = true });
	}
}

void mappings_load_program(struct mappings *mappings, uint64_t code_start, uint64_t entry_point)
{
	size_t image = *LAST(&mappings->programs);
	const struct program *program = &mappings->images.items[image].program;

	map_segments(mappings, image, code_start - program->segments.items[0].address);
	if (!program->interpreter)
		return;
	image = add_library(mappings, program->interpreter);
	map_segments(mappings, image, entry_point - mappings->images.items[image].program.entry);
}

/* The file is the last one opened, which holds for a dynamic loader and needs no descriptors. */
static void read_mmap(struct mappings *mappings, const char *call)
{
	uint64_t unit = strncmp(call, " mmap2", strlen(" mmap2")) == 0 ? PAGE_BYTES : 1;
	const char *length = strchr(call, ',');
	const char *offset = length;

	for (unsigned i = 0; offset && i < LENGTH_TO_OFFSET; i++)
		offset = strchr(offset + 1, ',');
	if (!offset || !mappings->last_opened || !strstr(call, "PROT_EXEC") ||
	    strstr(call, "MAP_ANONYMOUS"))
		return;
	mappings->pending = (struct mapping){
		.image = add_library(mappings, mappings->last_opened),
		.length = strtoull(length + 1, NULL, 0),
		.offset = strtoull(offset + 1, NULL, 0) * unit,
	};
}

uint16_t mappings_read_call(struct mappings *mappings, const char *line)
{
	const char *path = strstr(line, " openat(") ? strchr(line, '"') : NULL;
	const char *call = strstr(line, " mmap");
	const char *result = strstr(line, " = 0x");
	struct mapping made;

	if (path) {
		free(mappings->last_opened);
		mappings->last_opened = format_text("%.*s", (int)strcspn(path + 1, "\""), path + 1);
	} else if (call) {
		read_mmap(mappings, call);
	}
	if (!result || !mappings->pending.length)
		return 0;
	made = mappings->pending;
	made.start = strtoull(result + strlen(" = "), NULL, 16);
	mappings->pending.length = 0;
	return add_mapping(mappings, made);
}

uint16_t mappings_find(const struct mappings *mappings, uint64_t address)
{
	for (size_t number = mappings->all.count; number > 0; number--) {
		const struct mapping *mapping = &mappings->all.items[number - 1];

		if (mapping->run + 1 == mappings->programs.count &&
		    address - mapping->start < mapping->length)
			return (uint16_t)number;
	}
	return 0;
}

bool mappings_fetch(const struct mappings *mappings, uint16_t number, uint64_t address,
		    uint32_t *word)
{
	const struct mapping *mapping;
	const byte_list *file;
	uint64_t at;

	if (!number)
		return false;
	mapping = &mappings->all.items[number - 1];
	file = &mappings->images.items[mapping->image].program.file;
	at = address - mapping->start + mapping->offset;
	*word = 0;
	for (unsigned byte = 0; byte < 4 && at + byte < file->count; byte++)
		*word |= (uint32_t)file->items[at + byte] << 8 * byte;
	return true;
}

const char *mappings_command(const struct mappings *mappings, size_t run)
{
	return mappings->images.items[mappings->programs.items[run]].program.name;
}

void mappings_write_sysroot(const struct mappings *mappings, const char *directory)
{
	for (size_t i = 0; i < mappings->images.count; i++) {
		const struct image *image = &mappings->images.items[i];
		char *name = format_text("sysroot%s", image->recorded_path);

		for (const char *end = name; (end = strchr(end + 1, '/'));) {
			char *folder = format_text("%s/%.*s", directory, (int)(end - name), name);

			make_directory(folder);
			free(folder);
		}
		write_bytes(directory, name, &image->program.file);
		free(name);
	}
}

void mappings_free(struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->images.count; i++) {
		program_free(&mappings->images.items[i].program);
		free(mappings->images.items[i].host_path);
		free(mappings->images.items[i].recorded_path);
	}
	free(mappings->images.items);
	free(mappings->all.items);
	free(mappings->programs.items);
	free(mappings->last_opened);
}
