// SPDX-License-Identifier: BSD-3-Clause
/* Function bounds from .eh_frame and .ARM.exidx.  */
#include "image/functions/claims.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define EXIDX_CANTUNWIND 1
#define EXIDX_INLINE 0x80000000

struct frames {
	const struct elf_file *file;
	struct cursor bytes;
	uint64_t address;
};

static struct frames frames_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
	return (struct frames){ file, tcsi_elf_bytes_at(file, address, size), address };
}

/* Sets `overrun` for an encoding that it cannot resolve. */
static uint64_t read_pointer(const struct frames *frames, struct cursor *cursor, unsigned encoding)
{
	uint64_t here = frames->address + (uint64_t)(cursor->next - frames->bytes.next);
	unsigned format = encoding & 7;
	bool is_signed = encoding & DW_EH_PE_signed;
	uint64_t value = 0;

	if (format == DW_EH_PE_uleb128) {
		value = is_signed ? tcsi_read_sleb128(cursor) : tcsi_read_uleb128(cursor);
	} else if (format <= DW_EH_PE_udata8) {
		unsigned size = format ? 1U << (format - 1) : elf_address_size(frames->file);

		value = tcsi_elf_number(frames->file, cursor, size);
		if (is_signed)
			value = sign_extend(value, 8 * size);
	} else {
		cursor->overrun = true;
	}
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return value + here;
	if (encoding & 0xf0)
		cursor->overrun = true;
	return value;
}

/* Returns as dwarf_next_cfi() does. */
static int read_entry(const struct frames *frames, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): libdw only reads it */
	Elf_Data data = { .d_buf = (void *)(uintptr_t)frames->bytes.next,
			  .d_size = (size_t)(frames->bytes.end - frames->bytes.next) };

	*next = offset;
	return dwarf_next_cfi(frames->file->header.e_ident, &data, true, offset, next, entry);
}

/* How the FDEs of a CIE encode addresses, which libdw does not tell; DW_EH_PE_omit if unknown. */
static unsigned address_encoding(const struct frames *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor data;
	const char *letter;
	unsigned encoding;

	if (read_entry(frames, offset, &offset, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	letter = entry.cie.augmentation;
	if (*letter != 'z')
		return *letter ? DW_EH_PE_omit : DW_EH_PE_absptr;
	data = (struct cursor){ entry.cie.augmentation_data,
				entry.cie.augmentation_data + entry.cie.augmentation_data_size,
				false };
	for (letter++; *letter && *letter != 'R'; letter++) {
		if (*letter == 'P')
			read_pointer(frames, &data, cursor_byte(&data) & 0xfU);
		else if (*letter == 'L')
			cursor_byte(&data);
		else if (!strchr("SBG", *letter))
			return DW_EH_PE_omit;
	}
	encoding = *letter ? cursor_byte(&data) : DW_EH_PE_absptr;
	return data.overrun ? DW_EH_PE_omit : encoding;
}

static bool claim_fde(const struct frames *frames, const Dwarf_FDE *fde, struct claims *entries)
{
	unsigned encoding = address_encoding(frames, fde->CIE_pointer);
	struct cursor record = { fde->start, fde->end, false };
	struct claim claim = { .kind = CLAIM_FDE };
	uint64_t size;

	claim.start = elf_code_address(frames->file, read_pointer(frames, &record, encoding));
	size = read_pointer(frames, &record, encoding & 0xf);
	claim.end = saturating_end(claim.start, size);
	return record.overrun || !size || ARRAY_PUSH(entries, claim);
}

/*
 * Without sections, .eh_frame_hdr tells where the records start and how many are FDEs. The count
 * matters: ld.so's records have no terminator.
 */
static struct frames find_frames(const struct elf_file *file, uint64_t *limit)
{
	const struct elf_section *section = tcsi_elf_section(file, ".eh_frame");
	const GElf_Phdr *program = tcsi_elf_program(file, PT_GNU_EH_FRAME);
	struct frames header;
	struct cursor cursor;
	uint64_t address;
	uint64_t count;
	uint32_t fields;

	*limit = UINT64_MAX;
	if (section && section->header.sh_flags & SHF_ALLOC)
		return frames_at(file, section->header.sh_addr, section->header.sh_size);
	if (!program)
		return (struct frames){ 0 };
	header = frames_at(file, program->p_vaddr, program->p_filesz);
	cursor = header.bytes;
	fields = (uint32_t)cursor_number(&cursor, 4);
	address = read_pointer(&header, &cursor, fields >> 8 & 0xff);
	if (cursor.overrun || (fields & 0xff) != 1)
		return (struct frames){ 0 };
	count = read_pointer(&header, &cursor, fields >> 16 & 0xff);
	if (!cursor.overrun)
		*limit = count;
	return frames_at(file, address, UINT64_MAX);
}

static bool claim_fdes(const struct elf_file *file, struct claims *entries)
{
	uint64_t limit;
	struct frames frames = find_frames(file, &limit);
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next; frames.bytes.next && entries->count < limit;
	     offset = next) {
		int result = read_entry(&frames, offset, &next, &entry);

		/* After a bad entry there is a next one, unless its length is what was bad. */
		if (result > 0 || next <= offset)
			break;
		if (!result && !dwarf_cfi_cie_p(&entry) && !claim_fde(&frames, &entry.fde, entries))
			return false;
	}
	return true;
}

/*
 * Linkers merge neighbouring entries whose second words are equal: those that cannot unwind, and
 * those that hold their unwind instructions themselves. One that points to .ARM.extab stays.
 */
static enum claim_kind exidx_kind(uint64_t word)
{
	if (word == EXIDX_CANTUNWIND)
		return CLAIM_NONE;
	return word & EXIDX_INLINE ? CLAIM_MERGED_EXIDX : CLAIM_EXIDX;
}

static bool claim_exidx(const struct elf_file *file, uint64_t address, uint64_t size,
			struct claims *entries)
{
	struct cursor table = tcsi_elf_bytes_at(file, address, size);

	for (; table.end - table.next >= 8; address += 8) {
		uint64_t offset = sign_extend(tcsi_elf_number(file, &table, 4), 31);
		enum claim_kind kind = exidx_kind(tcsi_elf_number(file, &table, 4));

		if (!ARRAY_PUSH(entries,
				(struct claim){ .start = elf_code_address(file, address + offset),
						.end = UINT64_MAX,
						.kind = kind }))
			return false;
	}
	return true;
}

static bool claim_exidx_tables(const struct elf_file *file, struct claims *entries)
{
	const GElf_Phdr *program = tcsi_elf_program(file, PT_ARM_EXIDX);

	if (!file->section_count && program)
		return claim_exidx(file, program->p_vaddr, program->p_filesz, entries);
	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if (header->sh_type == SHT_ARM_EXIDX &&
		    !claim_exidx(file, header->sh_addr, header->sh_size, entries))
			return false;
	}
	return true;
}

bool tcsi_claim_unwind(const struct elf_file *file, struct claims *entries)
{
	if (!claim_fdes(file, entries) ||
	    (file->header.e_machine == EM_ARM && !claim_exidx_tables(file, entries)))
		return false;
	SORT_BY_ADDRESS(entries);
	return true;
}
