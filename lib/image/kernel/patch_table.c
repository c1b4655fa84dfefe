// SPDX-License-Identifier: BSD-3-Clause
#include "image/kernel/patch_reader.h"

#include <stdlib.h>

#include "image/instructions/isa.h"
#include "image/kernel/capabilities.h"

struct variable_entry {
	struct variable_key {
		uint64_t subject;
		uint64_t detail;
	} key;
	uint32_t number;
};

uint32_t tcsi_patch_variable(struct patch_reader *reader, uint64_t subject, uint64_t detail)
{
	struct variable_entry *entry =
		tcsi_table_get(&reader->variables, &(struct variable_key){ subject, detail });

	reader->out_of_memory |= !entry;
	if (entry && !entry->number)
		entry->number = reader->table->variable_count++;
	return entry ? entry->number : 0;
}

void tcsi_patch_add(struct patch_reader *reader, struct patch_site site)
{
	site.entry = reader->table->entry_count;
	reader->out_of_memory |= !ARRAY_PUSH(&reader->table->sites, site);
}

/* The sites of a table that was misread could be anywhere, so none of them is kept. */
static void read_table(struct patch_reader *reader, bool (*read)(struct patch_reader *reader),
		       const char *name)
{
	struct patch_table *table = reader->table;
	size_t sites = table->sites.count, replacements = table->replacements.count;

	if (read(reader))
		return;
	table->sites.count = sites;
	table->replacements.count = replacements;
	table->unread = name;
}

/* Each is a list of the distances to instructions that get a constant at boot. */
static bool read_runtime_constants(struct patch_reader *reader)
{
	const struct elf_file *file = reader->image->code;

	for (size_t i = 0; i < file->section_count; i++) {
		const char *name = file->sections[i].name;
		bool pointer = strncmp(name, "runtime_ptr_", strlen("runtime_ptr_")) == 0;
		struct linked_table list;

		if (!pointer && strncmp(name, "runtime_shift_", strlen("runtime_shift_")) != 0)
			continue;
		reader->out_of_memory |= !tcsi_linked_section(reader->image, name, &list);
		for (size_t at = 0; !reader->out_of_memory && at + 4 <= list.size; at += 4) {
			struct patch_site site = { .address = tcsi_linked_relative(&list, at, 4),
						   .cause = PATCH_COMPUTED };

			for (unsigned words = pointer ? 4 : 1; words--; site.address += 4)
				if (tcsi_code_word(reader->image, site.address, &site.word))
					tcsi_patch_add(reader, site);
		}
		tcsi_linked_clear(&list);
	}
	return true;
}

/* Where a module's ADRP may have become a branch to a veneer, for Cortex-A53 erratum 843419. */
static bool read_veneers(struct patch_reader *reader)
{
	const struct module_links *links = reader->image->links;

	for (size_t i = 0; links && i < links->veneers.count; i++) {
		uint64_t address = links->veneers.items[i];

		tcsi_patch_add(reader, (struct patch_site){
					       .address = address,
					       .word = a64_branch(address, links->hole, false),
					       .variable = reader->table->variable_count++,
					       .cause = PATCH_ALTERNATIVE,
					       .when = true,
				       });
		reader->table->entry_count++;
	}
	return true;
}

static int compare_sites(const void *left, const void *right)
{
	const struct patch_site *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->entry, b->entry);
}

static void find_steering_sites(struct patch_table *table, const struct tcs_image *image)
{
	struct patch_site *sites = table->sites.items;

	for (size_t first = 0, end; first < table->sites.count; first = end) {
		uint32_t word = 0;
		bool steers;

		tcsi_code_word(image, sites[first].address, &word);
		steers = a64_takes_atom(word);
		for (end = first;
		     end < table->sites.count && sites[end].address == sites[first].address; end++)
			steers |= a64_takes_atom(sites[end].word);
		for (size_t i = first; i < end; i++)
			sites[i].steers = steers;
	}
}

static bool read_all(struct patch_table *table, struct tcs_image *image)
{
	struct patch_reader reader = { .table = table,
				       .image = image,
				       .variables = TABLE_OF(struct variable_entry,
							     struct variable_key) };

	tcsi_find_landmarks(image, reader.symbols);
	read_table(&reader, tcsi_read_alternatives, "alternatives");
	read_table(&reader, tcsi_read_static_keys, "static keys");
	read_table(&reader, tcsi_read_hook_keys, "security hooks");
	read_table(&reader, read_runtime_constants, "run-time constants");
	read_table(&reader, read_veneers, "veneers");
	table->lasting_count = table->variable_count;
	read_table(&reader, tcsi_read_ftrace_entries, "ftrace entries");
	tcsi_table_clear(&reader.variables);
	if (table->sites.count)
		qsort(table->sites.items, table->sites.count, sizeof(struct patch_site),
		      compare_sites);
	SORT_BY_ADDRESS(&table->replacements);
	find_steering_sites(table, image);
	table->key_writer = reader.symbols[LANDMARK_KEY_QUEUER]
				    ? reader.symbols[LANDMARK_KEY_QUEUER]
				    : reader.symbols[LANDMARK_KEY_WRITER];
	return tcsi_name_capabilities(image, reader.symbols, table->named) && !reader.out_of_memory;
}

bool tcsi_has_patches(const struct tcs_image *image)
{
	return image->machine == IMAGE_MACHINE_AARCH64 && image->code &&
	       (image->unpatched_kernel || tcsi_elf_is_kernel(image->code));
}

const struct patch_table *tcsi_patch_table(struct tcs_image *image)
{
	struct patch_table *table = image->patches;

	if (table)
		return table;
	table = calloc(1, sizeof(*table));
	if (!table)
		return NULL;
	table->variable_count = table->lasting_count = CAPABILITY_LIMIT;
	for (size_t i = 0; i < NAMED_COUNT; i++)
		table->named[i] = NO_VARIABLE;
	if (tcsi_has_patches(image) && !read_all(table, image)) {
		tcsi_patch_table_free(table);
		return NULL;
	}
	return image->patches = table;
}

void tcsi_patch_table_free(struct patch_table *table)
{
	if (!table)
		return;
	free(table->sites.items);
	free(table->replacements.items);
	free(table->required);
	free(table);
}

bool tcsi_is_replacement(const struct patch_table *table, uint64_t address)
{
	size_t count = COUNT_UP_TO(&table->replacements, address);

	return count && address < table->replacements.items[count - 1].end;
}
