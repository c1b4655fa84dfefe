// SPDX-License-Identifier: BSD-3-Clause
/* Where an ELF file's code is, and whether the file can stand for code that ran. */
#include "image/image_private.h"

#include "util/error.h"

/* Judged by sections, because eu-strip leaves the program headers as they were. */
bool tcsi_elf_is_debug_only(const struct elf_file *file)
{
	bool emptied = false;

	for (size_t i = 0; i < file->section_count; i++) {
		if (!section_is_code(&file->sections[i]))
			continue;
		if (file->sections[i].header.sh_type != SHT_NOBITS)
			return false;
		emptied = true;
	}
	return emptied;
}

bool tcsi_elf_is_debug_part(const struct elf_file *file)
{
	bool has_dwarf = false;

	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if (header->sh_flags & SHF_ALLOC && header->sh_size && header->sh_type != SHT_NOTE)
			return false;
		has_dwarf |= strstr(file->sections[i].name, "debug_") != NULL;
	}
	return has_dwarf && !file->program_count;
}

bool tcsi_elf_has_symbols(const struct elf_file *file)
{
	return tcsi_elf_section_of_type(file, SHT_SYMTAB);
}

bool tcsi_elf_has_lines(const struct elf_file *file)
{
	return tcsi_elf_section(file, ".debug_line") || tcsi_elf_section(file, ".zdebug_line");
}

bool tcsi_elf_is_kernel(const struct elf_file *file)
{
	return file->header.e_type != ET_REL && tcsi_elf_section(file, ".head.text") &&
	       tcsi_elf_section(file, ".init.text");
}

static struct tcs_error *check_kind(const struct elf_file *file, const char *path)
{
	const GElf_Ehdr *header = &file->header;

	if (header->e_type == ET_REL)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: a relocatable object, whose code has no addresses yet; give "
				  "the linked program",
				  path);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: %s, not a program or library; give the linked program", path,
				  header->e_type == ET_CORE ? "a core dump"
							    : "an unknown ELF type");
	if (header->e_machine == EM_ARM && header->e_ident[EI_DATA] == ELFDATA2MSB &&
	    !(header->e_flags & EF_ARM_BE8))
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: BE32 code, which Armv7 and later cannot run; link it with "
				  "--be8",
				  path);
	if (tcsi_elf_is_debug_only(file))
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: only debug information, without the code; give the program "
				  "that it was split from",
				  path);
	return NULL;
}

static struct tcs_error *add_segment(struct tcs_image *image, uint64_t address, uint64_t size,
				     uint64_t offset)
{
	const struct elf_file *file = image->code;

	if (!size)
		return NULL;
	if (!elf_holds(file, offset, size))
		return tcsi_elf_truncated(file, image->path, "code");
	if (size > UINT64_MAX - address)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: damaged ELF file: its code runs off the end of the address "
				  "space; copy or build it again",
				  image->path);
	if (!ARRAY_PUSH(&image->segments,
			(struct image_segment){ address, size, offset, file->map.bytes + offset }))
		return tcsi_error_memory();
	return NULL;
}

static struct tcs_error *add_segments(struct tcs_image *image)
{
	const struct elf_file *file = image->code;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];

		if (program->p_type == PT_LOAD && program->p_flags & PF_X)
			error = add_segment(image, program->p_vaddr, program->p_filesz,
					    program->p_offset);
	}
	for (size_t i = 0; !error && !file->program_count && i < file->section_count; i++) {
		const GElf_Shdr *section = &file->sections[i].header;

		if (section_is_code(&file->sections[i]) && section->sh_type != SHT_NOBITS)
			error = add_segment(image, section->sh_addr, section->sh_size,
					    section->sh_offset);
	}
	return error;
}

/*
 * Nothing says which overlay was in memory, and missing code is better than wrong code. The rest
 * of the file stays usable: 32-bit Linux overlays only its vectors.
 */
static void drop_overlays(struct tcs_image *image)
{
	struct image_segment *segments = image->segments.items;
	uint64_t reached = 0;
	size_t kept = 0;

	for (size_t i = 0; i < image->segments.count; i++) {
		struct image_segment segment = segments[i];
		uint64_t start = MAX(segment.address, reached);
		uint64_t end = segment.address + segment.size;
		uint64_t skip = start - segment.address;

		reached = MAX(reached, end);
		if (i + 1 < image->segments.count)
			end = MIN(end, segments[i + 1].address);
		if (start < end)
			segments[kept++] = (struct image_segment){ start, end - start,
								   segment.file_offset + skip,
								   segment.bytes + skip };
	}
	image->segments.count = kept;
}

static uint64_t lowest_address(const struct tcs_image *image)
{
	const struct elf_file *file = image->code;
	uint64_t lowest = image->segments.items[0].address;

	for (size_t i = 0; i < file->program_count; i++)
		if (file->programs[i].p_type == PT_LOAD && file->programs[i].p_memsz)
			lowest = MIN(lowest, file->programs[i].p_vaddr);
	return lowest;
}

struct tcs_error *tcsi_image_read_layout(struct tcs_image *image)
{
	const GElf_Ehdr *header = &image->code->header;
	struct tcs_error *error = check_kind(image->code, image->path);

	if (!error)
		error = add_segments(image);
	if (error)
		return error;
	if (!image->segments.count)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: no executable code in this ELF file; give the program that "
				  "ran",
				  image->path);
	SORT_BY_ADDRESS(&image->segments);
	drop_overlays(image);
	if (!image->segments.count)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: all of its code is in overlays; give the one that ran as a "
				  "raw image",
				  image->path);
	image->machine = elf_machine(image->code);
	image->unpatched_kernel = tcsi_elf_is_kernel(image->code);
	image->base = lowest_address(image) & ~(SMALLEST_PAGE - 1);
	/* A relocatable kernel is ET_DYN too, but is linked where it runs, in the upper half. */
	image->needs_address =
		header->e_type == ET_DYN && !(image->base >> 63) && !image->unpatched_kernel;
	return NULL;
}
