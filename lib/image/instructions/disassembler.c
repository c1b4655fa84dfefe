// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/disassembler.h"

#include <capstone.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/instructions/isa.h"
#include "image/instructions/newer.h"
#include "util/bytes.h"
#include "util/error.h"

/* Armv8 added instructions and removed others, and M-profile has its own system registers. */
enum dialect {
	DIALECT_A64,
	DIALECT_A32_V8,
	DIALECT_A32_V7,
	DIALECT_T32_V8,
	DIALECT_T32_V7,
	DIALECT_T32_M,
	DIALECT_COUNT,
};

struct engine {
	csh handle;
	cs_insn *result;
};

struct disassembler {
	struct engine engines[DIALECT_COUNT];
};

struct tcs_error *tcsi_disassembler_new(struct disassembler **disassembler)
{
	static const unsigned modes[DIALECT_COUNT] = {
		[DIALECT_A32_V8] = CS_MODE_V8,
		[DIALECT_T32_V8] = CS_MODE_THUMB | CS_MODE_V8,
		[DIALECT_T32_V7] = CS_MODE_THUMB,
		[DIALECT_T32_M] = CS_MODE_THUMB | CS_MODE_MCLASS,
	};
	struct disassembler *made = calloc(1, sizeof(*made));

	if (!made)
		return tcsi_error_memory();
	for (unsigned i = 0; i < DIALECT_COUNT; i++) {
		struct engine *engine = &made->engines[i];
		cs_err status = cs_open(i == DIALECT_A64 ? CS_ARCH_ARM64 : CS_ARCH_ARM,
					(cs_mode)modes[i], &engine->handle);

		if (status == CS_ERR_OK)
			engine->result = cs_malloc(engine->handle);
		if (engine->result)
			continue;
		tcsi_disassembler_free(made);
		if (status == CS_ERR_OK || status == CS_ERR_MEM)
			return tcsi_error_memory();
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"Capstone cannot start: %s; install one built for Arm and AArch64",
			cs_strerror(status));
	}
	*disassembler = made;
	return NULL;
}

void tcsi_disassembler_free(struct disassembler *disassembler)
{
	for (unsigned i = 0; disassembler && i < DIALECT_COUNT; i++) {
		struct engine *engine = &disassembler->engines[i];

		if (engine->result)
			cs_free(engine->result, 1);
		if (engine->handle)
			cs_close(&engine->handle);
	}
	free(disassembler);
}

static bool decode(struct engine *engine, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction_text *text)
{
	const cs_insn *result = engine->result;

	if (!cs_disasm_iter(engine->handle, &bytes, &size, &address, engine->result) || size)
		return false;
	if (text)
		snprintf(text->text, sizeof(text->text), "%.31s%s%.159s", result->mnemonic,
			 result->op_str[0] ? " " : "", result->op_str);
	return true;
}

/* Capstone learns a condition only from an IT, and forgets one only by using it up. */
static bool decode_thumb(struct engine *engine, const uint8_t *bytes, unsigned size,
			 uint64_t address, int condition, struct instruction_text *text)
{
	static const uint8_t nop[] = { 0x00, 0xbf };
	bool conditional = condition >= 0 && condition <= 14;
	bool is_it = bytes[1] == 0xbf && bytes[0] & 15;
	bool known;

	if (conditional && !is_it)
		decode(engine, (uint8_t[]){ (uint8_t)(condition << 4 | 8), 0xbf }, 2, 0, NULL);
	known = decode(engine, bytes, size, address, text);
	for (unsigned left = is_it ? 4 : conditional; left; left--)
		decode(engine, nop, sizeof(nop), 0, NULL);
	return known;
}

/* MRS or MSR with a register number, where A-profile has zero or sets the bit for banking. */
static bool is_m_profile_move(uint32_t word)
{
	return ((word & 0xfff0d020) == 0xf3808000 || (word & 0xffffd020) == 0xf3ef8000) &&
	       word & 0xff;
}

static bool describe_t32(struct engine *engines, uint32_t word, const uint8_t *bytes, unsigned size,
			 uint64_t address, int condition, struct instruction_text *text)
{
	if (tcsi_newer_t32(word, condition, text))
		return true;
	if (is_m_profile_move(word))
		return decode_thumb(&engines[DIALECT_T32_M], bytes, size, address, condition, text);
	return decode_thumb(&engines[DIALECT_T32_V8], bytes, size, address, condition, text) ||
	       decode_thumb(&engines[DIALECT_T32_V7], bytes, size, address, condition, text);
}

/* Capstone's spelling of a target varies with its version and with the value. */
static void write_target(struct instruction instruction, struct instruction_text *text)
{
	char *operand = strrchr(text->text, ' ');

	if (!operand || !branch_is_direct(instruction.branch))
		return;
	text->has_target = true;
	text->target = instruction.target;
	snprintf(operand, sizeof(text->text) - (size_t)(operand - text->text), " 0x%" PRIx64,
		 text->target);
}

void tcsi_disassemble(struct disassembler *disassembler, enum tcs_isa isa, const uint8_t *bytes,
		      unsigned size, uint64_t address, int condition, struct instruction_text *text)
{
	struct engine *engines = disassembler->engines;
	uint32_t word = size == 4 ? load32(bytes) : load16(bytes);
	bool known = false;

	text->has_target = false;
	text->target = 0;
	if (isa == TCS_ISA_T32) {
		if (size == 4)
			word = word << 16 | word >> 16;
		known = describe_t32(engines, word, bytes, size, address, condition, text);
	} else if (size == 4 && isa == TCS_ISA_A32) {
		known = decode(&engines[DIALECT_A32_V8], bytes, size, address, text) ||
			decode(&engines[DIALECT_A32_V7], bytes, size, address, text);
	} else if (size == 4) {
		known = tcsi_newer_a64(word, text) ||
			decode(&engines[DIALECT_A64], bytes, size, address, text);
	}
	if (known)
		write_target(tcsi_classify(isa, bytes, address, false), text);
	else
		snprintf(text->text, sizeof(text->text), ".inst 0x%0*" PRIx32, size == 4 ? 8 : 4,
			 word);
}
