// SPDX-License-Identifier: BSD-3-Clause
/*
 * The section .altinstructions. An entry has the distances to the site and to its replacement, a
 * capability, and the two lengths. A replacement of no length is a callback that writes the site.
 */
#include "image/kernel/patch_reader.h"

#include "image/instructions/isa.h"

#define ENTRY_SIZE 12
/* Since Linux 6.1. Before, every callback had the number after the last capability. */
#define CALLBACK_BIT 0x8000U

struct alternative {
	uint64_t site;
	uint64_t source; /* the replacement, or the callback */
	unsigned capability;
	unsigned size;
	bool has_callback;
};

/* Writes a distance, in words, to the bits that the mask selects. */
static uint32_t with_distance(uint32_t word, uint64_t distance, uint32_t mask)
{
	return (word & ~mask) | ((uint32_t)(distance >> 2) * (mask & -mask) & mask);
}

static uint32_t move_adrp(uint32_t word, uint64_t from, uint64_t to)
{
	uint64_t pages = sign_extend((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21);

	return a64_with_pages(word, pages + (from >> 12) - (to >> 12));
}

/* A word of a replacement as it must be at the site, to lead where it did. */
static uint32_t move_word(const struct alternative *entry, unsigned offset, uint32_t word)
{
	struct instruction branch = tcsi_a64_classify(word, entry->source + offset, false);
	uint64_t distance = branch.target - (entry->site + offset);

	if ((word & A64_ADRP_MASK) == A64_ADRP)
		return move_adrp(word, entry->source + offset, entry->site + offset);
	if (!branch_is_direct(branch.branch) || branch.target - entry->source <= entry->size)
		return word;
	if (!branch.conditional)
		return with_distance(word, distance, 0x03ffffff);
	return with_distance(word, distance, (word >> 25 & 0x3f) == 0x1b ? 0x0007ffe0 : 0x00ffffe0);
}

static bool add_replacement(struct patch_reader *reader, const struct alternative *entry)
{
	struct patch_site site = { .variable = entry->capability,
				   .cause = PATCH_ALTERNATIVE,
				   .when = true };

	for (unsigned offset = 0; offset < entry->size; offset += 4) {
		if (!tcsi_code_word(reader->image, entry->source + offset, &site.word))
			return false;
		site.address = entry->site + offset;
		site.word = move_word(entry, offset, site.word);
		tcsi_patch_add(reader, site);
	}
	reader->out_of_memory |=
		!ARRAY_PUSH(&reader->table->replacements,
			    (struct address_range){ entry->source, entry->source + entry->size });
	return true;
}

/*
 * The commonest callback writes NOPs if the CPUs have the capability. Each of the others that has
 * a branch or an ISB at its sites writes NOPs there too, for reasons of its own. The rest compute
 * constants.
 */
static void add_callback(struct patch_reader *reader, const struct alternative *entry)
{
	struct patch_site site = { .variable = entry->capability,
				   .cause = PATCH_ALTERNATIVE,
				   .when = true };
	bool steers = false;
	uint32_t word = 0;

	for (unsigned offset = 0; offset < entry->size; offset += 4)
		steers |= tcsi_code_word(reader->image, entry->site + offset, &word) &&
			  a64_takes_atom(word);
	if (entry->source != reader->symbols[LANDMARK_WRITE_NOPS]) {
		site.cause = steers ? PATCH_ALTERNATIVE : PATCH_COMPUTED;
		site.variable =
			steers ? tcsi_patch_variable(reader, entry->source, entry->capability) : 0;
	}
	if (steers && entry->source == reader->symbols[LANDMARK_SPECTRE_V4_CALL])
		reader->table->named[NAMED_SPECTRE_V4_CALL] = site.variable;
	for (unsigned offset = 0; offset < entry->size; offset += 4) {
		site.address = entry->site + offset;
		site.word = A64_NOP;
		if (site.cause == PATCH_COMPUTED)
			tcsi_code_word(reader->image, site.address, &site.word);
		tcsi_patch_add(reader, site);
	}
}

static bool read_entry(struct patch_reader *reader, const struct linked_table *table, size_t at)
{
	const uint8_t *bytes = table->bytes + at;
	unsigned number = load16(bytes + 8), replacement_size = bytes[11];
	struct alternative entry = { tcsi_linked_relative(table, at, 4),
				     tcsi_linked_relative(table, at + 4, 4), number & ~CALLBACK_BIT,
				     bytes[10], !replacement_size };
	uint32_t word;

	if (entry.capability >= CAPABILITY_LIMIT || entry.size % 4 ||
	    (!entry.has_callback && (replacement_size != entry.size || number & CALLBACK_BIT)))
		return false;
	if (tcsi_is_unplaced(reader->image, entry.site))
		return true;
	if (!tcsi_code_word(reader->image, entry.site, &word) ||
	    (entry.size && !tcsi_code_word(reader->image, entry.site + entry.size - 4, &word)))
		return false;
	if (!entry.has_callback)
		return add_replacement(reader, &entry);
	add_callback(reader, &entry);
	return true;
}

bool tcsi_read_alternatives(struct patch_reader *reader)
{
	struct linked_table table;
	bool understood;

	reader->out_of_memory |= !tcsi_linked_section(reader->image, ".altinstructions", &table);
	understood = table.size % ENTRY_SIZE == 0;
	for (size_t at = 0; understood && !reader->out_of_memory && at < table.size;
	     at += ENTRY_SIZE, reader->table->entry_count++)
		understood = read_entry(reader, &table, at);
	tcsi_linked_clear(&table);
	return understood;
}
