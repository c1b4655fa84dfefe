// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/go_table.h"

#include <string.h>

#include "image/elf/tables.h"
#include "util/array.h"

#define HEADER_SIZE 8
/* Go makes no Thumb code. */
#define INSTRUCTION_SIZE 4
/* Where runtime.moduledata has its `text`, in words. */
#define MODULE_TEXT 22
/* The words of an ElfN_Rela. */
#define RELOCATION_PLACE 0
#define RELOCATION_ADDEND 2

/* The words of 32 bits that follow a function's address. */
enum function_field {
	FIELD_NAME = 0,
	FIELD_FILE_NUMBERS = 4,
	FIELD_LINES = 5,
	FIELD_UNIT = 7,
};

/* Empty if that is past the end. */
static struct cursor after(struct cursor bytes, uint64_t offset)
{
	tcsi_read_block(&bytes, offset);
	return bytes;
}

static uint64_t number_at(const struct elf_file *file, struct cursor bytes, uint64_t offset,
			  unsigned size)
{
	bytes = after(bytes, offset);
	return tcsi_elf_number(file, &bytes, size);
}

static const char *string_at(struct cursor bytes, uint64_t offset)
{
	bytes = after(bytes, offset);
	if (bytes.next == bytes.end || !memchr(bytes.next, 0, (size_t)(bytes.end - bytes.next)))
		return NULL;
	return (const char *)bytes.next;
}

/*
 * The first relocation whose word at `column` has a value; empty if there is none. In a
 * position-independent file, a pointer's value may be only there.
 */
static struct cursor find_relocation(const struct elf_file *file, unsigned column, uint64_t value)
{
	unsigned size = elf_address_size(file);
	struct cursor entry = tcsi_elf_bytes_at(file, tcsi_elf_dynamic(file, DT_RELA),
						tcsi_elf_dynamic(file, DT_RELASZ));

	while (entry.next != entry.end &&
	       number_at(file, entry, (uint64_t)column * size, size) != value)
		entry = after(entry, UINT64_C(3) * size);
	return entry;
}

static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
	unsigned size = elf_address_size(file);
	uint64_t value = number_at(file, tcsi_elf_bytes_at(file, address, size), 0, size);

	return value ? value
		     : number_at(file, find_relocation(file, RELOCATION_PLACE, address),
				 (uint64_t)RELOCATION_ADDEND * size, size);
}

/* The module's data begins with a pointer to the table. 0 if it is not found. */
static uint64_t find_module(const struct elf_file *file, uint64_t header)
{
	unsigned size = elf_address_size(file);
	uint64_t place = number_at(file, find_relocation(file, RELOCATION_ADDEND, header), 0, size);

	for (size_t i = 0; !place && i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];
		struct cursor bytes = tcsi_elf_bytes_at(file, program->p_vaddr, program->p_filesz);

		for (uint64_t at = program->p_vaddr;
		     program->p_type == PT_LOAD && program->p_flags & PF_W &&
		     bytes.next != bytes.end;
		     at += size)
			if (tcsi_elf_number(file, &bytes, size) == header)
				return at;
	}
	return place;
}

/* The header has it until Go 1.25. */
static uint64_t find_text(const struct elf_file *file, uint64_t header)
{
	uint64_t size = elf_address_size(file);
	uint64_t text = pointer_at(file, header + HEADER_SIZE + 2 * size);
	uint64_t module = text ? 0 : find_module(file, header);

	return module ? pointer_at(file, module + MODULE_TEXT * size) : text;
}

static unsigned version_of(const struct elf_file *file, struct cursor header)
{
	uint64_t magic = tcsi_elf_number(file, &header, 4);
	uint64_t padding = tcsi_elf_number(file, &header, 2);

	if (padding || cursor_byte(&header) != INSTRUCTION_SIZE ||
	    cursor_byte(&header) != elf_address_size(file))
		return 0;
	/* Go 1.20 changed its number, and nothing that is read here. */
	if (magic == 0xfffffff0 || magic == 0xfffffff1)
		return 18;
	return magic == 0xfffffffa ? 16 : magic == 0xfffffffb ? 2 : 0;
}

static uint64_t start_of(const struct go_table *table, size_t number)
{
	return table->text + number_at(table->file, table->index,
				       UINT64_C(2) * table->entry_size * number, table->entry_size);
}

static struct cursor record_of(const struct go_table *table, size_t number)
{
	return after(table->functions,
		     number_at(table->file, table->index,
			       (UINT64_C(2) * number + 1) * table->entry_size, table->entry_size));
}

static void find_parts(struct go_table *table, struct cursor whole)
{
	struct cursor *parts[] = { &table->names, &table->unit_files, &table->files, &table->values,
				   &table->functions };
	unsigned size = elf_address_size(table->file);
	struct cursor header = after(whole, HEADER_SIZE + size);

	if (table->version == 2) {
		table->names = table->files = table->values = table->functions = whole;
		table->index = header;
		table->unit_files =
			after(whole, number_at(table->file, header,
					       (UINT64_C(2) * table->count + 1) * size, 4));
		return;
	}
	header = after(header, table->version == 18 ? 2 * size : size);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = after(whole, tcsi_elf_number(table->file, &header, size));
	table->index = table->functions;
}

static bool open_at(struct go_table *table, const struct elf_file *file, uint64_t address)
{
	struct cursor whole = tcsi_elf_bytes_at(file, address, UINT64_MAX);
	unsigned size = elf_address_size(file), version = version_of(file, whole);
	uint64_t count = number_at(file, whole, HEADER_SIZE, size);

	if (!version || !count || count > UINT32_MAX / 16)
		return false;
	*table = (struct go_table){ .file = file,
				    .version = version,
				    .entry_size = version == 18 ? 4 : size,
				    .count = (size_t)count };
	find_parts(table, whole);
	/* The index and the first function's own record both give its address. */
	if (after(table->index, (2 * count + 1) * table->entry_size).overrun ||
	    start_of(table, 0) >= start_of(table, table->count) ||
	    start_of(table, 0) != number_at(file, record_of(table, 0), 0, table->entry_size))
		return false;
	if (version == 18)
		table->text = find_text(file, address);
	return true;
}

static bool has_go_note(const struct elf_file *file)
{
	for (size_t i = 0; i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];
		struct cursor notes = tcsi_elf_bytes_at(file, program->p_vaddr, program->p_filesz);

		if (program->p_type == PT_NOTE && notes.next &&
		    memmem(notes.next, (size_t)(notes.end - notes.next), "Go\0", 4))
			return true;
	}
	return false;
}

/* A C linker merges the table's section with others, and sstrip removes all sections. */
static bool search_segments(struct go_table *table, const struct elf_file *file)
{
	for (size_t i = 0; i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];
		struct cursor bytes = tcsi_elf_bytes_at(file, program->p_vaddr, program->p_filesz);

		for (uint64_t address = program->p_vaddr;
		     program->p_type == PT_LOAD && bytes.next != bytes.end;
		     address += 4, bytes = after(bytes, 4))
			if (version_of(file, bytes) && open_at(table, file, address))
				return true;
	}
	return false;
}

bool tcsi_go_table_open(struct go_table *table, const struct elf_file *file)
{
	const struct elf_section *section = tcsi_elf_section(file, ".gopclntab");
	bool found = section ? open_at(table, file, section->header.sh_addr)
			     : (tcsi_elf_section(file, ".go.buildinfo") || has_go_note(file)) &&
				       search_segments(table, file);

	return found && (table->version != 18 || table->text);
}

size_t tcsi_go_functions_up_to(const struct go_table *table, uint64_t address)
{
	size_t low = 0;

	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t field(const struct go_table *table, struct cursor record, enum function_field which)
{
	return number_at(table->file, record, table->entry_size + 4 * (unsigned)which, 4);
}

/* An offset of 0 stands for none. */
static struct cursor values_at(const struct go_table *table, uint64_t offset)
{
	return offset ? after(table->values, offset) : (struct cursor){ 0 };
}

struct go_function tcsi_go_function(const struct go_table *table, size_t number)
{
	struct cursor record = record_of(table, number);

	return (struct go_function){
		.start = start_of(table, number),
		.end = start_of(table, number + 1),
		.name = record.overrun ? NULL
				       : string_at(table->names, field(table, record, FIELD_NAME)),
		.file_numbers = values_at(table, field(table, record, FIELD_FILE_NUMBERS)),
		.lines = values_at(table, field(table, record, FIELD_LINES)),
		.unit = table->version == 2 ? 0 : field(table, record, FIELD_UNIT),
	};
}

/* Each step is a change of the value, with its sign in bit 0, and then a distance. */
bool tcsi_go_next_value(struct go_value *value)
{
	uint32_t change = (uint32_t)tcsi_read_uleb128(&value->changes);

	if (!change && value->begun)
		return false;
	value->begun = true;
	value->value += change & 1 ? ~(change >> 1) : change >> 1;
	value->end += (uint64_t)(uint32_t)tcsi_read_uleb128(&value->changes) * INSTRUCTION_SIZE;
	return !value->changes.overrun;
}

const char *tcsi_go_file(const struct go_table *table, const struct go_function *function,
			 uint32_t number)
{
	struct cursor entry = after(table->unit_files, 4 * (function->unit + number));
	uint64_t offset = tcsi_elf_number(table->file, &entry, 4);

	return entry.overrun || (table->version == 2 && !number) ? NULL
								 : string_at(table->files, offset);
}
