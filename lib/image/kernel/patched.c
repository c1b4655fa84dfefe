// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/patched.h"

#include <stdlib.h>

struct patched_text *tcsi_patched_text_new(struct tcs_image *image)
{
	const struct patch_table *table = tcsi_patch_table(image);
	struct patched_text *text = table ? malloc(sizeof(*text)) : NULL;

	if (!text)
		return NULL;
	*text = (struct patched_text){ image, table, .applied = calloc(table->sites.count + 1, 1) };
	if (text->applied)
		return text;
	free(text);
	return NULL;
}

static bool write_segment(const struct patched_text *text, const struct image_segment *segment,
			  struct file_map *copy)
{
	const struct patch_table *table = text->table;
	size_t first = first_site_from(table, segment->address);
	size_t end = first_site_from(table, segment->address + segment->size - 3);

	if (first >= end || segment->size < 4 || !is_file_code(text->image, segment->bytes))
		return true;
	if (!tcsi_file_map_new(copy, (size_t)segment->size))
		return false;
	memcpy(copy->bytes, segment->bytes, copy->size);
	for (size_t i = first; i < end; i++) {
		const struct patch_site *site = &table->sites.items[i];

		if (text->applied[i] == TRUTH_TRUE || site->cause == PATCH_ALWAYS)
			store32(copy->bytes + (site->address - segment->address), site->word);
	}
	return true;
}

bool tcsi_patched_text_write(struct patched_text *text)
{
	const struct tcs_image *image = text->image;
	bool ok;

	text->copies = calloc(image->segments.count, sizeof(*text->copies));
	ok = text->copies != NULL;
	for (size_t i = 0; ok && i < image->segments.count; i++)
		ok = write_segment(text, &image->segments.items[i], &text->copies[i]);
	return ok;
}

void tcsi_patched_text_free(struct patched_text *text)
{
	if (!text || text->sharers--)
		return;
	for (size_t i = 0; text->copies && i < text->image->segments.count; i++)
		tcsi_file_map_close(&text->copies[i]);
	free(text->copies);
	free(text->applied);
	free(text);
}

const uint8_t *tcsi_patched_bytes(const struct patched_text *text,
				  const struct image_segment *segment)
{
	const uint8_t *copy =
		text ? text->copies[segment - text->image->segments.items].bytes : NULL;

	return copy ? copy : segment->bytes;
}

void tcsi_patching_free(struct patching *patching)
{
	for (size_t i = 0; i < patching->files.count; i++)
		free(patching->files.items[i].values);
	free(patching->files.items);
	free(patching->doubts.items);
	free(patching);
}

void tcsi_patching_apply(const struct patching *patching, struct space *space)
{
	space->patching = patching;
	for (size_t i = 0; patching && i < space->mappings.count; i++) {
		struct mapping *mapping = &space->mappings.items[i];
		struct tcs_mapping *code = &mapping->public;

		for (size_t j = 0; j < patching->files.count; j++) {
			const struct patched_file *file = &patching->files.items[j];
			const struct image_segment *segment;

			if (file->image != code->image || !is_file_code(code->image, code->bytes))
				continue;
			segment = tcsi_image_segment_at(code->image, code->start - code->bias);
			code->bytes = tcsi_patched_bytes(file->text, segment) +
				      (code->bytes - segment->bytes);
			mapping->patched = file;
		}
	}
}

static bool has_open_site(const struct patching *patching, const struct patched_file *file,
			  const struct tcs_range *range)
{
	const struct patch_table *table = file->table;
	uint64_t bias = range->mapping->bias;

	for (size_t i = first_site_from(table, range->start - bias);
	     i < table->sites.count && table->sites.items[i].address < range->end - bias; i++) {
		const struct patch_site *site = &table->sites.items[i];

		if (!site->steers || site->cause == PATCH_ALWAYS || site->cause == PATCH_COMPUTED)
			continue;
		if (site->cause == PATCH_TRACER ? patching->has_tracer
						: file->values[site->variable] == TRUTH_OPEN)
			return true;
	}
	return false;
}

uint32_t tcsi_patching_reach(const struct space *space, const struct tcs_range *range)
{
	const struct patched_file *file = ((const struct mapping *)range->mapping)->patched;
	const struct patching *patching = space->patching;
	uint32_t reach = 0;

	if (!patching)
		return 0;
	if (file && (file->table->unread ||
		     (patching->doubts_open_sites && has_open_site(patching, file, range))))
		return REACH_NEXT_ADDRESS;
	for (size_t i = COUNT_UP_TO(&patching->doubts, range->end - 1);
	     i && patching->doubts.items[i - 1].address >= range->start; i--)
		reach = MAX(reach, patching->doubts.items[i - 1].reach);
	return reach;
}

enum word_doubt tcsi_patched_word(const struct space *space, uint64_t address, uint32_t *other)
{
	const struct tcs_mapping *mapping = tcsi_space_find(space, address);
	const struct patched_file *file =
		mapping ? ((const struct mapping *)mapping)->patched : NULL;
	uint32_t shown;

	if (!file || mapping->end - address < 4)
		return WORD_KNOWN;
	shown = load32(mapping->bytes + (address - mapping->start));
	address -= mapping->bias;
	for (size_t i = COUNT_UP_TO(&file->table->sites, address);
	     i && file->table->sites.items[i - 1].address == address; i--) {
		const struct patch_site *site = &file->table->sites.items[i - 1];

		if (site->cause == PATCH_COMPUTED)
			return WORD_COMPUTED;
		if (site->cause != PATCH_ALTERNATIVE)
			continue;
		if (file->values[site->variable] == TRUTH_TRUE)
			break;
		*other = site->word;
		if (*other == shown)
			tcsi_code_word(file->image, address, other);
		if (file->values[site->variable] == TRUTH_OPEN && *other != shown)
			return WORD_OF_TWO;
	}
	return WORD_KNOWN;
}
