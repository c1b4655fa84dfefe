// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/references.h"

#include <stdlib.h>

#include "image/attributes.h"
#include "image/instructions/aarch32.h"

static uint8_t *bits_at(const struct references *references, uint64_t address)
{
	const struct image_segment *segment = tcsi_image_segment_at(references->image, address);

	if (!segment)
		return NULL;
	return references->bits[segment - references->image->segments.items] +
	       (address - segment->address) / 2;
}

unsigned tcsi_references_to(const struct references *references, uint64_t address)
{
	const uint8_t *bits = bits_at(references, address);

	return bits ? *bits : 0;
}

void tcsi_refer_to(struct references *references, uint64_t address, enum reference how)
{
	uint8_t *bits = bits_at(references, address);

	if (bits)
		*bits |= (uint8_t)how;
}

void tcsi_refer_by_pointer(struct references *references, uint32_t value)
{
	const struct image_segment *segment = tcsi_image_segment_at(references->image, value);
	uint64_t offset = segment ? value - segment->address : 0;

	if (segment &&
	    (value & 1 || tcsi_aarch32_likely_isa(segment->bytes + offset, segment->size - offset,
						  value, TCS_ISA_T32) == TCS_ISA_A32))
		tcsi_refer_to(references, value & ~1U, REFERENCE_POINTER);
}

/* Arm's relocations keep their addends in place, so this finds those of a shared library too. */
static void read_pointers(struct references *references, const struct elf_file *file)
{
	for (size_t i = 0; i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];
		struct cursor data;

		if (program->p_type != PT_LOAD || !(program->p_flags & PF_W))
			continue;
		data = tcsi_elf_bytes_at(file, program->p_vaddr, program->p_filesz);
		while (data.end - data.next >= 4)
			tcsi_refer_by_pointer(references,
					      (uint32_t)tcsi_elf_number(file, &data, 4));
	}
}

/* The table is no code, and each of its handlers is a function. */
static void read_vectors(struct references *references)
{
	const struct image_segment *first = references->image->segments.items;
	size_t count = tcsi_image_vectors(references->image);

	for (size_t i = 0; i < count; i++) {
		uint32_t handler = load32(first->bytes + 4 * i);

		tcsi_refer_to(references, first->address + 4 * i, REFERENCE_LOAD);
		tcsi_refer_to(references, first->address + 4 * i + 2, REFERENCE_LOAD);
		if (handler & 1)
			tcsi_refer_to(references, handler - 1, REFERENCE_CALL);
	}
}

bool tcsi_references_init(struct references *references, const struct tcs_image *image)
{
	references->image = image;
	references->bits = calloc(image->segments.count, sizeof(*references->bits));
	if (!references->bits)
		return false;
	for (size_t i = 0; i < image->segments.count; i++) {
		references->bits[i] = calloc((size_t)(image->segments.items[i].size / 2 + 1), 1);
		if (!references->bits[i])
			return false;
	}
	read_vectors(references);
	if (image->code)
		read_pointers(references, image->code);
	return true;
}

void tcsi_references_free(struct references *references)
{
	for (size_t i = 0; references->bits && i < references->image->segments.count; i++)
		free(references->bits[i]);
	free(references->bits);
}
