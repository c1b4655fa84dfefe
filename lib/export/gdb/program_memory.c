// SPDX-License-Identifier: BSD-3-Clause
/* What of the program's memory the binaries tell, and which addresses they leave free. */
#include "export/gdb/program.h"

#include "flow/context.h"

static bool is_spare(const struct debugged_program *program, uint64_t start)
{
	const struct space *space = context_of(program->context)->space;
	uint64_t end = start + spare_size(program->architecture);

	for (size_t i = 0; i < space->mappings.count; i++)
		if (space->mappings.items[i].public.start < end &&
		    space->mappings.items[i].public.end > start)
			return false;
	for (size_t i = 0; i < program->objects.count; i++) {
		const struct loaded_object *object = &program->objects.items[i];

		for (size_t j = 0; j < object->file->program_count; j++) {
			const GElf_Phdr *segment = &object->file->programs[j];
			uint64_t address = segment->p_vaddr + object->bias;

			if (segment->p_type == PT_LOAD && address < end &&
			    address + segment->p_memsz > start)
				return false;
		}
	}
	return true;
}

/* No AArch64 program can use these addresses, which have more than 52 bits. */
uint64_t tcsi_find_spare(const struct debugged_program *program)
{
	uint64_t size = spare_size(program->architecture), start = 0xc0000000;

	if (program->architecture->word == 8)
		return UINT64_C(0x0055500000000000);
	while (start > size && !is_spare(program, start))
		start -= size / 2;
	return start;
}

static size_t read_constants(const struct loaded_object *object, uint64_t address, uint8_t *bytes,
			     size_t size)
{
	for (size_t i = 0; i < object->file->section_count; i++) {
		const struct elf_section *section = &object->file->sections[i];
		struct cursor contents = tcsi_elf_section_bytes(object->file, section);
		uint64_t offset = address - object->bias - section->header.sh_addr;

		if ((section->header.sh_flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC &&
		    offset < (size_t)(contents.end - contents.next)) {
			size = MIN(size, (size_t)(contents.end - contents.next) - (size_t)offset);
			memcpy(bytes, contents.next + offset, size);
			return size;
		}
	}
	return 0;
}

/* An executable segment may hold variables too, of which the file has only the first values. */
static size_t before_variables(const struct loaded_object *object, uint64_t address, size_t size)
{
	for (size_t i = 0; i < object->file->section_count; i++) {
		const GElf_Shdr *header = &object->file->sections[i].header;
		uint64_t start = header->sh_addr + object->bias;

		if ((header->sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR | SHF_TLS)) !=
			    (SHF_ALLOC | SHF_WRITE) ||
		    !header->sh_size)
			continue;
		if (address - start < header->sh_size)
			return 0;
		size = (size_t)MIN(size, start - address);
	}
	return size;
}

size_t tcsi_program_read(const struct debugged_program *program, const struct tcs_context *context,
			 uint64_t address, uint8_t *bytes, size_t size)
{
	size_t count;

	for (size_t i = 0; i < program->objects.count; i++)
		if (program->objects.items[i].is_listed)
			size = before_variables(&program->objects.items[i], address, size);
	count = tcsi_space_read(context_of(context)->space, address, bytes, size);
	for (size_t i = 0; !count && i < program->objects.count; i++)
		if (program->objects.items[i].is_listed)
			count = read_constants(&program->objects.items[i], address, bytes, size);
	return count;
}
