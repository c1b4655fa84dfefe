// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/unwind_file.h"

#include <dwarf.h>
#include <stdlib.h>

#define UNTRACED_NAME "[untraced]"
#define HOOK_NAME "_Unwind_DebugHook"

enum {
	SECTION_TEXT = 1,
	SECTION_FRAMES,
	SECTION_SYMBOLS,
	SECTION_STRINGS,
	SECTION_COUNT
};

static const char strings[] =
	"\0.text\0.debug_frame\0.symtab\0.strtab\0" UNTRACED_NAME "\0" HOOK_NAME;

struct section {
	const char *name;
	uint32_t type;
	struct cursor bytes;
};

static uint64_t string_offset(const char *name)
{
	const char *found = strings;

	while (strcmp(found, name) != 0)
		found += strlen(found) + 1;
	return (uint64_t)(found - strings);
}

static void put_number(struct writer *out, uint64_t value, unsigned size)
{
	uint8_t bytes[8];

	store64(bytes, value);
	put_bytes(out, (const char *)bytes, size);
}

static struct cursor written(const struct writer *out)
{
	const uint8_t *bytes = (const uint8_t *)out->text.items;

	return (struct cursor){ bytes, bytes ? bytes + out->text.count : NULL, false };
}

static size_t size_of(const struct section *section)
{
	return (size_t)(section->bytes.end - section->bytes.next);
}

static unsigned header_size(unsigned word)
{
	return word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static unsigned section_header_size(unsigned word)
{
	return word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static void put_header(struct writer *out, unsigned word)
{
	const char identity[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, word == 8 ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};

	put_bytes(out, identity, sizeof(identity));
	put_number(out, ET_DYN, 2);
	put_number(out, word == 8 ? EM_AARCH64 : EM_ARM, 2);
	put_number(out, EV_CURRENT, 4);
	put_number(out, 0, word); /* e_entry */
	put_number(out, 0, word); /* e_phoff */
	put_number(out, header_size(word), word); /* e_shoff */
	put_number(out, word == 8 ? 0 : EF_ARM_EABI_VER5, 4);
	put_number(out, header_size(word), 2);
	put_number(out, 0, 4); /* e_phentsize and e_phnum */
	put_number(out, section_header_size(word), 2);
	put_number(out, SECTION_COUNT, 2);
	put_number(out, SECTION_STRINGS, 2);
}

static void put_file(struct writer *out, unsigned word, uint64_t address, struct cursor code,
		     struct cursor frames, struct cursor symbols)
{
	const uint8_t *names = (const uint8_t *)strings;
	const struct section sections[SECTION_COUNT] = {
		{ "", SHT_NULL, { 0 } },
		[SECTION_TEXT] = { ".text", SHT_PROGBITS, code },
		[SECTION_FRAMES] = { ".debug_frame", SHT_PROGBITS, frames },
		[SECTION_SYMBOLS] = { ".symtab", SHT_SYMTAB, symbols },
		[SECTION_STRINGS] = { ".strtab",
				      SHT_STRTAB,
				      { names, names + sizeof(strings), 0 } },
	};
	uint64_t offset = header_size(word) + SECTION_COUNT * section_header_size(word);

	put_header(out, word);
	for (unsigned i = 0; i < SECTION_COUNT; offset += size_of(&sections[i++])) {
		bool is_table = i == SECTION_SYMBOLS;

		put_number(out, string_offset(sections[i].name), 4);
		put_number(out, sections[i].type, 4);
		put_number(out, i == SECTION_TEXT ? SHF_ALLOC | SHF_EXECINSTR : 0, word);
		put_number(out, i == SECTION_TEXT ? address : 0, word);
		put_number(out, i ? offset : 0, word);
		put_number(out, size_of(&sections[i]), word);
		put_number(out, is_table ? SECTION_STRINGS : 0, 4); /* sh_link */
		put_number(out, is_table && size_of(&sections[i]), 4); /* the first global */
		put_number(out, i != 0, word); /* sh_addralign */
		put_number(out, is_table ? 8 + 2 * word : 0, word); /* sh_entsize */
	}
	for (unsigned i = 0; i < SECTION_COUNT; i++)
		if (size_of(&sections[i]))
			put_bytes(out, (const char *)sections[i].bytes.next, size_of(&sections[i]));
}

static void put_symbol(struct writer *out, unsigned word, const char *name, uint64_t address,
		       uint64_t size)
{
	put_number(out, string_offset(name), 4);
	if (word == 4)
		put_number(out, address | size << 32, 8);
	put_number(out, size ? GELF_ST_INFO(STB_GLOBAL, STT_FUNC) | SECTION_TEXT << 16 : 0, 4);
	if (word == 8) {
		put_number(out, address, 8);
		put_number(out, size, 8);
	}
}

void tcsi_standard_frame_rule(const struct architecture *architecture, struct frame_rule *rule)
{
	uint64_t saved = architecture->frame_pointers | REGISTER_BIT(architecture->link);
	int64_t offset = -(int64_t)spare_size(architecture) / 2;

	*rule = (struct frame_rule){ .is_usable = true,
				     .cfa_register = architecture->sp,
				     .cfa_offset = architecture->frame_size };
	for (unsigned i = 0; i < MOST_REGISTERS; i++) {
		if (!(saved & REGISTER_BIT(i)))
			continue;
		offset -= architecture->word;
		rule->registers[i] = (struct register_rule){ RULE_SAVED, offset };
	}
}

/*
 * At a "bx lr" without a symbol, gdb for AArch32 takes the frame to have no size, whatever the
 * rules say. They must agree with that, so: CFA = SP + (PC != *SPARE_RETURNING) * size.
 */
static void put_aarch32_cfa(struct writer *out, const struct debugged_program *program)
{
	const struct architecture *architecture = program->architecture;
	/* Addresses and sizes are filled in at these offsets. */
	enum {
		ADDRESS = 5,
		SIZE = 12
	};
	uint8_t ops[] = { (uint8_t)(DW_OP_breg0 + architecture->sp),
			  0,
			  (uint8_t)(DW_OP_breg0 + architecture->pc),
			  0,
			  DW_OP_const4u,
			  [ADDRESS + 4] = DW_OP_deref,
			  DW_OP_ne,
			  DW_OP_const4u,
			  [SIZE + 4] = DW_OP_mul,
			  DW_OP_plus };

	store32(ops + ADDRESS, (uint32_t)(program->spare + SPARE_RETURNING));
	store32(ops + SIZE, (uint32_t)architecture->frame_size);
	put_number(out, DW_CFA_def_cfa_expression | sizeof(ops) << 8, 2);
	put_bytes(out, (const char *)ops, sizeof(ops));
}

/* A CIE with the rule, and an FDE for every address but 0, which would mean discarded code. */
static void put_frames(struct writer *out, const struct debugged_program *program)
{
	const struct architecture *architecture = program->architecture;
	/* The version, no augmentation, factors of 1 and -1, and the return address's column. */
	const char head[] = { 1, 0, 1, 0x7f, (char)architecture->link };
	unsigned word = architecture->word;
	struct frame_rule rule;

	tcsi_standard_frame_rule(architecture, &rule);
	put_number(out, 0, 4);
	put_number(out, UINT32_MAX, 4);
	put_bytes(out, head, sizeof(head));
	if (word == 4) {
		put_aarch32_cfa(out, program);
	} else {
		put_number(out, DW_CFA_def_cfa | rule.cfa_register << 8, 2);
		tcsi_put_varint(out, rule.cfa_offset);
	}
	for (unsigned i = 0; i < MOST_REGISTERS; i++) {
		if (rule.registers[i].kind != RULE_SAVED)
			continue;
		put_number(out, DW_CFA_offset | i, 1);
		tcsi_put_varint(out, (uint64_t)-rule.registers[i].operand);
	}
	put_number(out, DW_CFA_nop, (unsigned)(-out->text.count % word));
	if (!out->failure)
		store32((uint8_t *)out->text.items, (uint32_t)out->text.count - 4);
	put_number(out, 4 + 2 * word, 4);
	put_number(out, 0, 4);
	put_number(out, 1, word);
	put_number(out, UINT64_MAX - 1, word);
}

void tcsi_spare_code(const struct architecture *architecture, uint8_t code[SPARE_CODE_SIZE])
{
	memset(code, 0, SPARE_CODE_SIZE);
	store32(code + SPARE_TRAMPOLINE, architecture->trampoline[0]);
	store32(code + SPARE_TRAMPOLINE + 4, architecture->trampoline[1]);
}

void tcsi_put_standard_rules(struct writer *out, const struct debugged_program *program)
{
	unsigned word = program->architecture->word;
	struct writer frames = { 0 }, symbols = { 0 };
	uint8_t code[SPARE_CODE_SIZE];

	tcsi_spare_code(program->architecture, code);
	put_frames(&frames, program);
	put_symbol(&symbols, word, "", 0, 0);
	/* gdb looks up the byte before a return address. */
	put_symbol(&symbols, word, UNTRACED_NAME, program->spare + SPARE_UNTRACED - 4, 12);
	put_symbol(&symbols, word, HOOK_NAME, program->spare + SPARE_HOOK, 4);
	put_file(out, word, program->spare, (struct cursor){ code, code + sizeof(code), false },
		 written(&frames), written(&symbols));
	if (!out->failure)
		out->failure = frames.failure ? frames.failure : symbols.failure;
	free(frames.text.items);
	free(symbols.text.items);
}

void tcsi_put_debug_frame(struct writer *out, const struct debugged_program *program,
			  struct cursor debug_frame)
{
	const struct cursor none = { 0 };

	put_file(out, program->architecture->word, 0, none, debug_frame, none);
}
