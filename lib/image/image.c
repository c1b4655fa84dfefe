// SPDX-License-Identifier: BSD-3-Clause
#include "image/image_private.h"

#include <stdlib.h>
#include <string.h>

#include "image/elf/unpack.h"

#include "util/error.h"

struct tcs_image *tcsi_image_new(const char *path, struct elf_file *file)
{
	struct tcs_image *image = calloc(1, sizeof(*image));

	if (image)
		image->path = strdup(path);
	if (!image || !image->path) {
		tcsi_elf_free(file);
		free(image);
		return NULL;
	}
	image->code = image->names = file;
	return image;
}

struct tcs_error *tcsi_image_finish(struct tcs_image *made, struct tcs_error *error,
				    struct tcs_image **image)
{
	if (error)
		tcsi_image_free(made);
	*image = error ? NULL : made;
	return error;
}

struct tcs_error *tcsi_image_from_elf(const char *path, struct elf_file *file,
				      struct tcs_image **image)
{
	struct tcs_image *made = tcsi_image_new(path, file);

	return tcsi_image_finish(made, made ? tcsi_image_read_layout(made) : tcsi_error_memory(),
				 image);
}

struct tcs_error *tcsi_image_open_elf(const char *path, struct tcs_image **image)
{
	struct elf_file *file;
	struct tcs_error *error = tcsi_elf_open(path, &file);

	*image = NULL;
	return error ? error : tcsi_image_from_elf(path, file, image);
}

void tcsi_image_free(struct tcs_image *image)
{
	if (!image)
		return;
	tcsi_inline_index_free(image->inlines);
	tcsi_line_index_free(image->lines);
	tcsi_function_table_free(image->functions);
	tcsi_patch_table_free(image->patches);
	tcsi_module_links_free(image->links);
	if (image->names != image->code)
		tcsi_elf_free(image->names);
	tcsi_elf_free(image->code);
	tcsi_elf_free(image->mini);
	tcsi_file_map_close(&image->raw);
	tcsi_pool_clear(&image->listed_names);
	free(image->listed.items);
	free(image->board_path);
	free(image->name);
	free(image->segments.items);
	free(image->path);
	free(image);
}

const char *tcs_image_path(const struct tcs_image *image)
{
	return image->path;
}

void tcsi_image_set_path(struct tcs_image *image, char *path)
{
	free(image->path);
	image->path = path;
}

const char *tcs_image_name(const struct tcs_image *image)
{
	return image->name ? image->name : base_name(image->path);
}

bool tcsi_image_rename(struct tcs_image *image, const char *name)
{
	free(image->name);
	image->name = strdup(name);
	return image->name;
}

bool tcsi_image_list_symbol(struct tcs_image *image, uint64_t start, uint64_t size,
			    const char *name, bool global)
{
	const char *copy = tcsi_pool_add(&image->listed_names, name);

	return copy &&
	       ARRAY_PUSH(&image->listed, (struct listed_symbol){ start, size, copy, global });
}

static void open_mini_debug_info(struct tcs_image *image)
{
	struct cursor packed = tcsi_elf_section_bytes(
		image->code, tcsi_elf_section(image->code, ".gnu_debugdata"));
	struct byte_source source;
	struct tcs_error *error;
	struct file_map map;

	if (!packed.next)
		return;
	source = memory_source(image->path, packed.next, (size_t)(packed.end - packed.next));
	error = tcsi_file_map_unpack(&source, &map);
	if (map.bytes)
		error = tcsi_elf_from_map(map, image->path, &image->mini);
	tcs_error_free(error);
}

void tcsi_image_need_names(struct tcs_image *image, enum names_need need)
{
	bool first = image->names_sought == NEED_NOTHING;

	if (!image->code || image->names_sought >= need)
		return;
	image->names_sought = need;
	if (image->find_names && image->names == image->code && !tcsi_elf_has_lines(image->code))
		image->find_names(image->names_context, image, need);
	if (first && !tcsi_elf_has_symbols(image->names))
		open_mini_debug_info(image);
}

const struct build_id *tcsi_image_build_id(const struct tcs_image *image)
{
	static const struct build_id none;

	return image->code ? &image->code->build_id : &none;
}

bool tcsi_image_is_unpatched_kernel(const struct tcs_image *image)
{
	return image->unpatched_kernel;
}

const struct image_segment *tcsi_image_segments(const struct tcs_image *image, size_t *count)
{
	*count = image->segments.count;
	return image->segments.items;
}

enum image_machine tcsi_image_machine(const struct tcs_image *image)
{
	return image->machine;
}

uint64_t tcsi_image_base(const struct tcs_image *image)
{
	return image->base;
}

bool tcsi_image_needs_address(const struct tcs_image *image)
{
	return image->needs_address;
}

const struct image_segment *tcsi_image_segment_at(const struct tcs_image *image, uint64_t address)
{
	size_t count = COUNT_UP_TO(&image->segments, address);
	const struct image_segment *segment = count ? &image->segments.items[count - 1] : NULL;

	return segment && address - segment->address < segment->size ? segment : NULL;
}

bool tcsi_image_is_code(const struct tcs_image *image, uint64_t address)
{
	const struct elf_file *file = image->names;

	if (!tcsi_image_segment_at(image, address))
		return false;
	if (!file || !file->section_count)
		return true;
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (section_is_code(section) &&
		    address - section->header.sh_addr < section->header.sh_size)
			return true;
	}
	return false;
}
