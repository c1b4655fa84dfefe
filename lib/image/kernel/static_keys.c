// SPDX-License-Identifier: BSD-3-Clause
/*
 * The jump table. An entry names a site, its target and its key. The site branches if the key
 * differs from bit 0 of the key's field, and is a NOP otherwise.
 */
#include "image/kernel/patch_reader.h"

#include "image/instructions/isa.h"

#define KEY_FLAGS UINT64_C(3)
/* In a file without symbols, so many entries in a row are no accident. */
#define FEWEST_ENTRIES 4

/* By their sizes: distances since Linux 4.20, and pointers before. */
enum jump_layout {
	LAYOUT_RELATIVE = 16,
	LAYOUT_ABSOLUTE = 24,
};

struct jump_entry {
	uint64_t site;
	uint64_t target;
	uint64_t key;
};

static struct jump_entry entry_at(const struct linked_table *table, size_t at,
				  enum jump_layout layout)
{
	if (layout == LAYOUT_RELATIVE)
		return (struct jump_entry){ tcsi_linked_relative(table, at, 4),
					    tcsi_linked_relative(table, at + 4, 4),
					    tcsi_linked_relative(table, at + 8, 8) };
	return (struct jump_entry){ tcsi_linked_pointer(table, at),
				    tcsi_linked_pointer(table, at + 8),
				    tcsi_linked_pointer(table, at + 16) };
}

static bool is_sound(const struct tcs_image *image, struct jump_entry entry)
{
	uint32_t word, at_target;

	if (tcsi_is_unplaced(image, entry.site))
		return true;
	return tcsi_code_word(image, entry.site, &word) &&
	       (tcsi_code_word(image, entry.target, &at_target) ||
		tcsi_is_unplaced(image, entry.target)) &&
	       (word == A64_NOP || word == a64_branch(entry.site, entry.target, false));
}

/* How many bytes from `start` on are sound entries. */
static size_t sound_size(const struct tcs_image *image, const struct linked_table *table,
			 size_t start, enum jump_layout layout)
{
	size_t at = start;

	while (table->size - at >= layout && is_sound(image, entry_at(table, at, layout)))
		at += layout;
	return at - start;
}

static void add_entries(struct patch_reader *reader, const struct linked_table *table,
			enum jump_layout layout)
{
	for (size_t at = 0; at < table->size; at += layout) {
		struct jump_entry entry = entry_at(table, at, layout);
		uint32_t word;

		if (!tcsi_code_word(reader->image, entry.site, &word))
			continue;
		if (tcsi_is_unplaced(reader->image, entry.target))
			entry.target = reader->image->links->hole;
		tcsi_patch_add(reader,
			       (struct patch_site){
				       .address = entry.site,
				       .word = word == A64_NOP
						       ? a64_branch(entry.site, entry.target, false)
						       : A64_NOP,
				       .variable = tcsi_patch_variable(
					       reader, entry.key & ~KEY_FLAGS, KEY_DETAIL),
				       .cause = PATCH_STATIC_KEY,
				       .when = (word == A64_NOP) != (entry.key & 1),
			       });
		reader->table->entry_count++;
	}
}

/* The table has no section of its own in vmlinux, so without symbols it is known by its entries. */
static void seek_table(struct patch_reader *reader, const struct elf_section *section,
		       struct address_range *best)
{
	static const enum jump_layout layouts[] = { LAYOUT_RELATIVE, LAYOUT_ABSOLUTE };
	uint64_t start = section->header.sh_addr;
	struct linked_table data;

	reader->out_of_memory |=
		!tcsi_linked_between(reader->image, start, start + section->header.sh_size, &data);
	for (size_t i = 0; !reader->out_of_memory && i < COUNT_OF(layouts); i++) {
		for (size_t at = 0, size; at < data.size; at += MAX(size, 8)) {
			size = sound_size(reader->image, &data, at, layouts[i]);
			if (size >= FEWEST_ENTRIES * layouts[i] && size > best->end - best->start)
				*best = (struct address_range){ start + at, start + at + size };
		}
	}
	tcsi_linked_clear(&data);
}

static bool find_table(struct patch_reader *reader, struct linked_table *table)
{
	const struct elf_file *file = reader->image->code;
	struct address_range range = { reader->symbols[LANDMARK_JUMP_TABLE],
				       reader->symbols[LANDMARK_JUMP_TABLE_END] };
	bool named = range.start && range.end;

	if (file->header.e_type == ET_REL)
		return tcsi_linked_section(reader->image, "__jump_table", table);
	for (size_t i = 0; !named && i < file->section_count; i++)
		if (strcmp(file->sections[i].name, ".rodata") == 0 ||
		    strcmp(file->sections[i].name, ".data") == 0)
			seek_table(reader, &file->sections[i], &range);
	return tcsi_linked_between(reader->image, range.start, range.end, table);
}

bool tcsi_read_static_keys(struct patch_reader *reader)
{
	enum jump_layout layout = LAYOUT_RELATIVE;
	struct linked_table table;
	bool understood;

	if (!find_table(reader, &table)) {
		reader->out_of_memory = true;
		return true;
	}
	if (sound_size(reader->image, &table, 0, layout) != table.size)
		layout = LAYOUT_ABSOLUTE;
	understood = sound_size(reader->image, &table, 0, layout) == table.size;
	if (understood)
		add_entries(reader, &table, layout);
	tcsi_linked_clear(&table);
	return understood;
}
